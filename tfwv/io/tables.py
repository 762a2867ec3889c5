"""The one table reader: columns of CSV, TSV, JSON Lines, JSON, Parquet or a DataFrame, as Arrow batches."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from tfwv.errors import InputError
from tfwv.io.decoding import cut_at_lines, decode
from tfwv.io.delimited import delimited_columns
from tfwv.io.headers import HEAD_LINES, find_layout, head_of
from tfwv.io.opening import File, Progress, open_files
from tfwv.io.paths import StrPath, path_list
from tfwv.io.records import json_records, record_table
from tfwv.io.rows import MAX_LINE_LENGTH
from tfwv.io.sources import explained, find_sources
from tfwv.io.table import BATCH_BYTES, Columns, Table
from tfwv.io.values import is_frame

BATCH_ROWS = 1 << 16

_DELIMITED = (".csv", ".tsv")


def read_table(
    data: Any,
    columns: Columns,
    *,
    raw: bool = False,
    encoding: str | None = None,
    exclude: StrPath | Iterable[StrPath] = (),
    work_dir: StrPath | None = None,
    progress: Progress | None = None,
) -> Iterator[pa.RecordBatch]:
    """Yields the rows of `data` in order, in batches that hold `columns` in the order given.

    Cells are strings as they were written, with null for an empty one and "17" for the float 17.0. A column
    of lists holds lists of such strings.

    Args:
        data: Paths, folders, globs or URLs; a DataFrame or an Arrow table; a dict of columns; or records.
        columns: Names, or numbers from 1. None is all of them.
        raw: Whether numbers, dates and lists stay as the table stores them.

    >>> [batch.to_pydict() for batch in read_table({"id": [17.0, None], "name": ["a", "b"]}, ["ID"])]
    [{'id': ['17', None]}]
    """
    if is_paths(data):
        files = open_files(find_sources(path_list(data), path_list(exclude)), work_dir, progress)
        tables: Iterable[Table | None] = (open_table(file, columns, encoding) for file in files)
    else:
        tables = [table_of(data, columns)]
    for table in filter(None, tables):
        yield from table.batches(columns, raw)


def read_columns(data: Any, columns: Columns, **options: Any) -> list[list[Any]]:
    """`read_table` for a small table: a list of cells for each column."""
    batches = list(read_table(data, columns, **options))
    width = batches[0].num_columns if batches else len(columns or ())
    return [[cell for batch in batches for cell in batch.column(i).to_pylist()] for i in range(width)]


def is_paths(data: Any) -> bool:
    return all(isinstance(x, str | os.PathLike) for x in (data if isinstance(data, list | tuple) else [data]))


def is_table_file(file: File) -> bool:
    return file.suffix in _DELIMITED or file.is_json or file.is_parquet


def open_table(file: File, columns: Columns, encoding: str | None) -> Table | None:
    """The table in a file, or None if the file is empty. `columns` helps to find the header."""
    if file.is_parquet:
        return _parquet_table(file)
    blocks = cut_at_lines(decode(file, encoding), file.name, MAX_LINE_LENGTH)
    start = ""
    while (
        start.strip().count("\n") < HEAD_LINES
        and len(start.strip()) < BATCH_BYTES
        and (block := next(blocks, ""))
    ):
        start += block
    if not start.strip():
        return None
    if file.is_json or (file.suffix not in _DELIMITED and re.match(r'\s*(\[\s*)?\{\s*"', start)):
        records = json_records(chain([start], blocks), start.lstrip()[0] == "[", file.name)
        return record_table(records, columns, file.name)
    layout = find_layout(head_of(start), columns, spaces=file.suffix not in _DELIMITED)
    rest = chain(filter(None, start.split("\n", layout.start)[layout.start :]), blocks)
    return Table(file.name, layout.titles, partial(delimited_columns, rest, file.name, layout), layout.sample)


def table_of(data: Any, columns: Columns) -> Table | None:
    """A table that is in memory, or records that come one by one."""
    name = type(data).__name__
    if not (is_frame(data) or isinstance(data, Mapping)):
        table = record_table(iter(data if isinstance(data, Iterable) else [data]), columns, name)
        return table and replace(table, is_file=False)
    titles = list(data if isinstance(data, Mapping) else getattr(data, "column_names", data.columns))

    def read(places: list[int]) -> Iterator[list[Any]]:
        whole = [data.iloc[:, place] if hasattr(data, "iloc") else data[titles[place]] for place in places]
        if any(isinstance(column, str) or not isinstance(column, Sized) for column in whole):
            raise InputError(f"A dict must hold columns. Received: {data!r:.60}")
        if len(lengths := set(map(len, whole))) > 1:
            raise InputError(f"The columns of a table must have one length. Received: {sorted(lengths)}")
        for start in range(0, max(lengths, default=0), BATCH_ROWS):
            yield [getattr(column, "iloc", column)[start : start + BATCH_ROWS] for column in whole]

    return Table(name, titles, read, is_file=False)


def _parquet_table(file: File) -> Table:
    import pyarrow.parquet

    with explained(file.name):  # by default, a column would be held whole
        table = pyarrow.parquet.ParquetFile(file.stream, pre_buffer=False, buffer_size=1 << 20)
    titles = table.schema_arrow.names

    def read(places: list[int]) -> Iterator[list[Any]]:
        wanted = [titles[place] for place in places]
        with explained(file.name):
            for i in range(table.num_row_groups):
                group = table.metadata.row_group(i)
                rows = min(max(BATCH_BYTES * group.num_rows // (group.total_byte_size + 1), 64), BATCH_ROWS)
                for batch in table.iter_batches(rows, [i], list(dict.fromkeys(wanted)), use_threads=False):
                    yield [batch[title] for title in wanted]

    return Table(file.name, titles, read)
