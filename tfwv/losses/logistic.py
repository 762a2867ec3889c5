"""The logistic loss, which negative sampling, NCE and hierarchical softmax all come down to."""

from collections.abc import Callable

import tensorflow as tf


def logistic_loss(logits: tf.Tensor, ones: tf.Tensor | float, zeros: tf.Tensor | float) -> tf.Tensor:
    """The loss of each logit when it is labeled 1 `ones` times and 0 `zeros` times."""
    return (ones + zeros) * softplus(logits) - ones * logits


@tf.custom_gradient
def softplus(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """log(1 + exp(x)), at a fraction of the cost of `tf.nn.softplus` under XLA, with the same gradient."""
    value = tf.nn.relu(x) + tf.math.log(1 + tf.exp(-tf.abs(x)))
    return value, lambda upstream: upstream * tf.sigmoid(x)
