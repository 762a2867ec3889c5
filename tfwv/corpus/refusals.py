"""Tables and logs that would train as junk if they were read as text, and the options that would work."""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import pyarrow as pa

from tfwv.errors import InputError
from tfwv.io.columns import Column, describe
from tfwv.io.headers import USUAL_TITLE, find_layout, head_of, is_numeric
from tfwv.io.table import Table

_TITLE = re.compile(USUAL_TITLE, re.IGNORECASE)
_TIME = re.compile(
    r"(?:[6-9]|1\d)\d{8}(?:\d{3})*(?:\.\d+)?"  # Unix time, or a date
    r"|\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]+)?|\d\d?[/.]\d\d?[/.]\d{4}[\d: ]*"
)
_RATING = re.compile(r"(?:10|\d)(?:\.[05]0*)?")
_ID = re.compile(r"[\w.:/#-]{1,64}", re.ASCII)

# What a log's columns are usually called, the likeliest first.
_GROUPS = (
    "session",
    "invoice|basket|cart|playlist|transaction",
    "order",
    "user|visitor|customer|client|reviewer",
)
_ITEMS = ("item|product|sku|stock|asin|movie|track|song|article|listing", "artist|book|page|url")
_TIMES = ("time", "date|^ts$|_at$")


def refuse_table(start: str, name: str) -> None:
    """Raises `InputError` if the `start` of a file that is not named as a table shows it to be one.

    Prose, baskets and random walks have commas, tabs and numbers too, so the signs must be unmistakable.
    """
    if record := re.match(r'\s*(?:\[\s*)?(?=\{\s*")', start):
        with suppress(json.JSONDecodeError):
            raise no_column(name, list(json.JSONDecoder(strict=False).raw_decode(start, record.end())[0]))
    opening = "\n".join(line for line in start[:2000].split("\n") if len(line) < 500)
    short = (cell.strip(' "') for cell in re.split("[\n\t,;|:]", opening[:500]) if len(cell) < 30)
    if not any(map(_TITLE.fullmatch, short)) and 10 * sum(map(opening.count, "0123456789")) <= len(opening):
        return  # most prose, at little cost
    layout = find_layout(head_of(start[:50_000] + "\n" * (len(start) < 50_000)), [1])
    rows = layout.sample[:-1] or layout.sample  # the last may be cut short
    if layout.width < 2 or not rows or sum(len(row) == layout.width for row in rows) < 0.95 * len(rows):
        return
    columns = _columns(rows, layout.width)
    if not layout.header and any(map(_TITLE.fullmatch, rows[0])) and layout.delimiter != " ":
        # A cell of several words tells a table from words with tabs for spaces.
        if any(" " in cell for row in rows[1:] for cell in row):
            raise no_column(name, rows[0])
    elif layout.header and (layout.delimiter != " " or any(map(_TITLE.fullmatch, layout.header))):
        raise no_column(name, layout.header)
    elif _are_events(columns, spaced=layout.delimiter == " "):
        raise no_column(name, layout.titles, rows)


def _columns(rows: Sequence[list[str]], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(row for row in rows if len(row) == width), strict=True))


def _are_events(columns: list[tuple[str, ...]], spaced: bool) -> bool:
    """Whether nameless columns have roles, as in `user item rating time`, unlike the places in a sentence."""
    times = [all(map(_TIME.fullmatch, cells)) for cells in columns]
    if len(columns[0]) > 2 and any(times) and not all(times) and (len(columns) <= 6 or not spaced):
        return True
    if len(columns) > 4 or len(columns[0]) < 10 or any(" " in cell for cells in columns for cell in cells):
        return False
    numeric = [all(map(is_numeric, cells)) for cells in columns]
    rated = all(map(_RATING.fullmatch, columns[-1])) and not all(map(_RATING.fullmatch, columns[-2]))
    varied = 2 * len(set(zip(*columns, strict=True))) > len(columns[0])
    in_runs = varied and 2 * sum(a == b for a, b in pairwise(columns[0])) > len(columns[0])
    pairs = len(columns) == 2 and not spaced
    return (rated and len(columns) > 2) or (
        any(numeric) and (in_runs or pairs or not (spaced or all(numeric)))
    )


def refuse_log(table: Table, columns: list[Column], batch: pa.RecordBatch) -> None:
    """Raises `InputError` if the first `batch` of a table has an item in each row, and not a text."""
    if batch.num_columns > 1 or batch.column(0).type != pa.large_string():
        return
    cells = batch.column(0).drop_null()[:20_000].to_pylist()
    ids = sum(map(bool, map(_ID.fullmatch, cells[:1000]))) > 0.9 * len(cells[:1000])
    names = (
        len(cells) >= 500
        and len(set(cells)) < 0.6 * len(cells)
        and max(map(len, cells)) <= 200
        and _titled(table.titles, _GROUPS, columns) is not None
    )
    if ids or names:
        as_text = "" if ids else " To read it as text all the same, add --tokenizer unicode."
        raise InputError(
            f"Column {columns[0]!r} of '{table.name}' has one item a row, such as {cells[0]!r}. "
            "Items are learned from the others of their session, so name the column of sessions:\n"
            f"  {_command(table.name, table.titles, table.sample, columns[0])}\n"
            f"(In Python, group_by=.) For reference, {describe(table.titles)}.{as_text}"
        )


def no_column(name: str, titles: Sequence[Any], sample: Sequence[list[str]] = ()) -> InputError:
    message = f"'{name}' is a table. Choose its text with --column; {describe(titles)}."
    nameless = isinstance(titles, range) and len(titles) > 1 and sample
    if _are_events(_columns(sample, len(titles)), spaced=False) if nameless else _titled(titles, _GROUPS, []):
        message += (
            f" If it is a log with one event a row, group them, as in:\n  {_command(name, titles, sample)}"
        )
    return InputError(message)


def _titled(titles: Sequence[Any], patterns: Sequence[str], taken: list[Any]) -> Any:
    free = [title for title in titles if str(title).casefold() not in {str(t).casefold() for t in taken}]
    return next((t for pattern in patterns for t in free if re.search(pattern, str(t), re.IGNORECASE)), None)


def _command(
    name: str, titles: Sequence[Any], sample: Sequence[list[str]], item: Column | None = None
) -> str:
    if isinstance(titles, range):
        columns = enumerate(_columns(sample, len(titles)), 1)
        time = next((i for i, cells in reversed(list(columns)) if all(map(_TIME.fullmatch, cells))), None)
        free = [number for number in titles if str(number) not in (str(time), str(item))]
        group, item = next(iter(free), None), item or next(iter(free[1:]), None)
    else:
        time = _titled(titles, _TIMES, [item])
        item = item or _titled(titles, _ITEMS, [time])
        group = _titled(titles, _GROUPS, [item, time])
    options = [
        "--column",
        item or "ITEM",
        "--group-by",
        group or "SESSION",
        *(["--order-by", time] if time else []),
    ]
    return shlex.join(map(str, ["tfwv", "train", name, *options, "--preset", "items", "--out", "RUN"]))
