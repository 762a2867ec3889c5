"""Reading analogy files in the Google format, and word-pair files as people and spreadsheets save them."""

import csv
import math
import re
import warnings
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.streams import line_batches, read_chunks

MAX_LINES = 5_000_000

Lines = list[tuple[int, str]]

_DELIMITERS = ("\t", ";", ",", "|", " ")
_MAX_HEADER_LINES = 5
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SECTION = re.compile(r":[ \t]*([^\t]*?)[\t,;]*")
_SCORE_NAME = re.compile(r"score|sim|human|mean|rating|related|gold", re.IGNORECASE)
_WORD_NAME = re.compile(r"(word|term|item|w)[ _]?[12ab]", re.IGNORECASE)


@dataclass(frozen=True)
class Analogies:
    """Questions (a, b, c, answer), by section."""

    name: str
    sections: dict[str, list[list[str]]]


@dataclass(frozen=True)
class WordPairs:
    """Pairs of words, and how alike people found them."""

    name: str
    pairs: list[tuple[str, str]]
    ratings: list[float]


def read_evaluation_file(path: StrPath, encoding: str = "utf-8") -> Analogies | WordPairs:
    """Read either kind of file. Blank lines and lines that start with `#` are skipped."""
    lines: Lines = []
    with read_chunks(path) as chunks:
        for number, line in enumerate(chain.from_iterable(line_batches(chunks, encoding)), 1):
            if number > MAX_LINES:
                raise InputError(f"an evaluation file has at most {MAX_LINES:,} lines.")
            line = line.replace("\0", "")
            if line.strip().strip('\t,;"') and not line.lstrip().startswith(("#", '"# ')):
                lines.append((number, line))
        if not lines:
            raise InputError("the file holds no analogies or word pairs.")
        name = Path(path).name.split(".")[0] or Path(path).name
        if _holds_analogies(lines):
            return Analogies(name, _sections(lines))
        return WordPairs(name, *_pairs(lines))


def _holds_analogies(lines: Lines) -> bool:
    rows = [line.split() for _, line in lines[:100]]
    if any(row[0] == ":" and not _ends_in_number(row) for row in rows[:_MAX_HEADER_LINES]):
        return True
    questions = [row for row in rows if len(row) == 4 and not _ends_in_number(row)]
    return len(questions) > len(rows) / 2


def _ends_in_number(row: list[str]) -> bool:
    return len(row) >= 3 and any(_number(re.split("[,;|]", field)[-1]) is not None for field in row[2:])


def _sections(lines: Lines) -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = {}
    name = "unnamed"
    for number, line in lines:
        words = line.split()
        if (heading := _SECTION.fullmatch(line.strip())) and (words[0] == ":" or len(words) != 4):
            name = heading[1]
        elif len(words) == 4:
            sections.setdefault(name, []).append(words)
        else:
            raise InputError(f"line {number:,} should be four words or ': section'. Received: {line[:60]!r}")
    if not sections:
        raise InputError("the file holds no analogies.")
    return sections


def _pairs(lines: Lines) -> tuple[list[tuple[str, str]], list[float]]:
    sample = [line for _, line in lines[:100]]
    delimiter = max(_DELIMITERS, key=lambda mark: sum(_is_pair(_cells(line, mark)) for line in sample))
    rows = [_cells(line, delimiter) for _, line in lines]
    start = next((i for i, row in enumerate(rows[: _MAX_HEADER_LINES + 1]) if _is_pair(row)), None)
    if start is None:
        raise InputError(
            "expected analogies (four words a line) or word pairs (two words and a number a line), "
            f"but line {lines[0][0]:,} is {lines[0][1][:60]!r}."
        )
    # A first pair with a bad rating must not pass for a header, so a header that is known by its names wins.
    named = [i for i in range(start) if _is_header(rows[i])]
    header = rows[named[-1] if named else start - 1] if start else []
    first, second, score = _columns(header, rows[start], lines[start][0])
    width = max(len(rows[start]), len(header))
    if named:
        start = next(
            i for i in range(named[-1] + 1, start + 1) if re.search(r"\w", lines[i][1])
        )  # past any rule
    elif len(header) > 1:
        number, line = lines[start - 1]
        warnings.warn(f"Line {number} has no rating, and is taken for a header: {line[:60]!r}", stacklevel=4)
    pairs, ratings = [], []
    for (number, line), row in zip(lines[start:], rows[start:], strict=True):
        rating = _number(row[score]) if max(first, second, score) < len(row) <= width else None
        if rating is None or not row[first] or not row[second]:
            raise InputError(f"line {number:,} should be two words and a number. Received: {line[:60]!r}")
        pairs.append((row[first], row[second]))
        ratings.append(rating)
    return pairs, ratings


def _columns(header: list[str], row: list[str], number: int) -> tuple[int, int, int]:
    """Where the two words and the rating are, from the header and the first row."""
    header = header if len(header) >= len(row) else []
    words = [i for i, name in enumerate(header) if _WORD_NAME.fullmatch(name)]
    if len(words) != 2:
        words = [1, 2] if _rating_leads(row) else [i for i, cell in enumerate(row) if cell][:2]
    first, second = words
    numeric = [i for i, cell in enumerate(row) if i not in (first, second) and _number(cell) is not None]
    named = [i for i in numeric if header and _SCORE_NAME.search(header[i])]
    # With "1 cat dog 7.5" the words may as well be the second and third.
    if not named and (len(numeric) != 1 or (numeric[0] > second + 1 and _number(row[first]) is not None)):
        raise InputError(
            f"line {number:,} has several numbers, {row[:6]}. Keep only the rating, or name the columns "
            "word1, word2 and score in a header. Between commas, a decimal comma needs quotes."
        )
    return first, second, (named or numeric)[0]


def _cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # a lone quotation mark is a word
        cells = line.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_header(row: list[str]) -> bool:
    return any(map(_SCORE_NAME.search, row[2:])) or sum(bool(_WORD_NAME.fullmatch(c)) for c in row) == 2


def _is_pair(row: list[str]) -> bool:
    return sum(map(bool, row)) >= 3 and (any(_number(c) is not None for c in row[2:]) or _rating_leads(row))


def _rating_leads(row: list[str]) -> bool:
    """A whole number there may as well count the rows, of a file with no ratings."""
    return len(row) == 3 and [_number(c) is None for c in row] == [False, True, True] and not row[0].isdigit()


def _number(cell: str) -> float | None:
    cell = cell.replace("−", "-")
    value = float(cell.replace(",", ".")) if len(cell) < 100 and _NUMBER.fullmatch(cell) else math.nan
    return value if math.isfinite(value) else None
