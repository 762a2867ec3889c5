"""The lanes' copies of one weight, and merging them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tfwv.models.merging import Merge, merged_growth

CHUNK = 256  # rows merged at a time, which stay in a core's cache


@dataclass
class CopiedWeight:
    """A weight and its accumulators, in each lane and then as they were at the last merge.

    Attributes:
        merge, spread: `merge_rows` and `spread_rows`, compiled.
    """

    values: list[tf.Variable]
    sums: list[tf.Variable]
    merge: Callable
    spread: Callable

    def part(self, busy: int) -> None:
        """Copies the first lane to the rest. The `busy` rows are those with the largest accumulators."""
        self.spread(self.values, self.sums)
        sums = self.sums[0].numpy().ravel()
        width = min(CHUNK, len(sums))
        busy = min(math.ceil(busy / width) * width, len(sums))
        is_quiet = np.ones(len(sums), bool)
        is_quiet[np.argpartition(-sums, busy - 1)[:busy]] = False
        order = np.pad(np.argsort(is_quiet, kind="stable"), (0, -len(sums) % width), "edge")
        self._chunks, self._busy = tf.constant(order.reshape(-1, width), tf.int32), math.ceil(busy / width)

    def merge_busy(self) -> None:
        self.merge(self.values, self.sums, self._chunks, tf.constant(self._busy), tf.constant(True))

    def merge_all(self) -> None:
        """Into the first lane alone, since `part` comes before the others are used again."""
        self.merge(self.values, self.sums, self._chunks, tf.constant(len(self._chunks)), tf.constant(False))


def spread_rows(*tables: list[tf.Variable]) -> None:
    """Compiled, it writes in place. Otherwise the copies would share memory, and each allocate again."""
    for own, *others in tables:
        for copy in others:
            copy.assign(own)


def merge_rows(
    values: list[tf.Variable], sums: list[tf.Variable], chunks: tf.Tensor, count: tf.Tensor, to_all: tf.Tensor
) -> None:
    """Merges the rows in the first `count` of `chunks`, into the first copy or `to_all`."""

    def merge_chunk(index: tf.Tensor) -> list[tf.Tensor]:
        rows = tf.gather(chunks, index)
        *lanes, before = (_read(copy, rows) for copy in values)
        merge, moves = Merge(before), [lane - before for lane in lanes]
        _write(values, rows, to_all, merge.result(tf.add_n(moves), tf.add_n(list(map(merge.squares, moves)))))
        *lanes, before = (_read(copy, rows) for copy in sums)
        _write(
            sums,
            rows,
            to_all,
            before + merged_growth(tf.add_n([lane - before for lane in lanes]), len(lanes)),
        )
        return [index + 1]

    tf.while_loop(lambda index: index < count, merge_chunk, [0])


def _read(variable: tf.Variable, rows: tf.Tensor) -> tf.Tensor:
    return tf.gather(variable, rows) if variable.shape.rank else variable.read_value()


def _write(copies: list[tf.Variable], rows: tf.Tensor, to_all: tf.Tensor, values: tf.Tensor) -> None:
    for lane, copy in enumerate(copies):
        if copy.shape.rank:  # an index out of range is skipped, so one program serves both kinds of merge
            places = tf.where(to_all, rows, copy.shape[0]) if lane else rows
            copy.scatter_nd_update(places[:, None], values)
        else:
            copy.assign(values)
