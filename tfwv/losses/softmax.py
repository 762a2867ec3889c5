"""The full softmax."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tfwv.private import with_custom_gradient

MAX_LOGITS = 2**22  # held at once; small enough to stay in a CPU's cache


def softmax_loss(target_logits: tf.Tensor, log_normalizers: tf.Tensor) -> tf.Tensor:
    """-log p(target), given the log of the sum of exp(logit) over all words.

    >>> float(softmax_loss(tf.constant(1.0), tf.constant(3.0)))
    2.0
    """
    return log_normalizers - target_logits


def chunked(hidden: tf.Tensor, words: int) -> tf.Tensor:
    """`hidden` [n, dim], padded and cut into [chunks, rows, dim] so that a chunk's logits fit in memory."""
    rows = min(hidden.shape[0] or 256, max(128, MAX_LOGITS // words // 32 * 32))
    padded = tf.pad(hidden, [[0, -tf.shape(hidden)[0] % rows], [0, 0]])
    return tf.reshape(padded, [-1, rows, hidden.shape[1]])


def log_normalizer(hidden: tf.Tensor, table: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
    """log Σ exp(table · hidden + bias) for each of `hidden` [n, dim], in memory that does not grow with n.

    The rows are taken a chunk at a time, and the backward pass computes their logits again. `table` is
    [words, dim], and `bias` [words].

    >>> round(float(tf.exp(log_normalizer(tf.zeros((1, 8)), tf.ones((100, 8))))[0]))
    100
    """
    dtype = tf.float64 if table.dtype == tf.float64 else tf.float32
    bias = tf.zeros(table.shape[:1], dtype) if bias is None else bias

    def normalize(chunks: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def logits(part: tf.Tensor) -> tf.Tensor:
            return tf.cast(tf.matmul(table, part, transpose_b=True), dtype) + bias[:, None]

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            def add(i: tf.Tensor, by_chunk: tf.Tensor, by_table: tf.Tensor, by_bias: tf.Tensor) -> tuple:
                slopes = upstream[i] * tf.exp(logits(chunks[i]) - totals[i])
                low = tf.cast(slopes, table.dtype)
                by_part = tf.matmul(low, table, transpose_a=True)
                by_chunk = tf.tensor_scatter_nd_update(by_chunk, [[i]], by_part[None])
                by_table += tf.cast(tf.matmul(low, chunks[i]), dtype)
                return i + 1, by_chunk, by_table, by_bias + tf.reduce_sum(slopes, 1)

            zeros = 0, tf.zeros_like(chunks), tf.zeros(table.shape, dtype), tf.zeros_like(bias)
            _, by_chunk, by_table, by_bias = tf.while_loop(
                lambda i, *_: i < tf.shape(chunks)[0], add, zeros, parallel_iterations=1
            )
            return by_chunk, tf.cast(by_table, table.dtype), by_bias

        totals = tf.map_fn(
            lambda part: tf.reduce_logsumexp(logits(part), 0),
            chunks,
            fn_output_signature=dtype,
            parallel_iterations=1,
        )
        return totals, gradient

    totals = with_custom_gradient(
        normalize, chunked(hidden, table.shape[0]), *map(tf.convert_to_tensor, (table, bias))
    )
    return tf.reshape(totals, [-1])[: tf.shape(hidden)[0]]


@keras.saving.register_keras_serializable(package="tfwv")
class SoftmaxLoss(keras.losses.Loss):
    """The cross-entropy of ids `y_true` [...] under logits `y_pred` [..., words].

    >>> round(float(SoftmaxLoss()(tf.constant([1]), tf.zeros((1, 2)))), 3)  # log 2
    0.693
    """

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        targets = tf.reshape(tf.cast(y_true, tf.int32), tf.shape(y_pred)[:-1])
        target_logits = tf.gather(y_pred, targets, batch_dims=y_pred.shape.rank - 1, axis=-1)
        return softmax_loss(target_logits, tf.reduce_logsumexp(y_pred, -1))
