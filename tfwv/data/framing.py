"""From ids to blocks of centers with their context: markers, subsampling and framing, as TensorFlow ops."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.data.pools import Tensors
from tfwv.settings.following import keep_chances
from tfwv.text import END, PADDING, START, UNKNOWN

BLOCK = 32  # centers a block


def chances_by_id(counts: np.ndarray, subsample: float, markers: bool, keep_unknown: bool) -> np.ndarray:
    """The chance that an occurrence of each id is kept."""
    used = np.ones(len(counts), bool)
    used[PADDING], used[UNKNOWN], used[[START, END]] = False, keep_unknown, markers
    return (used * keep_chances(counts, subsample, float(counts[used].sum()))).astype(np.float32)


def marked(sequences: Any, size: int) -> tf.Tensor:
    """A batch of sequences, ragged or padded with 0, as one stream with `START` and `END` around each."""
    if isinstance(sequences, tf.SparseTensor):
        sequences = tf.sparse.to_dense(sequences)
    if not isinstance(sequences, tf.RaggedTensor):
        sequences = tf.RaggedTensor.from_tensor(sequences)
    ids = tf.cast(sequences.values, tf.int64)
    strays = ids[(ids < 0) | (ids >= size)]
    rule = f"An id is out of range: it must be from 0 to {size - 1}. Received:"
    with tf.control_dependencies([tf.debugging.Assert(tf.size(strays) == 0, [rule, strays])]):
        sequences = sequences.with_values(tf.where((ids == START) | (ids == END), 0, tf.cast(ids, tf.int32)))
    filled = tf.cast(tf.reduce_max(sequences, 1) > PADDING, tf.int32)[:, None]
    return tf.concat([filled * START, sequences, filled * END], 1).values


def framed(
    text: Tensors, margin: int, chances: tf.Tensor, window: int, unordered: bool, key: tf.Tensor
) -> Tensors:
    """Subsamples stretches of text, and cuts what is left into blocks, in order.

    Args:
        text: `ids`, and perhaps their `weights`: [stretches, length]. The first and last `margin` of a
            stretch are only context.
        unordered: Shuffles each sentence, so that a window is a fair sample of all its other words.
    """
    stretches, length = tf.unstack(tf.shape(text["ids"], tf.int64))
    ids = tf.reshape(text["ids"], [-1])
    kept = tf.where(tf.random.stateless_uniform(tf.shape(ids), key) < tf.gather(chances, ids))[:, 0]
    edges = tf.range(stretches) * length
    # A running sum is the slowest step, so it runs over only what is kept.
    breaks = tf.searchsorted(kept, tf.concat([tf.where(ids == START)[:, 0], edges], 0))
    sentences = tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(breaks), breaks, tf.size(kept) + 1))[:-1]

    firsts, stops = (tf.searchsorted(kept, edges + edge) for edge in (margin, length - margin))
    starts = tf.ragged.range(firsts, stops, BLOCK)
    places = starts.values[:, None] + tf.range(BLOCK + 2 * window)
    is_center = places[:, :BLOCK] < tf.gather(stops, starts.value_rowids())[:, None]
    if unordered:
        order = tf.cast(sentences, tf.float64) + tf.random.stateless_uniform(
            tf.shape(kept), -1 - key, dtype="float64"
        )
        kept = tf.gather(kept, tf.argsort(order))

    def spans(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.pad(values, [[window, BLOCK + window]]), places)

    def centers(spans: tf.Tensor) -> tf.Tensor:
        return spans[:, window:-window] * tf.cast(is_center, spans.dtype)

    blocks = {"ids": spans(tf.gather(ids, kept)), "sentences": spans(sentences)}
    blocks["centers"] = centers(blocks["ids"])
    if "weights" in text:
        blocks["weights"] = centers(spans(tf.gather(tf.reshape(text["weights"], [-1]), kept)))
    return blocks
