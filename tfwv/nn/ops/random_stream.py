"""Random numbers that compile under XLA and do not depend on how a batch is split among replicas."""

import random
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.noise import RANDOM_LIMIT
from tfwv.nn.ops.tensors import shape_of


def own_share(batch: tf.Tensor) -> tf.Tensor:
    """This replica's rows of a batch that all replicas hold, and whose size their number divides."""
    context = tf.distribute.get_replica_context()
    if context is None or context.num_replicas_in_sync == 1:
        return batch
    shares = tf.reshape(batch, [context.num_replicas_in_sync, -1, *shape_of(batch)[1:]])
    return tf.gather(shares, context.replica_id_in_sync_group)


class RandomStream(keras.layers.Layer):
    """Stateless draws from (seed, purpose, training step). The step is a weight, so it is saved.

    Args:
        purpose: Keeps apart the streams of layers that were given the same seed.
    """

    def __init__(self, seed: int | None, purpose: int) -> None:
        super().__init__(name="random_stream")
        seed = random.randrange(RANDOM_LIMIT) if seed is None else seed
        self.seed = check_whole("seed", seed, least=0)
        self.purpose = purpose
        self.step = self.add_weight((), "zeros", "int64", trainable=False, name="step")
        self.built = True

    def integers(self, shape: Sequence[Any], advance: bool = True) -> tf.Tensor:
        """Integers below `RANDOM_LIMIT`. Without `advance` they are the same every time."""
        step = tf.constant(-1)
        if advance:
            step = tf.cast(self.step.value % RANDOM_LIMIT, tf.int32)
            self.step.value.assign_add(1)
        context = tf.distribute.get_replica_context()
        rows = shape[0] * (context.num_replicas_in_sync if context else 1)
        key = [self.seed ^ (self.purpose << 24), step]
        drawn = tf.random.stateless_uniform([rows, *shape[1:]], key, None, None, tf.uint32, alg="philox")
        return tf.reshape(own_share(tf.cast(drawn % RANDOM_LIMIT, tf.int32)), shape)

    def uniform(self, shape: Sequence[Any], advance: bool = True) -> tf.Tensor:
        """Floats in [0, 1)."""
        return tf.cast(self.integers(shape, advance) // 2**8, tf.float32) / 2**23
