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

    def refusal(titles: Sequence[Any], sample: Sequence[list[str]] = ()) -> InputError:
        return no_column(Table(name, titles, lambda _: iter(()), sample))

    if record := re.match(r'\s*(?:\[\s*)?(?=\{\s*")', start):
        with suppress(json.JSONDecodeError):
            raise refusal(list(json.JSONDecoder(strict=False).raw_decode(start, record.end())[0]))
    opening = "\n".join(line for line in start[:1000].split("\n") if len(line) < 500)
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
            raise refusal(rows[0])
    elif layout.header and (layout.delimiter != " " or any(map(_TITLE.fullmatch, layout.header))):
        raise refusal(layout.header)
    elif _are_events(columns, spaced=layout.delimiter == " "):
        raise refusal(layout.titles, rows)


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


def refuse_log(table: Table, column: Column, cells: pa.Array, tokenizer: Any) -> None:
    """Raises `InputError` if a column's first `cells` are each an item, and not a text."""
    kind = getattr(tokenizer, "kind", tokenizer)
    if cells.type != pa.large_string() or kind not in (None, "unicode", "social", "whitespace"):
        return
    sample = cells.drop_null()[:20_000].to_pylist()
    ids = sum(map(bool, map(_ID.fullmatch, sample[:1000]))) > 0.9 * len(sample[:1000])
    # Names of products or songs are short texts too, so whoever names a tokenizer is believed.
    repeated = len(sample) >= 500 and len(set(sample)) < 0.6 * len(sample) and max(map(len, sample)) <= 200
    if ids or (repeated and tokenizer is None and _titled(table.titles, _GROUPS, [column])):
        reason = f"Column {column!r} of '{table.name}' has one item a row, such as {sample[0]!r}."
        raise no_sessions(
            table, column, reason if ids else f"{reason} (If it is text, add --tokenizer unicode.)"
        )


def no_sessions(table: Table, item: Column | None, reason: str) -> InputError:
    return InputError(
        f"{reason} Items are learned from the others of their session, so name the columns of both, as in:\n"
        f"  {_command(table, item)}\nFor reference, {describe(table.titles)}."
    )


def no_column(table: Table) -> InputError:
    titles = table.titles
    message = f"'{table.name}' is a table. Choose its text with --column; {describe(titles)}."
    nameless = isinstance(titles, range) and len(titles) > 1 and table.sample
    if _are_events(_columns(table.sample, len(titles)), False) if nameless else _titled(titles, _GROUPS, []):
        message += f" If it is a log with one event a row, group them, as in:\n  {_command(table)}"
    return InputError(message)


def _titled(titles: Sequence[Any], patterns: Sequence[str], taken: list[Any]) -> Any:
    free = [title for title in titles if str(title).casefold() not in {str(t).casefold() for t in taken}]
    return next((t for pattern in patterns for t in free if re.search(pattern, str(t), re.IGNORECASE)), None)


def _command(table: Table, item: Column | None = None) -> str:
    """The likeliest way to train on `table` as a log."""
    titles = table.titles
    if isinstance(titles, range):
        columns = enumerate(_columns(table.sample, len(titles)), 1)
        time = next((i for i, cells in reversed(list(columns)) if all(map(_TIME.fullmatch, cells))), None)
        free = [number for number in titles if str(number) not in (str(time), str(item))]
        group, item = next(iter(free), None), item or next(iter(free[1:]), None)
    else:
        time = _titled(titles, _TIMES, [item])
        item = item or _titled(titles, _ITEMS, [time])
        group = _titled(titles, _GROUPS, [item, time])
    options = {"column": item or "ITEM", "group_by": group or "SESSION", "order_by": time, "preset": "items"}
    given = [(name, value) for name, value in options.items() if value]
    if not table.is_file:
        return f"tfwv.train(data, {', '.join(f'{name}={value!r}' for name, value in given)})"
    flags = (part for name, value in given for part in ("--" + name.replace("_", "-"), str(value)))
    return shlex.join(["tfwv", "train", table.name, *flags, "--out", "RUN"])
