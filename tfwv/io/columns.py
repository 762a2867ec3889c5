"""Finding the column that a user names, in a table of any format."""

from collections.abc import Iterable
from itertools import islice

from tfwv.errors import InputError


def no_column(name: str, column: str | None, columns: Iterable[str]) -> InputError:
    listed = ", ".join(repr(title[:40]) for title in islice(columns, 30))
    if column is None:
        return InputError(f"'{name}' is a table. Choose its text with --column; its columns are {listed}.")
    return InputError(f"'{name}' has no column {column!r}; its columns are {listed}.")


def find_column(column: str | None, columns: list[str], name: str) -> int | None:
    """The position of `column`; case and padding matter only if they tell two columns apart."""
    if column is None:
        return None
    found = [i for i, title in enumerate(columns) if title == column] or [
        i for i, title in enumerate(columns) if title.strip().casefold() == column.strip().casefold()
    ]
    if len(found) > 1:
        raise InputError(f"'{name}' has {len(found)} columns named {column!r}. Rename all but one.")
    return found[0] if found else None
