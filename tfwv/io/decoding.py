"""From bytes to text, and from text of any length to pieces that cut no line, or no token."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

import regex
import webencodings

from tfwv.errors import InputError
from tfwv.io.opening import File

BLOCK_BYTES = 1 << 20
MAX_TOKEN_LENGTH = 1_000_000
MAX_BLANK_LENGTH = 4_000_000

_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_FIRST_SPACE = regex.compile(r"[\s\0]")
_LAST_SPACE = regex.compile(r"[\s\0]", regex.REVERSE)


def find_encoding(name: str | None) -> webencodings.Encoding:
    """The encoding of files that have no byte order mark, by any name that Python knows."""
    try:
        "a".encode(name := name or "utf-8")  # unlike `codecs.lookup`, refuses such codecs as "hex"
    except LookupError:
        raise InputError(f"Unknown encoding '{name}'. Examples: utf-8, utf-16le, cp1252, gb18030.") from None
    codec = codecs.lookup(name)
    return webencodings.Encoding(codec.name, codec)


def _is_binary(sample: str) -> bool:
    """Text may hold a stray control character; in compressed data they are a tenth of the bytes."""
    return sample.startswith("%PDF-") or len(_CONTROL.findall(sample)) > 4 + len(sample) // 20


def decode(file: File, encoding: str | None, errors: str = "strict") -> Iterator[str]:
    """Yields the text of a file in blocks, at least one, with LF for CRLF and CR."""
    binary = InputError(
        f"'{file.name}' is a binary file, not text. "
        "(UTF-16 with no byte order mark needs --encoding utf-16le.)"
    )
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        blocks, _ = webencodings.iter_decode(file.chunks(BLOCK_BYTES), find_encoding(encoding), errors)
        first = next(blocks, "")
        if errors == "strict" and _is_binary(first[:1024]):
            raise binary
        yield newlines.decode(first)
        yield from map(newlines.decode, blocks)
    except UnicodeDecodeError as error:
        if "16" not in error.encoding and _is_binary(error.object[:1024].decode("latin-1")):
            raise binary from error
        near = error.object[max(error.start - 20, 0) : error.end + 10]
        raise InputError(
            f"'{file.name}' is not {error.encoding} text, near {near!r}. "
            "Name its encoding, as in --encoding cp1252."
        ) from error
    except UnicodeError as error:
        raise InputError(f"'{file.name}' is not {encoding} text: {error}. Check --encoding.") from error


def cut_at_lines(blocks: Iterable[str], name: str, longest: int) -> Iterator[str]:
    """Yields a text as pieces that each end in a newline. No line may be longer than `longest`."""
    rest: list[str] = []
    length = blank = 0
    for block in blocks:
        blank = blank + len(block) if block.isspace() else 0
        if blank > MAX_BLANK_LENGTH:
            raise InputError(f"'{name}' has over {MAX_BLANK_LENGTH:,} blank characters in a row.")
        if cut := block.rfind("\n") + 1:
            yield "".join([*rest, block[:cut]])
            rest, length = [], 0
        rest.append(block[cut:])
        if (length := length + len(rest[-1])) > longest:
            raise InputError(f"In '{name}', a line is longer than {longest:,} characters, the limit.")
    if length:
        yield "".join([*rest, "\n"])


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
