"""The cells of one column of a CSV or TSV file, as people and spreadsheets save them."""

import ast
import csv
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from tfwv.errors import InputError
from tfwv.io.columns import find_column, no_column

MAX_RECORD_LENGTH = 100_000_000
HEADER_LINES = 50
_DELIMITERS = "\t,;|"
_USUAL_TITLE = re.compile(
    r"(?i)(\w*_)?(id|label|text|sentence|content|body|title|review|comment|description|token|item|session)s?"
)


def header_in(head: list[str]) -> list[str]:
    """The columns, if a file of any name begins unmistakably as a table.

    Prose and baskets have commas and tabs too, so it takes a usual title above rows of one width.
    """
    for delimiter in _DELIMITERS:
        titles = [title.strip(' "\r\n') for title in head[0].split(delimiter)]
        if len(titles) > 1 and any(map(_USUAL_TITLE.fullmatch, titles)):
            try:
                header, *rows = filter(None, csv.reader(head, delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            rows = rows[:-1] or rows  # the last may be cut short
            # A cell of several words tells a table from words with tabs for spaces.
            if {len(row) for row in rows} == {len(header)} and any(" " in c for row in rows for c in row):
                return header
    return []


def _find_header(head: list[str], name: str, column: str | None) -> tuple[int, str, list[str], int]:
    """The header's line, delimiter and fields, and the column's place. Titles may come before it."""
    rows = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(head)
        for delimiter in _DELIMITERS
        if not line.startswith("sep=")  # Excel's hint
    ]
    for number, delimiter, fields in rows:
        splits_otherwise = len(fields) == 1 and any(n == number and len(f) > 1 for n, _, f in rows)
        if not splits_otherwise and (position := find_column(column, fields, name)) is not None:
            return number, delimiter, fields, position
    # Only for the message: the first row as wide as the rows below it.
    widths = [(delimiter, len(fields)) for _, delimiter, fields in rows]
    tabular = (f for _, d, f in rows if sum(map(bool, f)) > 1 and widths.count((d, len(f))) > len(head) // 3)
    raise no_column(name, column, next(tabular, rows[0][2] if rows else []))


def csv_cells(head: list[str], rest: Iterator[str], name: str, column: str | None) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))
    number, delimiter, header, position = _find_header(head, name, column)
    number += 1
    record: list[str] = []

    def recorded_lines() -> Iterator[str]:
        for line in chain(head[number:], rest):
            record.append(line)
            yield line

    # After ", " a quote still opens a quoted field.
    reader = csv.reader(recorded_lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        try:
            rows = [next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if delimiter != "\t":
                raise InputError(f"'{name}', line {number + 1}, has a misplaced quote: {error}.") from error
            rows = [line.rstrip("\r\n").split("\t") for line in record]  # plain TSV has no quoting
        for row in rows:
            if len(header) == 1:
                yield " ".join(row)
            elif len(row) > len(header) and any(row[len(header) :]):
                raise InputError(
                    f"'{name}', line {number + 1}, has {len(row)} fields and its header {len(header)}. "
                    f"Put quotes around text that holds {delimiter!r}."
                )
            elif position < len(row) and row != header:  # files joined end to end repeat their header
                yield row[position]
        number += len(record)
        record.clear()


def _as_list(cell: str) -> list[Any] | None:
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            return list(parse(cell))
        except (ValueError, SyntaxError, TypeError):
            continue
    return None


def parse_lists(cells: Iterator[str], name: str) -> Iterator[Any]:
    """Reads cells such as `[17, 4]` or `['a', 'b']` as lists, if the first is one."""
    cells = filter(None, cells)
    first = next(cells, "")
    if _as_list(first.strip()) is None:
        yield from chain([first], cells)
        return
    for cell in chain([first], cells):
        if (tokens := _as_list(cell.strip())) is None:
            raise InputError(f"'{name}' has a column of lists, but this cell is not one: {cell[:60]!r}")
        yield tokens
