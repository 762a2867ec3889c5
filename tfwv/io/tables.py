"""The cells of one column of a CSV, TSV, JSON Lines or Parquet file."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import webencodings

from tfwv.errors import InputError
from tfwv.io.columns import find_column, no_column
from tfwv.io.decoding import decode
from tfwv.io.delimited import HEADER_LINES, MAX_RECORD_LENGTH, csv_cells, header_in, parse_lists
from tfwv.io.sources import Source, explained

_JSON = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *_JSON)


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
        head = list(islice(lines, HEADER_LINES))
        opening = "".join(head).lstrip()[:1]
        if not opening:
            return
        if source.suffix in _JSON or (opening == "{" and source.suffix not in TABLE_SUFFIXES):
            cells = _json_cells(chain(head, lines), opening, source.name, column)
        else:
            cells = parse_lists(csv_cells(head, lines, source.name, column), source.name)
    yield from filter(None, cells)


def refuse_table(start: str, name: str) -> None:
    """Raises `InputError` if the `start` of a file that is not named as a table shows it to be one."""
    start = start.lstrip()
    columns = []
    if start.startswith("{"):
        with suppress(json.JSONDecodeError):
            columns = list(json.JSONDecoder(strict=False).raw_decode(start)[0])
    elif start:
        columns = header_in(list(islice(io.StringIO(start[:50_000], newline=""), HEADER_LINES)))
    if columns:
        raise no_column(name, None, columns)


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
        if (position := find_column(column, columns, name)) is None:
            raise no_column(name, column, columns)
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
            raise no_column(name, column, record)
        if column in record:
            cell = record[column]
        elif (position := find_column(column, list(record), name)) is not None:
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
        raise no_column(name, column, columns)
