"""Reading word2vec text and binary, GloVe and fastText `.vec` files, told apart by their content.

Memory grows with the rows that are read, never with what a header promises.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.streams import find_encoding, line_batches, read_chunks
from tfwv.vectors.table import MAX_DIM, require_finite

MAX_KEY_BYTES = 2**16

Batch = tuple[list[str], bytes]  # keys, and their rows as little-endian float32

_HEADER = r"[ \t]*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]*"
_FIELD = re.compile(r"[^ \t]+")
_ESCAPE = "backslashreplace"  # keeps apart two keys that were cut inside different characters
_OTHER_FORMATS = {
    rb"\x80[\x02-\x05][c\x95}\](]": (
        "this is a pickle, such as a gensim model, and opening one can run any code. If you trust it, convert"
        ' it with: gensim.utils.SaveLoad.load(PATH).wv.save_word2vec_format("vectors.bin", binary=True)'
        " (without .wv for KeyedVectors)."
    ),
    rb"\xba\x16\x4f\x2f": "this is a fastText model. Use the .vec file that comes with it.",
    rb"\x93NUMPY": "this is a NumPy array, which has no words. Use WordVectors(words, numpy.load(PATH)).",
    rb"PK\x03\x04|\x1f\x8b|\xfd7zXZ|BZh\d1AY": "this is an archive, but is not named .gz, .bz2, .xz or .zip.",
}


def read_vectors(
    path: StrPath, *, limit: int | None = None, encoding: str = "utf-8"
) -> tuple[list[str], np.ndarray]:
    """The distinct keys of a file, from its first `limit` rows, and their vectors."""
    with read_chunks(path) as chunks:
        head = next(chunks, b"")
        for magic, message in _OTHER_FORMATS.items():
            if re.match(magic, head):
                raise InputError(message)
        header = re.match(_HEADER.encode() + rb"\r?\n", head)
        promised: int | None
        if header and _is_binary(head[header.end() :], int(header[2])):
            promised, dim = int(header[1]), _checked(int(header[2]))
            batches = _binary_batches(chain([head[header.end() :]], chunks), dim, encoding)
        else:
            promised, dim, batches = _text_batches(
                line_batches(chain([head], chunks), encoding, _ESCAPE), limit
            )
        words, vectors = _collect(batches, promised, dim, limit)
        require_finite(words, vectors)
    _warn_of_escapes(path, words, encoding)
    return _first_of_each(path, words, vectors)


def _checked(dim: int) -> int:
    if not 1 <= dim <= MAX_DIM:
        raise InputError(f"vectors must have 1 to {MAX_DIM:,} dimensions, but these have {dim:,}.")
    return dim


def _collect(
    batches: Iterable[Batch], promised: int | None, dim: int, limit: int | None
) -> tuple[list[str], np.ndarray]:
    words: list[str] = []
    values = bytearray()  # grows in place, where joining the batches would double the memory
    for keys, rows in batches:
        words += keys
        values += rows
        if limit is not None and len(words) >= limit:
            del words[limit:], values[limit * dim * 4 :]
            break
    else:
        if promised not in (None, len(words)):
            raise InputError(
                f"the header promises {promised:,} vectors, but the file holds {len(words):,}. "
                "It is truncated, or the header is wrong."
            )
    if not words:
        raise InputError("the file holds no vectors.")
    return words, np.frombuffer(values, "<f4").reshape(len(words), dim)


def _is_binary(body: bytes, dim: int) -> bool:
    """Whether what follows a header is binary: no row of numbers, and bytes that text never has."""
    line = re.split(rb"[\r\n]", body.lstrip(), maxsplit=1)[0].decode("latin-1")
    if _count_numbers(_FIELD.findall(line)) >= max(min(dim, 3), 1):
        return False
    floats = body[body.find(b" ") + 1 :][: 4 * dim]
    return re.search(rb"[^\t\r\n -~]", floats) is not None or b"\0" in body


def _binary_batches(chunks: Iterable[bytes], dim: int, encoding: str) -> Iterator[Batch]:
    # Splitting gives four items a match: the empty text before it, a key, its floats, and an unfinished rest.
    records = re.compile(rb"\n*+([^ ]*+) (.{%d})|(.+)" % (4 * dim), re.DOTALL)
    codec = find_encoding(encoding).codec_info.name
    rest = b""
    for chunk in chunks:
        parts = records.split(rest + chunk)
        rest = parts[-2] if len(parts) > 1 and parts[-2] else b""
        if rest:
            del parts[-4:]
        keys = parts[1::4]
        if len(rest) > MAX_KEY_BYTES + 4 * dim or max(map(len, keys), default=0) > MAX_KEY_BYTES:
            raise InputError(f"a key is longer than {MAX_KEY_BYTES:,} bytes: this is not a word2vec file.")
        yield [key.decode(codec, _ESCAPE) for key in keys], b"".join(parts[2::4])
    if rest.strip():
        raise InputError("the file ends inside a vector: it is truncated, or its header is wrong.")


def _text_batches(batches: Iterator[list[str]], limit: int | None) -> tuple[int | None, int, Iterator[Batch]]:
    lines: list[str] = []
    first: list[str] = []
    for batch in batches:
        lines += batch
        first += islice((line for line in batch if line.strip(" \t")), 2)
        if len(first) >= 2:
            break
    if not first:
        raise InputError("the file is empty.")
    header = re.fullmatch(_HEADER, first[0])
    # "7 3" above "8 5" is no header, but a numeric key with one dimension.
    if header and (int(header[2]) == 1 or len(first) == 1 or len(_FIELD.findall(first[1])) != 2):
        promised, dim = int(header[1]), int(header[2])
        lines[lines.index(first[0])] = ""
    else:
        promised, dim = None, _count_numbers(_FIELD.findall(first[0]))
        if not dim:
            raise InputError(f"not a word2vec, GloVe or fastText file: it begins with {first[0][:40]!r}.")
    return promised, _checked(dim), _parse_batches(chain([lines], batches), dim, limit)


def _parse_batches(batches: Iterable[list[str]], dim: int, limit: int | None) -> Iterator[Batch]:
    number, done = 1, 0
    for lines in batches:
        rows = [line.partition(" ") for line in lines if line][: None if limit is None else limit - done]
        keys = [row[0] for row in rows]
        values = _numbers([row[2] for row in rows], dim)
        if values is None or "" in keys or "\t" in "".join(keys):
            odd = (_parse_line(line, n, dim) for n, line in enumerate(lines, number) if line.strip(" \t"))
            parsed = list(islice(odd, None if limit is None else limit - done))
            keys, values = [key for key, _ in parsed], b"".join(row for _, row in parsed)
        yield keys, values
        number, done = number + len(lines), done + len(keys)


def _numbers(lines: list[str], dim: int) -> bytes | None:
    """The values of lines that each hold `dim` numbers, and None for any others."""
    if not lines or not lines[0].strip():
        return None
    try:
        values = np.loadtxt(lines, "<f4", comments=None, ndmin=2)
    except ValueError:
        return None
    return values.tobytes() if values.shape == (len(lines), dim) else None


def _parse_line(line: str, number: int, dim: int) -> tuple[str, bytes]:
    """One line the slow way, which allows tabs, indents and keys with spaces, and says what is wrong."""
    fields = list(_FIELD.finditer(line))
    count = _count_numbers([field[0] for field in fields])
    values = _numbers([line[fields[-dim].start() :]], dim) if count == dim else None
    if values is None:
        raise InputError(
            f"line {number:,} should be a word and {dim} numbers, but ends with {count}: {line[:40]!r}. "
            "The file is truncated or damaged."
        )
    return line[fields[0].start() : fields[-dim - 1].end()], values


def _count_numbers(fields: list[str]) -> int:
    """How many numbers end a line. Its first field is a key, whatever it looks like."""
    for count, field in enumerate(reversed(fields[1:])):
        try:
            float(field)
        except ValueError:
            return count
    return max(len(fields) - 1, 0)


def _warn_of_escapes(path: StrPath, words: list[str], encoding: str) -> None:
    escaped = [word for word in words if "\\x" in word and re.search(r"\\x[89a-f][0-9a-f]", word)]
    if escaped:
        warnings.warn(
            f"{path}: {len(escaped):,} of the keys hold bytes that are not {encoding}, kept as escapes: "
            f"{escaped[0][:40]!r}. If the file has another encoding, name it with --encoding.",
            stacklevel=4,
        )


def _first_of_each(path: StrPath, words: list[str], vectors: np.ndarray) -> tuple[list[str], np.ndarray]:
    if len(set(words)) == len(words):
        return words, vectors
    rows: dict[str, int] = {}
    repeats = [word for row, word in enumerate(words) if rows.setdefault(word, row) != row]
    warnings.warn(
        f"{path}: {len(repeats):,} of the rows repeat a key, such as {repeats[0][:40]!r}. The first is kept.",
        stacklevel=4,
    )
    return list(rows), vectors[list(rows.values())]
