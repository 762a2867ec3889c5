"""The cells of one column of a CSV, TSV, JSON Lines or Parquet file."""

import ast
import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import webencodings

from tfwv.data.decoding import decode
from tfwv.data.sources import Source, explained
from tfwv.errors import InputError

_JSON = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *_JSON)
MAX_RECORD_LENGTH = 100_000_000
_HEADER_LINES = 50


def read_column(
    source: Source, file: IO[bytes], column: str | None, encoding: webencodings.Encoding
) -> Iterator[str | list[Any]]:
    """Yields each cell that is not empty: a text, or a list of ready-made tokens.

    Raises `InputError` with the file's columns if `column` is `None` or not among them.
    """
    if source.suffix == ".parquet":
        cells = _parquet_cells(file, source.name, column)
    else:
        lines = _lines(decode(file, source.name, encoding), source.name)
        head = list(islice(lines, _HEADER_LINES))
        opening = "".join(head).lstrip()[:1]
        if not opening:
            return
        if source.suffix in _JSON or (opening == "{" and source.suffix not in TABLE_SUFFIXES):
            cells = _json_cells(chain(head, lines), opening, source.name, column)
        else:
            cells = _parse_lists(_csv_cells(head, lines, source.name, column), source.name)
    yield from filter(None, cells)


def _no_column(name: str, column: str | None, columns: Iterable[str]) -> InputError:
    listed = ", ".join(repr(title[:40]) for title in islice(columns, 30))
    if column is None:
        return InputError(f"'{name}' is a table. Choose its text with --column; its columns are {listed}.")
    return InputError(f"'{name}' has no column {column!r}; its columns are {listed}.")


def _find(column: str | None, columns: list[str], name: str) -> int | None:
    """The position of `column`; case and padding matter only if they tell two columns apart."""
    if column is None:
        return None
    found = [i for i, title in enumerate(columns) if title == column] or [
        i for i, title in enumerate(columns) if title.strip().casefold() == column.strip().casefold()
    ]
    if len(found) > 1:
        raise InputError(f"'{name}' has {len(found)} columns named {column!r}. Rename all but one.")
    return found[0] if found else None


def _lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    rest: list[str] = []
    for block in blocks:
        rest.append(block)
        if "\n" in block or "\r" in block:
            *whole, last = io.StringIO("".join(rest), newline="")
            yield from whole
            rest = [last]
        elif sum(map(len, rest)) > MAX_RECORD_LENGTH:
            raise InputError(
                f"'{name}' has a line of over {MAX_RECORD_LENGTH:,} characters, a table's limit."
            )
    yield from io.StringIO("".join(rest), newline="")


def _parquet_cells(file: IO[bytes], name: str, column: str | None) -> Iterator[Any]:
    import pyarrow.parquet

    with explained(name, pa.ArrowException):
        table = pyarrow.parquet.ParquetFile(file)
        columns = table.schema_arrow.names
        if (position := _find(column, columns, name)) is None:
            raise _no_column(name, column, columns)
        for batch in table.iter_batches(4096, columns=[columns[position]], use_threads=False):
            for cell in batch.column(0).to_pylist():
                if not (cell is None or isinstance(cell, str | list)):
                    raise InputError(
                        f"Column {column!r} of '{name}' must hold text or lists. "
                        f"Received: {batch.column(0).type}"
                    )
                yield cell


def _json_records(lines: Iterable[str], opening: str, name: str) -> Iterator[dict[str, Any]]:
    is_array, decoder = opening == "[", json.JSONDecoder(strict=False)
    for number, line in enumerate(["".join(lines)] if is_array else lines):
        if line.isspace():
            continue
        try:
            parsed = decoder.decode(line)
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else number + 1
            raise InputError(f"'{name}', line {place}, is not a JSON record: {error.msg}.") from error
        for record in parsed if is_array else [parsed]:
            if not isinstance(record, dict):
                raise InputError(f"'{name}', line {number + 1}, is not a JSON object with named fields.")
            yield record


def _json_cells(lines: Iterable[str], opening: str, name: str, column: str | None) -> Iterator[Any]:
    found, columns = False, {}
    for record in _json_records(lines, opening, name):
        if column is None:
            raise _no_column(name, column, record)
        if column in record:
            cell = record[column]
        elif (position := _find(column, list(record), name)) is not None:
            cell = list(record.values())[position]
        else:
            columns.update(dict.fromkeys(record))
            continue
        found = True
        if isinstance(cell, dict):
            raise InputError(f"Column {column!r} of '{name}' must hold text or lists. Received: an object")
        # Python writes an empty cell as NaN, which is unequal to itself.
        yield cell if cell is None or isinstance(cell, str | list) else cell == cell and json.dumps(cell)
    if not found:
        raise _no_column(name, column, columns)


def _find_header(head: list[str], name: str, column: str | None) -> tuple[int, str, list[str], int]:
    """The header's line, delimiter and fields, and the column's place. Titles may come before it."""
    rows = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(head)
        for delimiter in "\t,;|"
        if not line.startswith("sep=")  # Excel's hint
    ]
    for number, delimiter, fields in rows:
        splits_otherwise = len(fields) == 1 and any(n == number and len(f) > 1 for n, _, f in rows)
        if not splits_otherwise and (position := _find(column, fields, name)) is not None:
            return number, delimiter, fields, position
    # Only for the message: the first row as wide as the rows below it.
    widths = [(delimiter, len(fields)) for _, delimiter, fields in rows]
    tabular = (f for _, d, f in rows if sum(map(bool, f)) > 1 and widths.count((d, len(f))) > len(head) // 3)
    raise _no_column(name, column, next(tabular, rows[0][2] if rows else []))


def _csv_cells(head: list[str], rest: Iterator[str], name: str, column: str | None) -> Iterator[str]:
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


def _parse_lists(cells: Iterator[str], name: str) -> Iterator[Any]:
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
