"""Tables whose rows are dictionaries, as in JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from tfwv.errors import InputError
from tfwv.io.columns import find_columns, is_number, named
from tfwv.io.table import BATCH_BYTES, Columns, Table


def json_records(blocks: Iterable[str], is_array: bool, name: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False, parse_int=str, parse_constant=lambda _: None)
    lines = ["".join(blocks)] if is_array else (line for block in blocks for line in block.split("\n")[:-1])
    for number, line in enumerate(lines):
        if line := line.lstrip("\ufeff \t"):
            try:
                yield from decoder.decode(line) if is_array else [decoder.decode(line)]
            except (json.JSONDecodeError, RecursionError) as error:
                place, cause = number + getattr(error, "lineno", 1), getattr(error, "msg", "too deep")
                raise InputError(f"'{name}', line {place:,}, is not a JSON record: {cause}.") from None


def record_table(records: Iterator[Any], columns: Columns, name: str) -> Table | None:
    """Records need not all have every field, so a field is missing only if the last record lacks it too."""

    def batch(size: int) -> list[Any]:
        rows = list(islice(records, size))
        for row in rows:
            if not isinstance(row, Mapping):
                raise InputError(f"'{name}' must hold records with named fields. Received: {row!r:.60}")
        return rows

    names = [column for column in columns or () if not is_number(column)]
    titles: list[Any] = []
    while first := batch(100):
        titles = list(dict.fromkeys(chain(titles, *first)))
        if not names or any(named(column, titles) for column in names):
            break
    if not titles:
        return None
    late = [column for column in names if first and not named(column, titles)]

    def read(places: list[int]) -> Iterator[list[Any]]:
        wanted, rows, unseen = [[*titles, *late][place] for place in places], first, late
        while rows:
            unseen = [column for column in unseen if not any(named(column, list(row)) for row in rows)]
            batch_columns = [
                [row[title] if title in row else _other_case(row, title) for row in rows] for title in wanted
            ]
            yield batch_columns
            size = sum(len(cell) for cells in batch_columns for cell in cells if isinstance(cell, str | list))
            rows = batch(min(max(BATCH_BYTES // 4 * len(rows) // (size + 1), 16), 4096))
        find_columns(unseen, titles, name)

    return Table(name, [*titles, *late], read)


def _other_case(row: Mapping[Any, Any], title: Any) -> Any:
    return next((list(row.values())[place] for place in named(title, list(row))), None)
