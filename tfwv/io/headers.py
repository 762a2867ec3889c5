"""The delimiter and the header of a delimited file, from its first lines.

DuckDB's sniffer is not used: it takes the rows above the first ragged one for a title, and drops them.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tfwv.io.columns import Column, is_number, named

HEAD_LINES = 100
ONE_COLUMN = "\x1f"  # the delimiter of a file that has none
USUAL_TITLE = (
    r"(?:\w+[_ ])?(?:id|label|text|sentence|content|body|title|review|comment|description|token|item|session"
    r"|user|product|customer|rating|timestamp|date|sentiment|category|tweet)s?(?:[_ ]?id)?"
)

_DELIMITERS = ("\t", "::", ";", ",", "|")
_NUMERIC = re.compile(r"[-+]?\.?\d[\d.,:/ TZe+-]*")  # dates too

Rows = list[tuple[int, list[str]]]  # the cells of each row, after the number of lines before it


@dataclass(frozen=True)
class Layout:
    """How a delimited file begins.

    Attributes:
        header: Its titles, if it has any.
        start: The number of lines before the first row.
        sample: The first rows.
        padded: Whether spaces follow the delimiters, and so are no part of the cells.
    """

    delimiter: str
    width: int
    header: list[str]
    start: int
    sample: list[list[str]]
    padded: bool

    @property
    def titles(self) -> Sequence[str | int]:
        return self.header or range(1, self.width + 1)


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def head_of(text: str) -> list[str]:
    """The first whole lines."""
    return [line + "\n" for line in text.split("\n", HEAD_LINES)[:-1]]


def find_delimiter(lines: list[str], least: int = 2, spaces: bool = True) -> tuple[str, int]:
    """The delimiter that gives the most rows one width, of at least `least`, and that width."""
    for delimiters in (_DELIMITERS, " ")[: 1 + spaces]:
        best, chosen = 0.0, (ONE_COLUMN, 1)
        for delimiter in delimiters:
            # Only the lines above a table can be narrower than it.
            widths = [len(row) for _, row in _rows(lines, delimiter)]
            width, count = max(
                Counter(w for w in widths if w >= least).items(), key=lambda seen: seen[::-1], default=(0, 0)
            )
            if count > best and 2 * count >= len(widths) - min(widths.index(width), count):
                best, chosen = count, (delimiter, width)
        if best:
            return chosen
    return ONE_COLUMN, 1


def find_layout(lines: list[str], columns: Sequence[Column] | None, spaces: bool = True) -> Layout:
    """The layout whose header names `columns`, else the likeliest one."""
    delimiter, width = find_delimiter(lines, spaces=spaces)
    if names := [column for column in columns or () if not is_number(column)]:
        for other in dict.fromkeys([delimiter, *_DELIMITERS, ONE_COLUMN]):
            rows = _rows(lines, other)
            for i in _header_places(rows) if other in (delimiter, ONE_COLUMN) else [0]:
                titles = rows[i][1] if rows else []
                if (len(titles) > 1 or other == ONE_COLUMN) and all(named(name, titles) for name in names):
                    return _layout(lines, other, len(titles), rows[i:], headed=True)
    rows = _rows(lines, delimiter)
    for i in _header_places(rows):
        if len(rows[i][1]) == width and _is_header(
            rows[i][1], rows[i + 1 :], likely=bool(names) or not columns
        ):
            return _layout(lines, delimiter, width, rows[i:], headed=True)
    # A row with few cells filled may be data, unless it has words where the last row has only numbers.
    numbers = bool(rows) and all(map(is_numeric, rows[-1][1]))
    above = (_is_title(row, width) and (numbers or len(row) != width) for _, row in rows)
    first = next((i for i, is_title in enumerate(above) if not is_title), 0)
    return _layout(lines, delimiter, width, rows[first:], headed=False)


def _rows(lines: list[str], delimiter: str) -> Rows:
    """A lenient reading of the lines that are not blank, or Excel's hint."""
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    elif delimiter == "::":
        lines, delimiter = [line.replace("::", "\t") if "::" in line else "-" for line in lines], "\t"
    rows, reader, before = [], csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):
        for row in reader:
            if any(map(str.strip, row)) and not re.match('"?sep=', lines[before]):
                rows.append((before, [cell.strip() for cell in row]))
            before = reader.line_num
    return rows


def _is_title(row: list[str], width: int) -> bool:
    """Whether a row may stand above a table: it is a comment, or too empty to be one of the table's."""
    filled = [cell for cell in row if cell]
    return row[0].startswith("#") or (2 * len(filled) <= width and not all(map(is_numeric, filled)))


def _header_places(rows: Rows) -> list[int]:
    """Where a header can be: under titles, or under a few lines and a gap. Elsewhere it is a row of data."""
    return [
        i
        for i, (line, row) in enumerate(rows)
        if all(_is_title(above, len(row)) for _, above in rows[:i])
        or (i <= 5 and line > rows[i - 1][0] + 1 and not any(map(is_numeric, row)) and _is_unbroken(rows[i:]))
    ]


def _is_unbroken(rows: Rows) -> bool:
    return len(rows) < 2 or rows[1][0] == rows[0][0] + 1


def _is_header(row: list[str], below: Rows, likely: bool) -> bool:
    """Whether a row is a header, when no name says so. `likely` decides for a table of nothing but words."""
    if len(row) > 1 and row == [str(i) for i in range(len(row))]:  # as pandas numbers nameless columns
        return any(not is_numeric(cells[0]) for _, cells in below)
    if any(map(is_numeric, row)) or (len(row) > 1 and not any(row[1:])):
        return False
    usual = sum(bool(re.fullmatch(USUAL_TITLE, cell, re.IGNORECASE)) for cell in row)
    columns = zip(*(cells for _, cells in below if len(cells) == len(row)), strict=True)
    over_numbers = any(
        title and any(cells) and all(is_numeric(cell) for cell in cells if cell)
        for title, cells in zip(row, columns, strict=False)
    )
    return over_numbers or 2 * usual > sum(map(bool, row)) or (likely and max(map(len, row)) <= 40)


def _layout(lines: list[str], delimiter: str, width: int, rows: Rows, headed: bool) -> Layout:
    first = rows[0][0] if rows else len(lines)
    start = (rows[1][0] if len(rows) > 1 else first + 1) if headed else first
    spaced = (lines[line].count(delimiter + " ") >= width - 1 for line, _ in rows[: 1 if headed else 5])
    padded = delimiter == " " or (width > 1 and all(spaced))
    return Layout(
        delimiter, width, rows[0][1] if headed else [], start, [row for _, row in rows[headed:]], padded
    )
