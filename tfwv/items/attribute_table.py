"""A table of items as the attributes that `with_attributes` takes."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import regex

from tfwv.errors import InputError
from tfwv.io.columns import Column, find_columns, is_number, named
from tfwv.io.tables import read_table

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\d+(?:[.,]\d+)+|\w+")


def read_attributes(
    data: Any, item: Column | None = None, columns: Sequence[Column] = (), *, encoding: str | None = None
) -> dict[str, list[str]]:
    """Each item's attributes, from any table that `tfwv.train` reads. An item may have several rows.

    A cell is an attribute of its column, as is each element of a list and each word of a text.

    Args:
        item: The column of items. If the table has none of that name, it is the first.
        columns: Those of the attributes; by default, all the others.

    >>> read_attributes({"sku": ["007"], "name": ["Red mug"]})
    {'007': ['name=red mug', 'name=red', 'name=mug']}
    """
    attributes: dict[str, dict[str, None]] = {}
    for batch in read_table(data, None, encoding=encoding):
        titles = batch.schema.names
        if len(titles) < 2:
            raise InputError(f"Attributes need a column of items and at least one more. Received: {titles}")
        key = 0 if item is None or is_number(item) else next(iter(named(item, titles)), 0)
        keys = batch.column(key).to_pylist()
        for place in [place for place in find_columns(columns, titles, "attributes") if place != key]:
            title = titles[place].strip().casefold()
            for name, cell in zip(keys, batch.column(place).to_pylist(), strict=True):
                if name and cell:
                    found = _in_text(cell) if isinstance(cell, str) else filter(None, cell)
                    attributes.setdefault(name, {}).update(dict.fromkeys(f"{title}={one}" for one in found))
    return {name: list(found) for name, found in attributes.items() if found}


@lru_cache(1 << 16)
def _in_text(text: str) -> Iterable[str]:
    whole = " ".join(text.casefold().split())
    return (whole, *_WORD.findall(whole)) if whole else ()
