"""The logistic loss, which negative sampling, NCE and hierarchical softmax all come down to."""

from collections.abc import Callable

import tensorflow as tf

from tfwv.private import with_custom_gradient


def logistic_loss(logits: tf.Tensor, ones: tf.Tensor | float, zeros: tf.Tensor | float) -> tf.Tensor:
    """-ones * log σ(logits) - zeros * log σ(-logits): each logit is labeled 1 and 0 that many times.

    The weights broadcast to the shape of `logits`, and get no gradient.

    >>> round(float(logistic_loss(tf.constant(0.0), ones=1, zeros=0)), 3)  # log 2
    0.693
    """

    def loss(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        # With z = 1 / (1 + 2 exp|x|), log(1 + exp(-|x|)) = 2 atanh(z), and σ(|x|) = (1 - z) / (1 + z).
        # So value and gradient share one exp, and a short series replaces XLA's slow log.
        small = tf.exp(-tf.abs(x))
        z = small / (2 + small)
        series = [tf.constant(2 / n, x.dtype) for n in range(21 if x.dtype == tf.float64 else 11, 0, -2)]
        shared = (ones + zeros) * z * tf.math.polyval(series, z * z)
        # Ending in `where` keeps XLA from handing all this to its slower kernel for the sum that follows.
        value = tf.where(x > 0, shared + zeros * x, shared - ones * x)
        sigmoid = tf.where(x > 0, 1 - z, 2 * z) / (1 + z)
        return value, lambda upstream: upstream * ((ones + zeros) * sigmoid - ones)

    ones, zeros = (tf.stop_gradient(tf.cast(weight, logits.dtype)) for weight in (ones, zeros))
    return with_custom_gradient(loss, logits)
