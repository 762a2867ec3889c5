"""Python's, NumPy's, pandas' and Arrow's values as texts, token lists and keys."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from tfwv.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

_FIRST_ROWS = 50


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_frame(data: Any) -> bool:
    """Whether `data` is a table of pandas, Polars or Arrow."""
    return hasattr(data, "columns") and len(getattr(data, "shape", ())) == 2


def as_key(value: Any) -> str | None:
    """A string or a whole number as a key, and None for a missing value.

    >>> as_key(17.0), as_key("007"), as_key(float("nan"))
    ('17', '007', None)
    """
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise InputError(f"Bytes must be UTF-8. Received: {value!r:.60}") from None
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        if abs(float(value)) > 2.0 ** (np.finfo(type(value)).nmant + 1):
            raise InputError(
                f"The id {value} is a float, which has lost digits. Keep ids as integers or strings."
            )
    elif not isinstance(value, Integral) or isinstance(value, bool):
        raise InputError(f"Tokens and keys must be strings or integers. Received: {value!r:.60}")
    return str(int(value))


def sentences(data: Any, name: str = "texts") -> Iterator[Any]:
    """Yields one text, or one list of tokens, for each element of `data`. A missing one is empty.

    Args:
        data: One text, or any sequence, array, column or generator of texts, or of lists of keys.
        name: What messages call it.

    >>> list(sentences([[17.0, None, "b"], None]))
    [['17', 'b'], []]
    """
    for row in checked_rows(data, name):
        yield row if isinstance(row, str) else [key for key in map(as_key, row) if key]


def checked_rows(data: Any, name: str) -> Iterator[Any]:
    """`sentences`, but for the spelling of the tokens."""
    rows = _elements(data, name)
    head: list[Any] = []
    present: list[Any] = []
    while not present and (more := list(islice(rows, _FIRST_ROWS))):
        head += more
        present = [_plain(row) for row in more if not is_missing(row)]
    are_texts = not present or isinstance(present[0], str | bytes)
    if not are_texts and _are_records(present):
        raise InputError(f"'{name}' holds rows of a table. Give only its texts. Received: {present[0]!r:.60}")
    usual = str if are_texts else list
    for row in chain(head, rows):
        if type(row) is usual:
            yield row
        elif is_missing(row := _plain(row)):
            yield usual()
        elif are_texts and isinstance(row, str | bytes):
            yield as_key(row)
        elif not are_texts and isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping):
            yield list(row)
        else:
            hint = " Name the field of records with column=." if isinstance(row, Mapping) else ""
            raise InputError(
                f"'{name}' must hold only strings, or only lists of tokens. Received: {row!r:.60}.{hint}"
            )


def _plain(value: Any) -> Any:
    """Arrays, tensors, sets and Arrow's values as Python's own."""
    if isinstance(value, Set):
        return sorted(value, key=str)  # a set's own order differs from run to run
    if callable(getattr(value, "numpy", None)):
        value = value.to_list() if hasattr(value, "row_splits") else value.numpy()
    for method in ("to_pylist", "as_py", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def _elements(data: Any, name: str) -> Iterator[Any]:
    if isinstance(data, str | bytes):
        return iter([data])
    if is_frame(data):
        titles = list(getattr(data, "column_names", data.columns))
        if len(titles) != 1:
            raise InputError(f"'{name}' is a table. Give one of its columns: {str(titles[:30])[1:-1]}.")
        data = data[titles[0]]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return iter(data[:, 0].tolist() if data.shape[1] == 1 and data.dtype.kind in "OSUT" else data)
    if isinstance(data, Mapping | os.PathLike) or not isinstance(data := _plain(data), Iterable):
        raise InputError(f"'{name}' must be texts or lists of tokens. Received: {data!r:.60}")
    return iter([data] if isinstance(data, str | bytes) else data)


def _are_records(rows: list[Any]) -> bool:
    """Whether rows are such as `(text, label)`: of one width, with sentences in one place but not in all."""
    if not all(isinstance(row, list | tuple) for row in rows) or len(set(map(len, rows))) > 1:
        return False
    spaces = [
        [cell.count(" ") if isinstance(cell, str) else 0 for cell in cells]
        for cells in zip(*rows, strict=True)
    ]
    return len(rows) > 1 and any(np.median(n) >= 2 for n in spaces) and not all(map(any, spaces))


def as_arrow(values: Any) -> "pa.Array":
    """A column or a list as one Arrow array, of strings if its values have no type in common."""
    import pyarrow as pa

    if not isinstance(values, pa.Array | pa.ChunkedArray):
        if isinstance(next(iter(values), None), Set):
            values = list(map(_plain, values))
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            try:
                values = pa.array([_spelled(value) for value in values])
            except (pa.ArrowException, UnicodeError) as error:
                raise InputError(
                    f"A column must hold only strings, or only lists of tokens: {error}"
                ) from None
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _spelled(value: Any) -> Any:
    if isinstance(value := _plain(value), list | tuple):
        return list(map(as_key, value))
    if isinstance(value, bool) or (isinstance(value, float) and value == value and not value.is_integer()):
        return str(value)
    return as_key(value) or None


def as_strings(values: Any, tokens: bool = False) -> "pa.Array":
    """A column as strings, or as lists of strings: 17.0 is "17", and NaN and "" are null.

    Args:
        tokens: Whether anything but strings and whole numbers is refused, as it is inside lists.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    from tfwv.io.arrays import null_where

    array, kinds = as_arrow(values), pa.types
    if kinds.is_dictionary(array.type):
        return as_strings(array.dictionary, tokens).take(array.indices)
    if hasattr(array, "value_lengths") and not tokens:
        ends = np.cumsum(array.value_lengths().fill_null(0).to_numpy(), dtype=np.int64)
        return pa.LargeListArray.from_arrays(np.insert(ends, 0, 0), as_strings(array.flatten(), tokens=True))
    if kinds.is_nested(array.type) or (
        tokens and (kinds.is_boolean(array.type) or kinds.is_temporal(array.type))
    ):
        raise InputError(f"Texts, tokens and keys must be strings or integers. Received: {array.type}")
    if kinds.is_floating(array.type):
        distinct = array.dictionary_encode()
        spell = as_key if tokens else _spelled
        keys = [spell(value) for value in distinct.dictionary.to_numpy(zero_copy_only=False)]
        return pa.array(keys, pa.large_string()).take(distinct.indices)
    try:
        array = array.cast(pa.large_string())
    except pa.ArrowException as error:
        raise InputError(f"Texts, tokens and keys must be UTF-8 strings or integers: {error}") from None
    return null_where(array, [""]) if pc.min(pc.binary_length(array)).as_py() == 0 else array
