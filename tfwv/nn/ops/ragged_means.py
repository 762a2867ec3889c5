"""The mean of a table's rows over lists of any length."""

from collections.abc import Callable

import tensorflow as tf

from tfwv.nn.ops.tensors import shape_of


def mean_rows(table: tf.Tensor | tf.Variable, ids: tf.RaggedTensor) -> tf.Tensor:
    """The mean of `table`'s rows for each row of `ids`, and zeros where that is empty."""
    distinct, places = tf.unique(ids.values)  # so that a long text costs no row for each token
    return tf.sparse.segment_mean(tf.gather(table, distinct), places, ids.value_rowids(), ids.nrows())


def mean_ranges(rows_at: Callable[[tf.Tensor], tf.Tensor], first: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """As `mean_rows`, under XLA, for lists that are ranges of `count` places from `first`.

    The ranges are laid end to end and read in chunks, so shapes are static and no range is padded.
    """
    size = shape_of(first)[0]
    chunk, ends = size + 256, tf.cumsum(count)
    shifts = first + count - ends

    def add_chunk(start: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        stops = tf.maximum(tf.minimum(ends - start, chunk), 0)
        # Past the last range the owner is `size`, a spare row.
        owners = tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(ends), stops, chunk + 1))[:chunk]
        places = start + tf.range(chunk) + tf.gather(shifts, tf.minimum(owners, size - 1))
        rows = rows_at(tf.where(owners < size, places, 0))
        return start + chunk, tf.tensor_scatter_nd_add(sums, owners[:, None], rows)

    zeros, total = tf.zeros_like(rows_at(tf.zeros([size + 1], tf.int32))), tf.reduce_sum(count)
    _, sums = tf.while_loop(lambda start, _: start < total, add_chunk, (0, zeros))
    return sums[:-1] / tf.cast(tf.maximum(count, 1), sums.dtype)[:, None]
