"""Sums by integer key, for more keys than fit in memory: sorted runs on disk, merged a range at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfwv.io.paths import StrPath
from tfwv.io.scratch import ScratchArray
from tfwv.threads import threaded_map

Sums = tuple[NDArray[np.int64], NDArray[np.float64]]

_BYTES_TO_MERGE_A_KEY = 64


def run_starts(keys: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values starts."""
    changes = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    return np.flatnonzero(changes)


def sum_by_key(keys: NDArray[np.int64], values: NDArray[np.float64]) -> Sums:
    """The distinct `keys` in rising order, and the sum of `values` for each."""
    if not len(keys):
        return keys, values
    lowest, bits = keys.min(), len(keys).bit_length()
    if int(keys.max() - lowest).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        keys = keys.take(order)
    else:  # sorting keys with their positions in the low bits is several times quicker than argsort
        packed = (keys - lowest) << bits | np.arange(len(keys))
        packed.sort()
        keys, order = (packed >> bits) + lowest, packed & ((1 << bits) - 1)
    starts = run_starts(keys)
    return keys.take(starts), np.add.reduceat(values.take(order), starts)


class KeySums:
    """All runs share two files, so the number of open files does not grow with the data."""

    def __init__(self, memory: int, work_dir: StrPath | None) -> None:
        self._keys = ScratchArray(np.int64, work_dir)
        self._values = ScratchArray(np.float64, work_dir)
        self._runs: list[tuple[int, int]] = []
        self._last = np.iinfo(np.int64).max
        self._capacity = min(memory // (4 * _BYTES_TO_MERGE_A_KEY), 1 << 18)
        self._threads = memory // (_BYTES_TO_MERGE_A_KEY * max(self._capacity, 1)) - 1

    def add(self, keys: NDArray[np.int64], values: NDArray[Any]) -> None:
        """Adds distinct keys in rising order: a new run, or more of the last one if they follow on."""
        if len(keys):
            start, stop = self._keys.append(keys)
            self._values.append(values)
            self._runs.append((self._runs.pop()[0] if keys[0] > self._last else start, stop))
            self._last = int(keys[-1])

    def totals(self) -> Iterator[Sums]:
        """Yields every key once, in rising order, with its sum."""
        return threaded_map(self._merge, self._ranges(), max(self._threads, 1))

    def _ranges(self) -> Iterator[list[tuple[int, int]]]:
        """Yields, for one range of keys after another, its span in each run."""
        runs = self._runs
        while runs:
            step = max(self._capacity // len(runs), 256)
            heads = [self._keys.read(start, min(start + step, stop)) for start, stop in runs]
            # Up to the lowest last key, no run has more to give than its head.
            unfinished = (h[-1] for h, (start, stop) in zip(heads, runs, strict=True) if start + step < stop)
            bound = min(unfinished, default=np.iinfo(np.int64).max)
            spans = [
                (start, start + int(head.searchsorted(bound, "right")))
                for head, (start, _) in zip(heads, runs, strict=True)
            ]
            yield spans
            runs = [(cut, stop) for (_, cut), (_, stop) in zip(spans, runs, strict=True) if cut < stop]

    def _merge(self, spans: list[tuple[int, int]]) -> Sums:
        keys = np.concatenate([self._keys.read(*span) for span in spans])
        values = np.concatenate([self._values.read(*span) for span in spans])
        return sum_by_key(keys, values)
