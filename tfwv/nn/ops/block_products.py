"""Batched matrix products, in the forms that XLA has a quick CPU kernel for.

A product whose left side is transposed, as in one of the two gradients of any product, gets a slow kernel on
one thread. Transposing first does not help, as XLA folds that back in. A product with the identity does.
"""

from collections.abc import Callable

import tensorflow as tf

from tfwv import devices
from tfwv.nn.ops.tensors import shape_of
from tfwv.private import with_custom_gradient

_WIDEST = 64  # beyond this the identity costs more than it saves


def _transposed(matrices: tf.Tensor) -> tf.Tensor:
    blocks, _, width = shape_of(matrices)
    if not isinstance(width, int) or width > _WIDEST or devices.kind() != "CPU":
        return tf.linalg.matrix_transpose(matrices)
    return tf.matmul(tf.eye(width, batch_shape=[blocks], dtype=matrices.dtype), matrices, transpose_b=True)


def scores(rows: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
    """The products [blocks, n, centers] of `rows` [blocks, n, dim] and `hidden` [blocks, centers, dim]."""

    def products(rows: tf.Tensor, hidden: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return tf.matmul(rows, hidden, transpose_b=True), lambda up: (up @ hidden, _transposed(up) @ rows)

    return with_custom_gradient(products, rows, hidden)


def weighted_sums(weights: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Sums [blocks, centers, dim] of `rows` [blocks, n, dim] by fixed `weights` [blocks, n, centers]."""

    def sums(rows: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return _transposed(weights) @ rows, lambda up: weights @ up

    weights = tf.stop_gradient(weights)
    return with_custom_gradient(sums, rows)
