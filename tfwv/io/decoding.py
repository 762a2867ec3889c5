"""From bytes to text, and from text of any length to pieces that cut no token."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

import regex
import webencodings

from tfwv.errors import InputError

MAX_TOKEN_LENGTH = 1_000_000

_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_FIRST_SPACE = regex.compile(r"[\s\0]")
_LAST_SPACE = regex.compile(r"[\s\0]", regex.REVERSE)


def _is_binary(sample: str) -> bool:
    """Text may hold a stray control character; in compressed data they are a tenth of the bytes."""
    return sample.startswith("%PDF-") or len(_CONTROL.findall(sample)) > 4 + len(sample) // 20


def decode(file: IO[bytes], name: str, encoding: webencodings.Encoding) -> Iterator[str]:
    """Yields the text of a file in blocks."""
    binary = InputError(
        f"'{name}' is a binary file, not text. (UTF-16 with no byte order mark needs --encoding utf-16le, "
        "and Parquet a name that ends in .parquet.)"
    )
    try:
        blocks, _ = webencodings.iter_decode(iter(lambda: file.read(1 << 19), b""), encoding, "strict")
        first = next(blocks, "")
        if _is_binary(first[:1024]):
            raise binary
        yield first
        yield from blocks
    except UnicodeDecodeError as error:
        if "16" not in error.encoding and _is_binary(error.object[:1024].decode("latin-1")):
            raise binary from error
        near = error.object[max(error.start - 20, 0) : error.end + 10]
        raise InputError(
            f"'{name}' is not {error.encoding} text, near {near!r}. "
            "Name its encoding, as in --encoding cp1252."
        ) from error
    except UnicodeError as error:
        raise InputError(f"'{name}' is not {encoding.name} text: {error}. Check --encoding.") from error


def cut_at_spaces(blocks: Iterable[str], name: str) -> Iterator[bytes]:
    """Yields a text as UTF-8 pieces that each end in a space or a newline; the last in a newline."""
    rest = ""
    for block in blocks:
        for start in range(0, len(block), MAX_TOKEN_LENGTH):
            part = block[start : start + MAX_TOKEN_LENGTH]
            first = _FIRST_SPACE.search(part)
            if len(rest) + (first.start() if first else len(part)) > MAX_TOKEN_LENGTH:
                raise InputError(
                    f"'{name}' has more than {MAX_TOKEN_LENGTH:,} characters without a space, the limit for "
                    "a token. Put spaces between its words."
                )
            if last := first and _LAST_SPACE.search(part):
                separator = last[0] if last[0] in "\r\n" else " "
                yield _encode(rest + part[: last.start()] + separator, name)
                rest = part[last.end() :]
            else:
                rest += part
    yield _encode(rest + "\n", name)


def _encode(text: str, name: str) -> bytes:
    try:
        # CRLF becomes an extra blank line, which holds no sentence.
        return text.encode().replace(b"\r", b"\n")
    except UnicodeEncodeError as error:
        near = text[max(error.start - 20, 0) : error.end + 10]
        raise InputError(f"'{name}' holds half of a surrogate pair, which is not text: {near!a}") from error
