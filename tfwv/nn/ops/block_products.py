"""Batched matrix products, in the forms that XLA has a quick CPU kernel for.

A product whose left side is transposed, as in one of the two gradients of any product, gets a slow kernel on
one thread. So the transpose is made first, in a way that XLA cannot fold back into the product.
"""

from collections.abc import Callable

import tensorflow as tf

from tfwv import devices
from tfwv.nn.ops.tensors import materialized
from tfwv.private import with_custom_gradient


def _transposed(matrices: tf.Tensor) -> tf.Tensor:
    if devices.kind() != "CPU":
        return tf.linalg.matrix_transpose(matrices)
    return materialized(tf.linalg.matrix_transpose(materialized(matrices)))


def scores(rows: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
    """The products [blocks, n, centers] of `rows` [blocks, n, dim] and `hidden` [blocks, centers, dim]."""

    def products(rows: tf.Tensor, hidden: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return tf.matmul(rows, hidden, transpose_b=True), lambda up: (up @ hidden, _transposed(up) @ rows)

    return with_custom_gradient(products, rows, hidden)


def own_scores(rows: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
    """The products [blocks, centers, n] of each of `hidden` with its own `rows` [blocks, centers, n, dim].

    Written as a product and a sum, each gradient would store a copy of `hidden` for every row.
    """

    def products(rows: tf.Tensor, hidden: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def gradient(up: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            up = materialized(up)
            return up[..., None] * hidden[:, :, None], tf.squeeze(up[:, :, None] @ rows, 2)

        return tf.linalg.matvec(rows, hidden), gradient

    return with_custom_gradient(products, rows, hidden)


def weighted_sums(weights: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Sums [blocks, centers, dim] of `rows` [blocks, n, dim] by fixed `weights` [blocks, n, centers]."""

    def sums(rows: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return _transposed(weights) @ rows, lambda up: weights @ up

    weights = tf.stop_gradient(weights)
    return with_custom_gradient(sums, rows)
