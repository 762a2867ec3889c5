"""Shuffled, statically shaped batches from data on disk, as a pure function of (seed, epoch, step)."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import tensorflow as tf

from tfwv.text import Vocabulary

Arrays = dict[str, np.ndarray]

PIECE = 4096  # records read from disk at a time
POOL = 512  # pieces shuffled together in memory


class Feed(ABC):
    """What a training dataset is made from.

    The records on disk are cut into pieces, and the pieces dealt into pools like cards, so that each pool
    spans the whole input. An epoch takes the pools in random order and shuffles a fresh sample of each. A
    pool always fills the same number of batches, padded with rows of zeros, so an epoch's length is known
    and training can start at any step.
    """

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
    def sample(self, pool: int, random: np.random.Generator) -> Arrays:
        """A random sample of the pool's rows, in any order."""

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

    def stacks(self, epoch: int, height: int, first_step: int = 0) -> Iterator[Arrays]:
        """An epoch's batches from `first_step` on, stacked up to `height` at a time."""
        for pool in np.random.default_rng([self.seed, epoch]).permutation(len(self.pools)):
            steps = self._pool_steps[pool]
            if first_step < steps:
                batches = self._batches(epoch, pool)
                for step in range(max(first_step, 0), steps, height):
                    yield {name: array[step : step + height] for name, array in batches.items()}
            first_step -= steps

    def _batches(self, epoch: int, pool: int) -> Arrays:
        random = np.random.default_rng([self.seed, epoch, pool, 1])
        room = self._pool_steps[pool] * self.rows
        while True:  # drawing again is the one way to fit that drops nothing
            sample = self.sample(pool, random)
            size = len(next(iter(sample.values())))
            if size <= room:
                break
        order = random.permutation(room)
        batches = {}
        for name, array in sample.items():
            padded = np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])
            batches[name] = padded.take(order, axis=0, mode="clip").reshape(-1, self.rows, *array.shape[1:])
        return batches

    def stacked_dataset(self, epochs: Iterable[int], height: int, first_step: int = 0) -> tf.data.Dataset:
        """Stacks of batches. Each iterator takes all that is left of `epochs`."""

        def generate() -> Iterator[Arrays]:
            for index, epoch in enumerate(epochs):
                yield from self.stacks(epoch, height, 0 if index else first_step)

        return self._generated(generate)

    def dataset(self) -> tf.data.Dataset:
        """One epoch of batches: the next one each time it is iterated."""
        epochs = itertools.count()
        dataset = self._generated(lambda: self.stacks(next(epochs), 64)).unbatch()
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(self.steps))
        dataset.feed = self
        dataset.vocabulary = self.vocabulary
        return dataset

    def _generated(self, generate: object) -> tf.data.Dataset:
        stacked = {name: tf.TensorSpec([None, *s.shape], s.dtype) for name, s in self.element_spec.items()}
        return tf.data.Dataset.from_generator(generate, output_signature=stacked)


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
