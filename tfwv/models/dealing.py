"""Dealing out the centers of several blocks like cards, so that those which share noise words are unrelated.

Neighbors have nearly the same context. If they shared noise words, each such word would get one large push
from one topic, where it should get many small ones from all.
"""

import tensorflow as tf

from tfwv.nn.ops.tensors import padded, shape_of

HANDS = 8  # blocks that are dealt among each other


def dealt(values: tf.Tensor) -> tf.Tensor:
    """`values` [blocks, centers, ...] in their new places, padded to whole rounds of `HANDS` blocks.

    >>> dealt(tf.reshape(tf.range(16), [8, 2])).numpy()[:3].tolist()
    [[0, 8], [1, 9], [2, 10]]
    """
    _, centers, *inner = shape_of(values)
    rounds = tf.reshape(padded(values, HANDS), [-1, centers, HANDS, *inner])
    return tf.reshape(tf.transpose(rounds, [0, 2, 1, *range(3, rounds.shape.rank)]), [-1, centers, *inner])


def whole_rounds(dataset: tf.data.Dataset, replicas: int) -> tf.data.Dataset:
    """Pads batches so that no round is split between replicas, which then learn what one device would."""
    whole = dataset.map(lambda batch: {name: padded(part, HANDS * replicas) for name, part in batch.items()})
    whole.source = getattr(dataset, "source", None)  # padding leaves nothing out
    return whole
