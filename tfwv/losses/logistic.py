"""The logistic loss, which negative sampling, NCE and hierarchical softmax all come down to."""

from collections.abc import Callable

import tensorflow as tf


def logistic_loss(logits: tf.Tensor, ones: tf.Tensor | float, zeros: tf.Tensor | float) -> tf.Tensor:
    """-ones * log σ(logits) - zeros * log σ(-logits): each logit is labeled 1 and 0 that many times.

    The weights broadcast to the shape of `logits`, and get no gradient.
    """

    @tf.custom_gradient
    def loss(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        shared = (ones + zeros) * _log1p_exp(-tf.abs(x))
        # Ending in `where` keeps XLA from handing all this to its slower kernel for the sum that follows.
        value = tf.where(x > 0, shared + zeros * x, shared - ones * x)
        return value, lambda upstream: upstream * ((ones + zeros) * tf.sigmoid(x) - ones)

    ones, zeros = (tf.stop_gradient(tf.cast(weight, logits.dtype)) for weight in (ones, zeros))
    return loss(logits)


def _log1p_exp(x: tf.Tensor) -> tf.Tensor:
    """log(1 + exp(x)) for x ≤ 0, within 1e-9, by the series of 2 atanh(z): far quicker than XLA's log."""
    e = tf.exp(x)
    z = e / (2 + e)
    return z * tf.math.polyval([tf.constant(2 / n, z.dtype) for n in range(15, 0, -2)], z * z)
