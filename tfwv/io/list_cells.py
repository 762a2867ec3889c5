"""Lists that were written as text: `[17, 4]`, `['a' 'b']`, `[np.int64(17), np.int64(4)]`, `{17,4}`."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from tfwv.errors import InputError
from tfwv.io.arrays import null_where

_LIST = re.compile(r"\s*(?:(?:array|list)\()?[\[({](.*?)[])}](?:(?:,\s*dtype=[^)]*)?\))?\s*", re.DOTALL)
_VALUE = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"()\[\]{}]+"""
_ELEMENT = re.compile(rf"\s*(?:(?:np|numpy)\.\w+\(({_VALUE})\)|({_VALUE}))(?:\s*,|\s+|$)|(.)", re.DOTALL)
_WHOLE = re.compile(r"(-?\d+)(?:\.0*)?")
_JSON = json.JSONDecoder(parse_int=str)
_MISSING = ("nan", "NaN", "None", "null", "NULL", "<NA>")


def _elements(cell: str) -> list[str] | None:
    if not (inner := _LIST.fullmatch(cell)):
        return None
    found = _ELEMENT.findall(inner[1].strip())
    return None if any(other for _, _, other in found) else [a or b for a, b, _ in found]


def holds_lists(cells: Iterable[str | None]) -> bool:
    """Whether most of a column's first cells are lists. `[deleted]` and `(no comment)` count neither way."""
    votes = 0
    for cell in filter(None, cells):
        if (elements := _elements(cell)) is None:
            votes -= 1
        elif elements:
            typed = all(e[0] in "'\"" or e in (*_MISSING, "...") or _WHOLE.fullmatch(e) for e in elements)
            votes += typed or 0 < len(elements) - 1 == cell.count(",")
    return votes > 0


def parse_lists(cells: pa.Array, name: str) -> pa.Array:
    if pc.match_substring_regex(cells, r"^\[[0-9,\s]*\]$").false_count:
        return pa.array([parse_list(cell, name) for cell in cells.to_pylist()], pa.list_(pa.large_string()))
    numbers = pc.ascii_trim_whitespace(pc.replace_substring(pc.ascii_trim(cells, "[]"), ",", " "))
    return pc.ascii_split_whitespace(null_where(numbers, [""]))


def parse_list(cell: str | None, name: str) -> list[str]:
    if not cell:
        return []
    with suppress(ValueError, TypeError):  # many times quicker
        if cell[0] == "[" and set(map(type, tokens := _JSON.decode(cell))) <= {str}:
            return list(tokens)
    elements = _elements(cell)
    if elements and "..." in elements:
        raise InputError(
            f"'{name}' has a list that was shortened to '...' when it was written: {cell[:60]!r}. "
            "Save the column as lists (array.tolist()), or as Parquet."
        )
    with suppress(ValueError, SyntaxError):
        if elements is not None:
            return [_token(element) for element in elements if element not in _MISSING]
    raise InputError(f"'{name}' has a column of lists of tokens, but this cell is not one: {cell[:60]!r}")


def _token(element: str) -> str:
    if element[0] in "'\"":
        return str(ast.literal_eval(element)) if "\\" in element else element[1:-1]
    if whole := _WHOLE.fullmatch(element):
        return whole[1]
    if re.fullmatch(r"-?\d*\.\d*(e[-+]\d+)?", element):  # a fraction, or an id that has lost digits
        raise ValueError
    return element
