"""From a log with one event a row, in any order and of any size, to sessions."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.errors import InputError
from tfwv.io.arrays import to_arrow, to_numpy
from tfwv.io.columns import Column, column_list
from tfwv.io.paths import StrPath
from tfwv.io.scratch import scratch_folder, writing_in
from tfwv.io.timeline import Timeline
from tfwv.io.times import Duration, Moment, read_numbers
from tfwv.io.values import as_strings
from tfwv.threads import thread_count

_BATCH = 1 << 20
_MEMORY = "1GB"  # for sorting; the rest spills to disk


class SessionBatch(NamedTuple):
    """The events `words[ids]`, session by session. The last session may run on into the next batch.

    Attributes:
        starts: Whether each event begins a session.
        weights: Each event's weight, if the log has any.
        later: Whether each event is at or after the log's `split_at`, if it has one.
    """

    words: pa.LargeStringArray
    ids: NDArray[Any]
    starts: NDArray[np.bool_]
    weights: NDArray[np.float32] | None
    later: NDArray[np.bool_] | None


@dataclass(frozen=True)
class Log:
    """What the columns of a log mean.

    Args:
        item: The column of items.
        group_by: The column, or columns, that the events of one session share.
        order_by: A column of numbers or dates. Ties, or all events without it, keep the order of the files.
        gap: A longer pause begins a new session: `"30m"`, a `timedelta`, or a number in `order_by`'s unit.
        weight: A column of numbers, such as quantities.
        split_at: The time at which training ends and evaluation begins.
    """

    item: Column
    group_by: Column | Sequence[Column]
    order_by: Column | None = None
    gap: Duration | None = None
    weight: Column | None = None
    split_at: Moment | None = None

    def __post_init__(self) -> None:
        if self.item is None or not self._groups:
            raise InputError("A log needs --column for its items and --group-by for its sessions.")
        if self.item in self._groups:
            raise InputError(f"--column and --group-by must differ. Received: {self.item!r} for both")
        self._timeline()

    @property
    def columns(self) -> list[Column]:
        """The columns that `sessions` takes, in order."""
        return [self.item, *self._groups, *(c for c in (self.order_by, self.weight) if c is not None)]

    @property
    def _groups(self) -> list[Column]:
        return column_list(self.group_by)

    def _timeline(self) -> Timeline | None:
        if self.order_by is not None:
            return Timeline(str(self.order_by), self.gap, self.split_at)
        if self.gap is not None or self.split_at is not None:
            raise InputError("--gap and --split-at need --order-by, the column of times.")
        return None

    def sessions(
        self, batches: Iterable[pa.RecordBatch], work_dir: StrPath | None = None, *, later: bool = False
    ) -> Iterator[SessionBatch]:
        """Sorts the rows of `batches` into sessions, and warns of those that it skips.

        Events from `split_at` on are left out, unless `later`.
        """
        import duckdb

        timeline, folder = self._timeline(), scratch_folder(work_dir)
        with ExitStack() as stack:
            with writing_in(folder):
                folder.mkdir(parents=True, exist_ok=True)
                spill = stack.enter_context(tempfile.TemporaryDirectory(prefix="tfwv-", dir=folder))
            limits: Any = {
                "memory_limit": _MEMORY,
                "temp_directory": spill,
                "threads": min(thread_count(), 8),
            }
            database = stack.enter_context(duckdb.connect(config=limits))
            try:
                database.sql("SET enable_progress_bar = false")
                self._load(batches, database, timeline)
                yield from self._sorted(database, timeline, later)
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                raise InputError(
                    f"Cannot sort the log in '{folder}'. Choose another --work-dir. {error}"
                ) from error

    def _load(self, batches: Iterable[pa.RecordBatch], database: Any, timeline: Timeline | None) -> None:
        """Fills the table `events` with the rows that are complete."""
        rows, kept, lacking = 0, 0, np.zeros(len(self.columns), int)
        for batch in batches:
            cells = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch.columns]
            fields = {
                f"key{place}": self._keys(cells[place], place) for place in range(1 + len(self._groups))
            }
            present = [
                to_numpy(pc.and_kleene(k.is_valid(), pc.invert(pc.utf8_is_space(k)))) for k in fields.values()
            ]
            if timeline:
                times, timed = timeline.add(cells[len(present)])
                fields, present = fields | times, [*present, timed]
            if self.weight is not None:
                weights = read_numbers(cells[-1], str(self.weight)).clip(max=1e30).astype(np.float32)
                fields["weight"], present = to_arrow(weights), [*present, weights > 0]
            fields["place"] = to_arrow(np.arange(rows, rows + len(batch)))
            rows, complete = rows + len(batch), np.logical_and.reduce(present)
            lacking += len(batch) - np.count_nonzero(present, axis=1)
            if complete.any():
                events = database.from_arrow(pa.table(fields).filter(to_arrow(complete)))
                (events.insert_into if kept else events.create)("events")
                kept += int(complete.sum())
        wanted = ["value"] * (len(lacking) - 1) + ["value" if self.weight is None else "weight above 0"]
        causes = "".join(
            f"; {count:,} with no {what} in column {column!r}"
            for count, what, column in zip(lacking, wanted, self.columns, strict=True)
            if count
        )
        if not kept:
            raise InputError(f"The log has no event: it has {rows:,} rows{causes}.")
        if kept < rows:
            warnings.warn(f"Skipped {rows - kept:,} of {rows:,} rows{causes}.", stacklevel=2)

    def _keys(self, cells: pa.Array, place: int) -> pa.Array:
        if pa.types.is_nested(cells.type):
            raise InputError(
                f"Column {self.columns[place]!r} of a log must hold one id a row. If a row is a whole "
                f"session, leave out --group-by. Received: {cells.type}"
            )
        return as_strings(cells)

    def _sorted(self, database: Any, timeline: Timeline | None, later: bool) -> Iterator[SessionBatch]:
        groups = [f"key{place + 1}" for place in range(len(self._groups))]
        fields, order, where = ["key0", *groups, *["weight"] * (self.weight is not None)], groups, "true"
        if timeline:
            time = timeline.settle(database, ", ".join(groups))
            fields, order = [*fields, f"{time} AS time"], [*groups, "time", "residue"]
            if timeline.split_at is not None and not later:
                where = f"time < {timeline.split_at!r}"
        query = f"SELECT {', '.join(fields)} FROM events WHERE {where} ORDER BY {', '.join(order)}, place"
        last = None
        for batch in database.sql(query).to_arrow_reader(_BATCH):
            # Each event is compared with the one before it, which for the first is in the last batch.
            pairs = pa.concat_batches([batch.slice(0, 1) if last is None else last, batch])
            starts = np.zeros(len(batch), bool)
            starts[0] = last is None
            for group in groups:
                starts |= to_numpy(pc.not_equal(pairs[group][1:], pairs[group][:-1]))
            if timeline and timeline.gap is not None:
                starts |= np.diff(to_numpy(pairs["time"])) > timeline.gap
            items, last = batch["key0"].dictionary_encode(), batch.slice(len(batch) - 1)
            yield SessionBatch(
                items.dictionary.cast(pa.large_string()),
                to_numpy(items.indices),
                starts,
                None if self.weight is None else to_numpy(batch["weight"]),
                to_numpy(batch["time"]) >= timeline.split_at
                if timeline and self.split_at is not None
                else None,
            )
        if last is None:
            raise InputError(f"The log has no event before --split-at {self.split_at}.")
