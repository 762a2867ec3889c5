"""Finding the columns that a user names or numbers, in a table of any format."""

import re
from collections.abc import Sequence
from typing import Any

from tfwv.errors import InputError

Column = str | int


def column_list(columns: Column | Sequence[Column] | None) -> list[Column]:
    if isinstance(columns, Sequence) and not isinstance(columns, str):
        return list(columns)
    return [] if columns is None else [columns]


def is_number(column: Column) -> bool:
    return re.fullmatch("[0-9]{1,3}", str(column)) is not None


def named(column: Column, titles: Sequence[Any]) -> list[int]:
    """The places of the titles that spell `column`; case and padding matter only if they tell two apart."""
    loose = str(column).strip().casefold()
    return [i for i, title in enumerate(titles) if str(title) == str(column)] or [
        i for i, title in enumerate(titles) if str(title).strip().casefold() == loose
    ]


def describe(titles: Sequence[Any]) -> str:
    if all(isinstance(title, int) for title in titles) and titles:
        return f"its columns have no names, but the numbers {titles[0]} to {titles[-1]}"
    return "its columns are " + ", ".join(repr(str(title)[:40]) for title in titles[:30])


def find_columns(columns: Sequence[Column] | None, titles: Sequence[Any], name: str) -> list[int]:
    """The place of each of `columns`, or of all. A number that is no title counts from 1."""
    places = []
    for column in columns or ():
        found = named(column, titles)
        if len(found) > 1:
            raise InputError(f"'{name}' has {len(found)} columns named {column!r}. Rename all but one.")
        if not found and not (is_number(column) and 1 <= int(column) <= len(titles)):
            hint = " Columns are numbered from 1." if is_number(column) else ""
            raise InputError(f"'{name}' has no column {column!r}; {describe(titles)}.{hint}")
        places.append(found[0] if found else int(column) - 1)
    return places or list(range(len(titles)))
