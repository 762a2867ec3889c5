"""An open table of any format, and the checks and conversions that all formats share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tfwv.errors import InputError
from tfwv.io.columns import Column, find_columns
from tfwv.io.list_cells import holds_lists, parse_lists
from tfwv.io.values import as_arrow, as_strings

BATCH_BYTES = 1 << 22

Columns = Sequence[Column] | None


@dataclass(frozen=True)
class Table:
    """A table that can be read once.

    Attributes:
        titles: The names of its columns, or their numbers.
        read: Yields the columns at the given places, a batch of rows at a time.
        sample: The first rows of a delimited file.
    """

    name: str
    titles: Sequence[Any]
    read: Callable[[list[int]], Iterator[list[Any]]]
    sample: Sequence[list[str]] = ()
    is_file: bool = True

    def batches(self, columns: Columns, raw: bool = False) -> Iterator[pa.RecordBatch]:
        """As `read_table`."""
        places = find_columns(columns, self.titles, self.name)
        are_lists: dict[int, bool] = {}  # decided by a column's first cells
        for batch in self.read(places):
            for i, values in enumerate(batch):
                try:
                    batch[i] = array = as_arrow(values)
                    if not raw or array.type in (pa.string(), pa.large_string()):
                        batch[i] = array = as_strings(array)
                except InputError as error:
                    raise InputError(f"'{self.name}', column {self.titles[places[i]]!r}: {error}") from None
                if not raw and array.type == pa.large_string() and array.null_count < len(array):
                    if i not in are_lists:
                        are_lists[i] = holds_lists(array.drop_null()[:200].to_pylist())
                    if are_lists[i]:
                        batch[i] = as_strings(parse_lists(array, self.name))
            if batch and len(batch[0]):
                yield pa.RecordBatch.from_arrays(batch, [str(self.titles[place]) for place in places])
