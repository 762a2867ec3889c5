"""Reading word2vec text and binary, GloVe and fastText `.vec` files, told apart by their content.

Memory grows with the rows that are read, never with what a header promises.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from tfwv.errors import InputError
from tfwv.io.decoding import cut_at_lines, decode, find_encoding
from tfwv.io.opening import File, open_file
from tfwv.io.paths import StrPath
from tfwv.vectors.binary_records import ESCAPE, Batch, binary_batches
from tfwv.vectors.table import MAX_DIM, require_finite

MAX_LINE_LENGTH = 2**22
CHUNK_BYTES = 2**22

_HEADER = r"[ \t]*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]*"
_FIELD = re.compile(r"[^ \t]+")
_KEY_NUMBER = re.compile(r"\+?\d+(\.\d\d?)?|[a-zA-Z]+")  # as in "Route 66", "Web 2.0" and "to infinity"
_OTHER_FORMATS = {
    rb"\x80[\x02-\x05][c\x95}\](]": (
        "this is a pickle, such as a gensim model, and opening one can run any code. If you trust it, convert"
        ' it with: gensim.utils.SaveLoad.load(PATH).wv.save_word2vec_format("vectors.bin", binary=True)'
        " (without .wv for KeyedVectors)."
    ),
    rb"\xba\x16\x4f\x2f": "this is a fastText model. Use the .vec file that comes with it.",
    rb"\x93NUMPY": "this is a NumPy array, which has no words. Use WordVectors(words, numpy.load(PATH)).",
}


def read_vectors(
    path: StrPath | File, *, limit: int | None = None, encoding: str = "utf-8"
) -> tuple[list[str], np.ndarray]:
    """The distinct keys of a file, from its first `limit` rows, and their vectors."""
    with open_file(path) as file:
        head = file.peek()
        for magic, message in _OTHER_FORMATS.items():
            if re.match(magic, head):
                raise InputError(message)
        header = re.match(_HEADER.encode() + rb"\r?\n", head)
        promised: int | None
        if header and _is_binary(head[header.end() :], int(header[2])):
            promised, dim = int(header[1]), _checked(int(header[2]))
            file.stream.read(header.end())
            batches = binary_batches(file.chunks(CHUNK_BYTES), dim, encoding)
        else:
            blocks = cut_at_lines(decode(file, encoding, ESCAPE), file.name, MAX_LINE_LENGTH)
            promised, dim, batches = _text_batches((block.split("\n")[:-1] for block in blocks), limit)
        words, vectors = _collect(batches, promised, dim, limit)
        require_finite(words, vectors)
        if promised is None:
            _check_are_vectors(words[:1000], vectors[:1000])
    _warn_of_escapes(file.name, words, encoding)
    return _first_of_each(file.name, words, vectors)


def _check_are_vectors(keys: list[str], vectors: np.ndarray) -> None:
    """With no header to vouch for it, any table whose lines end in numbers would pass for GloVe's format."""

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, key)) for key in keys) > len(keys)

    whole = len(keys) >= 5 and bool((vectors == vectors.round()).all() and vectors.min() >= 0)
    if mostly(r"-?\d*\.\d+([eE][-+]?\d+)?"):
        raise InputError("the lines hold numbers but no keys. Use WordVectors(words, numpy.loadtxt(PATH)).")
    if (
        (vectors.shape[1] == 1 and (mostly(r".*\s.*") or whole))
        or (vectors.shape[1] <= 4 and whole and vectors.max() > 1e8)
        or (len(keys) >= 10 and len(set(keys)) < 0.8 * len(keys))
        or mostly(".*\t.*")
    ):
        raise InputError("these are not keys and their vectors, but rather counts, rated pairs or a log.")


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
    floats = body[body.find(b" ") + 1 :][: 4 * dim + 64]  # the key may go on
    return re.search(rb"[^\t\r\n -~]", floats) is not None or b"\0" in body


def _text_batches(batches: Iterator[list[str]], limit: int | None) -> tuple[int | None, int, Iterator[Batch]]:
    lines: list[str] = []
    first: list[str] = []
    for batch in batches:
        lines += batch
        first += islice((line for line in batch if line.strip(" \t")), 20)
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
        promised, dim = None, _find_dim([_FIELD.findall(line) for line in first])
        if not dim:
            raise InputError(f"not a word2vec, GloVe or fastText file: it begins with {first[0][:40]!r}.")
    return promised, _checked(dim), _parse_batches(chain([lines], batches), dim, limit, promised is not None)


def _find_dim(rows: list[list[str]]) -> int:
    """The first row's count of numbers, unless its key ends in some, and the other rows have fewer."""
    counts = [_count_numbers(fields) for fields in rows]
    fewer = [dim for dim in counts if 0 < dim < counts[0] and _ends_key(rows[0], counts[0], dim)]
    return min(fewer) if fewer and 2 * counts.count(min(fewer)) >= counts.count(counts[0]) else counts[0]


def _ends_key(fields: list[str], count: int, dim: int, headed: bool = False) -> bool:
    """Whether the numbers before the last `dim` are spelled as part of a key, and unlike the vector's."""
    surplus, decimals = fields[-count:-dim], max(len(field.partition(".")[2]) for field in fields[-dim:])
    return len(surplus) <= 3 and all(
        _KEY_NUMBER.fullmatch(field)
        and (field.isalpha() or len(field.partition(".")[2]) < decimals or (headed and field.isdigit()))
        for field in surplus
    )


def _parse_batches(
    batches: Iterable[list[str]], dim: int, limit: int | None, headed: bool
) -> Iterator[Batch]:
    number, done = 1, 0
    for lines in batches:
        rows = [line.partition(" ") for line in lines if line][: None if limit is None else limit - done]
        keys = [row[0] for row in rows]
        values = _numbers([row[2] for row in rows], dim)
        if values is None or "" in keys or "\t" in "".join(keys):
            odd = (
                _parse_line(line, n, dim, headed) for n, line in enumerate(lines, number) if line.strip(" \t")
            )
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


def _parse_line(line: str, number: int, dim: int, headed: bool) -> tuple[str, bytes]:
    """One line the slow way, which allows tabs, indents and keys with spaces, and says what is wrong."""
    fields = list(_FIELD.finditer(line))
    count = _count_numbers(texts := [field[0] for field in fields])
    fits = count == dim or (count > dim and _ends_key(texts, count, dim, headed))
    values = _numbers([line[fields[-dim].start() :]], dim) if fits else None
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


def decoded_keys(keys: Iterable[bytes], encoding: str, name: str) -> list[str]:
    """Keys as text. Bytes that are not of the `encoding` are kept as escapes, with a warning."""
    codec = find_encoding(encoding).codec_info.name
    words = [key.decode(codec, ESCAPE) for key in keys]
    _warn_of_escapes(name, words, encoding)
    return words


def _warn_of_escapes(name: str, words: list[str], encoding: str) -> None:
    escaped = [word for word in words if "\\x" in word and re.search(r"\\x[89a-f][0-9a-f]", word)]
    if escaped:
        warnings.warn(
            f"{name}: {len(escaped):,} of the keys hold bytes that are not {encoding}, kept as escapes: "
            f"{escaped[0][:40]!r}. If the file has another encoding, name it with --encoding.",
            stacklevel=4,
        )


def _first_of_each(name: str, words: list[str], vectors: np.ndarray) -> tuple[list[str], np.ndarray]:
    if len(set(words)) == len(words):
        return words, vectors
    rows: dict[str, int] = {}
    repeats = [word for row, word in enumerate(words) if rows.setdefault(word, row) != row]
    warnings.warn(
        f"{name}: {len(repeats):,} of the rows repeat a key, such as {repeats[0][:40]!r}. The first is kept.",
        stacklevel=4,
    )
    return list(rows), vectors[list(rows.values())]
