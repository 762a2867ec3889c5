"""The records of word2vec's binary format: a key, a space, and little-endian floats.

Nothing marks where a key with a space in it ends, so that is told from which reading gives ordinary floats.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from tfwv.errors import InputError
from tfwv.io.decoding import find_encoding

MAX_KEY_BYTES = 2**16
ESCAPE = "backslashreplace"  # keeps apart two keys that were cut inside different characters

Batch = tuple[list[str], bytes]  # keys, and their rows as little-endian float32

_LOOKAHEAD = 1024
_KEY = re.compile(rb"\n*+([^ ]*+) ")
_MORE_KEY = re.compile(rb"[^\0- ]{0,200} ")
_NEXT_RECORD = re.compile(rb"\n?(?:[^\0- ]+(?: |\Z)|\Z)")


def binary_batches(chunks: Iterable[bytes], dim: int, encoding: str) -> Iterator[Batch]:
    # Splitting gives four items a match: the empty text before it, a key, its floats, and an unfinished rest.
    records = re.compile(rb"\n*+([^ ]*+) (.{%d})|(.+)" % (4 * dim), re.DOTALL)
    codec = find_encoding(encoding).codec_info.name
    rest = b""
    for chunk in chain(chunks, [b""]):
        data = rest + chunk
        parts = records.split(data)
        rest = parts[-2] if len(parts) > 1 and parts[-2] else b""
        if rest:
            del parts[-4:]
        keys, values = parts[1::4], b"".join(parts[2::4])
        if len(keys) < 100 or not _are_ordinary(values, dim):
            keys, values, rest = _one_by_one(data, dim, _LOOKAHEAD if chunk else 0)
        if len(rest) > MAX_KEY_BYTES + 4 * dim + _LOOKAHEAD or max(map(len, keys), default=0) > MAX_KEY_BYTES:
            raise InputError(f"a key is longer than {MAX_KEY_BYTES:,} bytes: this is not a word2vec file.")
        yield [key.decode(codec, ESCAPE) for key in keys], values
    if rest.strip():
        raise InputError("the file ends inside a vector: it is truncated, or its header is wrong.")


def _are_ordinary(values: bytes, dim: int) -> bool:
    """Whether vectors begin as trained ones do. Text, and floats read from the wrong byte, do not."""
    sizes = np.abs(np.frombuffer(values, "<f4").reshape(-1, dim)[:, :16])
    with np.errstate(invalid="ignore"):
        return bool(((sizes < 1e6) & ((sizes > 1e-15) | (sizes == 0))).all())


def _one_by_one(data: bytes, dim: int, margin: int) -> tuple[list[bytes], bytes, bytes]:
    """The keys, the floats and the rest of `data`, of which at least `margin` bytes are left."""

    def fits(start: int) -> bool:
        end = start + 4 * dim
        return (
            end <= len(data) and bool(_NEXT_RECORD.match(data, end)) and _are_ordinary(data[start:end], dim)
        )

    keys, rows, position = [], [], 0
    while (key := _KEY.match(data, position)) and key.end() + 4 * dim + margin <= len(data):
        starts = [key.end()]
        while len(starts) < 40 and (more := _MORE_KEY.match(data, starts[-1])):
            starts.append(more.end())
        start = next(filter(fits, starts), starts[0]) if len(starts) > 1 else starts[0]
        position = start + 4 * dim
        keys.append(data[key.start(1) : start - 1])
        rows.append(data[start:position])
    return keys, b"".join(rows), data[position:]
