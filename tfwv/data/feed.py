"""Shuffled, statically shaped batches from data on disk, as a pure function of (seed, epoch, step)."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from tfwv.text import Vocabulary

Arrays = dict[str, np.ndarray]

PIECE = 4096  # records read from disk at a time
POOL = 512  # pieces shuffled together in memory

#: tf.data would rewrite the source of each function that it maps, which takes most of a second in all.
without_autograph = tf.autograph.experimental.do_not_convert


class Feed(ABC):
    """What a training dataset is made from.

    The records on disk are cut into pieces, and the pieces dealt into pools like cards, so that each pool
    spans the whole input. An epoch takes the pools in random order and shuffles a fresh sample of each. A
    pool always fills the same number of batches, padded with rows of zeros, so an epoch's length is known
    and training can start at any step.
    """

    USUAL_ROWS: ClassVar[int]  # in a default batch of a large input
    seed: int

    @property
    @abstractmethod
    def vocabulary(self) -> Vocabulary: ...

    @property
    @abstractmethod
    def records(self) -> int:
        """How many records are on disk."""

    @property
    @abstractmethod
    def rows(self) -> int:
        """How many rows a batch has."""

    @property
    @abstractmethod
    def element_spec(self) -> dict[str, tf.TensorSpec]: ...

    @abstractmethod
    def capacity(self, pool: int) -> int:
        """A number of rows that a sample of the pool all but never exceeds."""

    @abstractmethod
    def sample(self, pool: int, draw: int) -> Arrays:
        """The pool's random sample of this number, with its rows in any order."""

    @cached_property
    def pools(self) -> list[range]:
        """Where each pool's pieces start."""
        count = math.ceil(self.records / (PIECE * POOL))
        return [range(pool * PIECE, self.records, count * PIECE) for pool in range(count)]

    @cached_property
    def _pool_steps(self) -> list[int]:
        return [math.ceil(self.capacity(pool) / self.rows) for pool in range(len(self.pools))]

    @property
    def steps(self) -> int:
        """The length of every epoch."""
        return sum(self._pool_steps)

    def _batches(self, epoch: int, pool: int) -> Arrays:
        room = self._pool_steps[pool] * self.rows
        for draw in itertools.count(epoch, 1_000_003):  # to fit by drawing again drops nothing
            sample = self.sample(pool, draw)
            if len(next(iter(sample.values()))) <= room:
                break
        order = np.random.default_rng([self.seed, epoch, pool, 1]).permutation(room)
        batches = {}
        for name, array in sample.items():
            padded = np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])
            batches[name] = padded.take(order, axis=0, mode="clip").reshape(-1, self.rows, *array.shape[1:])
        return batches

    @without_autograph
    def stacks(self, start: Any, stop: Any, height: int) -> tf.data.Dataset:
        """The batches from step `start` up to step `stop` of the endless run of epochs, `height` at a time.

        A stack is lower at the end of a pool. This avoids `from_generator`, which retunes the process's
        allocator in a way that slows training.
        """
        start, stop = tf.cast(start, tf.int64), tf.cast(stop, tf.int64)

        def plan(epoch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            pools = np.random.default_rng([self.seed, epoch]).permutation(len(self.pools))
            steps = np.take(self._pool_steps, pools)
            return pools, epoch * self.steps + np.cumsum(steps) - steps, steps

        def pools(epoch: tf.Tensor) -> tf.data.Dataset:
            columns = [tf.ensure_shape(c, [None]) for c in tf.numpy_function(plan, [epoch], [tf.int64] * 3)]
            planned = tf.data.Dataset.from_tensor_slices(tuple(columns))
            return planned.filter(lambda _, first, steps: (first + steps > start) & (first < stop))

        def load(pool: tf.Tensor, first: tf.Tensor, _: tf.Tensor) -> dict[str, tf.Tensor]:
            specs = self.element_spec
            arrays = tf.numpy_function(
                lambda *at: [*map(self._batches(*at).get, specs)],
                [first // self.steps, pool],
                [spec.dtype for spec in specs.values()],
            )
            return {
                name: tf.ensure_shape(array, [None, *spec.shape])[tf.maximum(start - first, 0) : stop - first]
                for (name, spec), array in zip(specs.items(), arrays, strict=True)
            }

        def cut(batches: dict[str, tf.Tensor]) -> tf.data.Dataset:
            firsts = tf.data.Dataset.range(0, tf.shape(next(iter(batches.values())), tf.int64)[0], height)
            return firsts.map(lambda i: {name: array[i : i + height] for name, array in batches.items()})

        epochs = tf.data.Dataset.range(start // self.steps, -(-stop // self.steps))
        return untuned(epochs.flat_map(pools).map(load).prefetch(1).flat_map(cut))

    @without_autograph
    def dataset(self) -> tf.data.Dataset:
        """One epoch of batches: the next one each time it is iterated."""
        starts = itertools.count(0, self.steps)

        def next_epoch(_: tf.Tensor) -> tf.data.Dataset:
            start = tf.ensure_shape(tf.numpy_function(lambda: np.int64(next(starts)), [], tf.int64), [])
            return self.stacks(start, start + self.steps, 64)

        dataset = tf.data.Dataset.range(1).flat_map(next_epoch).unbatch()
        dataset = untuned(dataset.apply(tf.data.experimental.assert_cardinality(self.steps)))
        dataset.feed = self
        dataset.vocabulary = self.vocabulary
        return dataset


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off autotuning, which has nothing to tune here and can delay an iterator's end by a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def rows_for(total: float, least: int, most: int) -> int:
    """The rows of a default batch: a power of two that leaves an epoch of `total` rows 100 steps or more."""
    return min(most, 2 ** int(math.log2(max(least, total / 100))))


def sample_bound(chances: np.ndarray) -> int:
    """How many items at most, bar a six-sigma draw, are kept when each has its own chance."""
    mean = chances.sum(dtype=np.float64)
    return math.ceil(mean + 6 * math.sqrt((chances * (1 - chances)).sum(dtype=np.float64)))


def origins(dataset: tf.data.Dataset) -> Iterator[tf.data.Dataset]:
    """The datasets of ours that `dataset` is, or was made from by `batch`, `take` and the like."""
    if hasattr(dataset, "vocabulary"):
        yield dataset
    else:
        for parent in dataset._inputs():
            yield from origins(parent)
