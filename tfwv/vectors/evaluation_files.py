"""Reading analogies and rated pairs: the Google format, and tables as people and spreadsheets save them."""

import math
import re
import warnings
from dataclasses import dataclass
from itertools import compress, count

from tfwv.errors import InputError
from tfwv.io.decoding import cut_at_lines, decode
from tfwv.io.headers import find_delimiter, head_of
from tfwv.io.opening import File, open_file
from tfwv.io.paths import StrPath
from tfwv.io.rows import RowReader

MAX_LINES, MAX_LENGTH = 5_000_000, 200_000_000

Rows = list[tuple[int, list[str]]]  # each row's line number and cells

_MAX_HEADER_LINES = 5
_COMMENT = re.compile(r'\n[ \t]*(?:#|"# |"?sep=).*')
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SCORE_NAME = re.compile(r"score|sim|human|mean|rating|related|gold", re.IGNORECASE)
_WORD_NAME = re.compile(r"(word|term|item|w|sentence|sent|text)[ _]?[1-4a-d]", re.IGNORECASE)
_ANSWER_NAME = re.compile(r"target|answer|expected", re.IGNORECASE)
_SECTION_NAME = re.compile(r"type|section|category|relation", re.IGNORECASE)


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
    with open_file(path) as file:
        rows = []
        for number, cells in _read_rows(file, encoding):
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (len(cells) == 1 and cells[0].isdigit()):  # pandas numbers an empty row too
                rows.append((number, cells))
        if not rows:
            raise InputError("the file holds no analogies or word pairs.")
        name = file.filename.split(".")[0] or file.filename or file.name
        if sections := _titled_sections(rows) or (_holds_analogies(rows) and _sections(rows)):
            return Analogies(name, sections)
        return WordPairs(name, *_pairs(rows))


def _read_rows(file: File, encoding: str) -> Rows:
    """Every row, with any title and header: which of them is a header depends on the kind of file."""
    if file.is_parquet or file.is_json:
        from tfwv.io.tables import open_table  # queries do without Arrow

        if not (table := open_table(file, None, encoding)):
            return []
        records = (row.values() for batch in table.batches(None) for row in batch.to_pylist())
        return list(
            enumerate(([str(cell or "").strip() for cell in row] for row in (table.titles, *records)), 1)
        )
    blocks, lines, length = [], 0, 0
    for block in cut_at_lines(decode(file, encoding), file.name, 2**22):
        blocks.append(_COMMENT.sub("\n", "\n" + block.replace("\0", ""))[1:])
        lines, length = lines + block.count("\n"), length + len(block)
        if lines > MAX_LINES or length > MAX_LENGTH:
            raise InputError(
                f"an evaluation file has at most {MAX_LINES:,} lines and {MAX_LENGTH:,} characters."
            )
    text = "".join(blocks)
    text = re.sub(r"(?i)\b(word) (1 +word) 2", r"\1_\2_2", text[:999]) + text[999:]  # where spaces delimit
    delimiter, width = find_delimiter(head_of(text.lstrip()), least=3)
    reader = RowReader([], file.name, " " if width == 1 else delimiter, width, padded=True)
    return list(reader.read(text.replace("::", "\t") if delimiter == "::" else text))


def _show(row: list[str]) -> str:
    return repr(" ".join(row).strip()[:60])


def _titled_sections(rows: Rows) -> dict[str, list[list[str]]]:
    """The analogies of a table whose header names their columns, if this is one."""
    sections: dict[str, list[list[str]]] = {}
    for start, (_, header) in enumerate(rows[: _MAX_HEADER_LINES + 1], 1):
        words = [i for name in (_WORD_NAME, _ANSWER_NAME) for i, t in enumerate(header) if name.fullmatch(t)]
        if len(words) != 4:
            continue
        section = next((i for i, title in enumerate(header) if _SECTION_NAME.fullmatch(title)), None)
        for number, row in rows[start:]:
            cells = row + [""] * len(header)
            if len(row) > len(header) or not all(question := [cells[i] for i in words]):
                raise InputError(f"line {number:,} should have four words. Received: {_show(row)}")
            sections.setdefault("unnamed" if section is None else cells[section], []).append(question)
        break
    return sections


def _holds_analogies(rows: Rows) -> bool:
    split = [row if len(row) > 1 else row[0].split() for _, row in rows[:100]]
    unrated = [row for row in split if not any(_number(cell) is not None for cell in row[2:])]
    if any(row[0].split()[:1] == [":"] and row in unrated for row in split[:_MAX_HEADER_LINES]):
        return True
    return 2 * sum(len(row) == 4 and _number(row[0]) is None for row in unrated) > len(split)


def _sections(rows: Rows) -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = {}
    name = "unnamed"
    for number, row in rows:
        line = " ".join(row)
        words = row if len(row) == 4 and all(row) else line.split()
        if line.startswith(":") and (line.split()[0] == ":" or len(words) != 4):
            name = line[1:].strip()
        elif len(words) == 4:
            sections.setdefault(name, []).append(words)
        else:
            raise InputError(f"line {number:,} should be four words or ': section'. Received: {_show(row)}")
    if not sections:
        raise InputError("the file holds no analogies.")
    return sections


def _pairs(rows: Rows) -> tuple[list[tuple[str, str]], list[float]]:
    top = [row for _, row in rows[: _MAX_HEADER_LINES + 1]]
    above: list[list[str]] = [[], *top]
    rated = (_is_pair(row) or (_is_header(above[i]) and _is_rated(row)) for i, row in enumerate(top))
    start = next(compress(count(), rated), None)
    if start is None:
        raise InputError(
            "expected analogies (four words a line) or word pairs (two words and a number a line), "
            f"but line {rows[0][0]:,} is {_show(top[0])}."
        )
    # A first pair with a bad rating must not pass for a header, so a header that is known by its names wins.
    named = [i for i in range(start) if _is_header(top[i])]
    header = top[named[-1] if named else start - 1] if start else []
    first, second, score = _columns(header, *rows[start])
    # A comma too many shifts the rating only if the rating comes last.
    width = max(len(top[start]), len(header)) if score > second or len(top[start]) < 5 else math.inf
    if named:  # the rows begin past any rule
        start = next(i for i in range(named[-1] + 1, start + 1) if re.search(r"\w", "".join(top[i])))
    elif len(header) > 1:
        warnings.warn(
            f"Line {rows[start - 1][0]} has no rating, and is taken for a header: {_show(header)}",
            stacklevel=4,
        )
    pairs, ratings, unrated = [], [], []
    for number, row in rows[start:]:
        if named and max(first, second) < len(row) and not any(row[score : score + 1]):
            unrated.append(number)
            continue
        rating = _number(row[score]) if max(first, second, score) < len(row) <= width else None
        if rating is None or not all(row[i] and "\n" not in row[i] for i in (first, second)):
            raise InputError(f"line {number:,} should be two words and a number. Received: {_show(row)}")
        pairs.append((row[first], row[second]))
        ratings.append(rating)
    if unrated:
        message = f"Skipped {len(unrated):,} pairs with no rating, the first on line {unrated[0]:,}."
        warnings.warn(message, stacklevel=4)
    return pairs, ratings


def _columns(header: list[str], number: int, row: list[str]) -> tuple[int, int, int]:
    """Where the two words and the rating are, from the header and the first row."""
    header = header if len(header) >= len(row) else []
    words = [i for i, name in enumerate(header) if _WORD_NAME.fullmatch(name)]
    sentences = [i for i, cell in enumerate(row) if cell.count(" ") > 1][:2]
    if len(words) != 2 and len(sentences) == 2:
        words = sentences
    elif len(words) != 2:
        words = [1, 2] if _rating_leads(row) else [i for i, cell in enumerate(row) if cell][:2]
    first, second = words
    numeric = [i for i, cell in enumerate(row) if i not in (first, second) and _number(cell) is not None]
    named = [i for i in numeric if header and _SCORE_NAME.search(header[i])]
    if words == sentences and not named:  # beside a year or an id, the rating is the one with decimals
        numeric = [i for i in numeric if not row[i].isdigit()] or numeric
    # With "1 cat dog 7.5" the words may as well be the second and third.
    if not named and (len(numeric) != 1 or (numeric[0] > second + 1 and _number(row[first]) is not None)):
        raise InputError(
            f"line {number:,} has several numbers, {row[:6]}. Keep only the rating, or name the columns "
            "word1, word2 and score in a header. Between commas, a decimal comma needs quotes."
        )
    return first, second, (named or numeric)[0]


def _is_header(row: list[str]) -> bool:
    return any(map(_SCORE_NAME.search, row[2:])) or sum(bool(_WORD_NAME.fullmatch(c)) for c in row) == 2


def _is_pair(row: list[str]) -> bool:
    return sum(map(bool, row)) >= 3 and (any(_number(c) is not None for c in row[2:]) or _rating_leads(row))


def _is_rated(row: list[str]) -> bool:
    """Under a header, the rating may be anywhere but in a first column that could number the rows."""
    cells = row[1:] if len(row) > 3 and row[0].isdigit() else row
    return len(row) >= 3 and any(_number(cell) is not None for cell in cells)


def _rating_leads(row: list[str]) -> bool:
    """A whole number there may as well count the rows, of a file with no ratings."""
    return len(row) == 3 and [_number(c) is None for c in row] == [False, True, True] and not row[0].isdigit()


def _number(cell: str) -> float | None:
    cell = cell.replace("−", "-")
    value = float(cell.replace(",", ".")) if len(cell) < 100 and _NUMBER.fullmatch(cell) else math.nan
    return value if math.isfinite(value) else None
