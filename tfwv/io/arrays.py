"""Between Arrow and NumPy through buffers.

Arrow's own conversions import pandas wherever it is installed, which is slower than a small corpus.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A read-only view of numbers, or a copy of booleans. There must be no null."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Numbers or booleans as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def slices(text: bytes, ends: NDArray[Any]) -> pa.LargeStringArray:
    """The strings of UTF-8 `text` that end at `ends`, with nothing copied."""
    offsets = np.concatenate([[0], ends], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(text))


def string_array(strings: Iterable[str]) -> pa.LargeStringArray:
    encoded = list(map(str.encode, strings))
    return slices(b"".join(encoded), np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum())


def null_where(strings: pa.LargeStringArray, values: Iterable[str]) -> pa.LargeStringArray:
    """`strings` with null for each of `values`."""
    missing = pc.is_in(strings, string_array(values))
    return (
        pc.if_else(missing, pa.nulls(len(strings), strings.type), strings) if missing.true_count else strings
    )
