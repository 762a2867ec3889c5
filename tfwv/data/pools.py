"""Shuffling more than fits in memory, as a pure function of (seed, epoch).

The records on disk are cut into pieces, and the pieces dealt into pools like cards, so that each pool spans
the whole input. An epoch takes the pools in random order and shuffles a fresh sample of each. A pool always
fills the same number of batches, padded with rows of zeros, so an epoch's length is known.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tfwv.threads import thread_count

Tensors = dict[str, tf.Tensor]

PIECE = 4096  # records read from disk at a time
POOL = 512  # pieces shuffled together in memory


def pools_of(records: int) -> list[range]:
    """Where each pool's pieces start."""
    count = math.ceil(records / (PIECE * POOL))
    return [range(pool * PIECE, records, count * PIECE) for pool in range(count)]


def random_key(seed: int, purpose: int, epoch: tf.Tensor | int, index: tf.Tensor | int = 0) -> tf.Tensor:
    """The key of a stateless random op."""
    return tf.stack([tf.constant(seed * 8 + purpose, tf.int64), tf.cast(epoch, tf.int64) * 2**32 + index])


def pooled(
    epochs: tf.data.Dataset,
    sample: Callable[[tf.Tensor, tf.Tensor], Tensors],
    steps: Sequence[int],
    rows: int,
    seed: int,
) -> tf.data.Dataset:
    """The batches of each of `epochs`: `steps[pool]` of them from `sample(epoch, pool)`, for every pool."""

    def order(epoch: tf.Tensor) -> tf.data.Dataset:
        pools = tf.random.experimental.stateless_shuffle(np.arange(len(steps)), random_key(seed, 0, epoch))
        return tf.data.Dataset.from_tensor_slices((tf.fill([len(steps)], epoch), pools))

    def load(epoch: tf.Tensor, pool: tf.Tensor) -> Tensors:
        key = random_key(seed, 1, epoch, pool)
        return shuffled_batches(sample(epoch, pool), rows, key, tf.gather(steps, pool))

    return in_parallel(epochs.flat_map(order), load).unbatch()


def in_parallel(dataset: tf.data.Dataset, function: Callable) -> tf.data.Dataset:
    """`map` on every thread, ahead of the reader, and in order."""
    return dataset.map(function, num_parallel_calls=thread_count(), deterministic=True)


def shuffled_batches(sample: Tensors, rows: int, key: tf.Tensor, steps: tf.Tensor | None = None) -> Tensors:
    """The rows of `sample`, shuffled into `steps` batches, or as few as hold them: [steps, rows, ...]."""
    size = tf.shape(next(iter(sample.values())))[0]
    room = rows * (-(-size // rows) if steps is None else steps)
    order = tf.random.experimental.stateless_shuffle(tf.range(tf.maximum(room, size)), key)[:room]
    order = tf.reshape(tf.minimum(order, size), [-1, rows])
    return {
        name: tf.gather(tf.pad(values, [[0, 1]] + [[0, 0]] * (values.shape.rank - 1)), order)
        for name, values in sample.items()
    }


def rows_for(total: float, least: int, most: int, steps: int = 100) -> int:
    """The rows of a default batch: a power of two that cuts `total` rows into `steps` or more."""
    return min(most, 2 ** int(math.log2(max(least, total / steps))))


def sample_bound(chances: np.ndarray, counts: np.ndarray | int = 1) -> int:
    """How many items at most, bar a six-sigma draw, are kept when `counts` of them have each chance."""
    mean = (counts * chances).sum(dtype=np.float64)
    return math.ceil(mean + 6 * math.sqrt((counts * chances * (1 - chances)).sum(dtype=np.float64)))
