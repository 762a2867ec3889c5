"""Every (center, context) pair of a corpus, one at a time: the plain view, for your own models."""

from functools import partial

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tfwv.checks import check_whole
from tfwv.corpus.corpus import Corpus
from tfwv.data.feed import untuned, without_autograph
from tfwv.data.noise import RANDOM_LIMIT, alias_table, draw_noise, noise_distribution
from tfwv.data.windows import MAX_WINDOW
from tfwv.text import RESERVED, START, UNKNOWN

CHUNK_PAIRS = 2**20


@without_autograph
def pairs(corpus: Corpus, window: int = 5) -> tf.data.Dataset:
    """Unbatched (center id, context id) for every two words at most `window` apart in a sentence.

    They come in text order, with no subsampling. Words outside the vocabulary are dropped first.
    """
    return _unbatched(*_chunks(corpus, window), corpus)


@without_autograph
def labeled_pairs(
    corpus: Corpus, window: int = 5, negatives: int = 5, *, noise_exponent: float = 0.75, seed: int = 0
) -> tf.data.Dataset:
    """Unbatched ((center id, word id), label): each of `pairs` with a 1, then its noise words with 0s.

    The noise words are drawn afresh each time the dataset is iterated.
    """
    check_whole("negatives", negatives)
    counts = corpus.vocabulary.counts.copy()
    counts[UNKNOWN] = 0
    table = tf.constant(alias_table(noise_distribution(counts, noise_exponent)))

    def add_noise(chunk: tuple[tf.Tensor, tf.Tensor], key: tf.Tensor) -> tuple:
        centers, contexts = chunk
        size = tf.size(centers)
        random = tf.random.stateless_uniform([size, negatives, 2], [key, 0], 0, RANDOM_LIMIT, tf.int32)
        words = tf.concat([contexts[:, None], draw_noise(table, random)], axis=1)
        labels = tf.tile([1] + [0] * negatives, [size])
        return (tf.repeat(centers, negatives + 1), tf.reshape(words, [-1])), labels

    keys = tf.data.Dataset.random(seed + 1, rerandomize_each_iteration=True)
    chunks, size = _chunks(corpus, window)
    return _unbatched(tf.data.Dataset.zip(chunks, keys).map(add_noise), size * (negatives + 1), corpus)


def _unbatched(chunks: tf.data.Dataset, size: int, corpus: Corpus) -> tf.data.Dataset:
    dataset = untuned(chunks.prefetch(1).unbatch().apply(tf.data.experimental.assert_cardinality(size)))
    dataset.vocabulary = corpus.vocabulary
    return dataset


def _chunk(corpus: Corpus, window: int, start: int) -> tuple[np.ndarray, np.ndarray]:
    """The centers and contexts of the pairs whose center is in the chunk that begins at `start`."""
    stop, margin = start + CHUNK_PAIRS // window, window
    while True:  # dropped words may push a center's context any distance away
        first = max(start - margin, 0)
        text = corpus.read(first, stop + margin)
        kept = np.flatnonzero(text >= (START if corpus.markers else RESERVED))
        before, until = np.searchsorted(kept, [start - first, stop - first])
        if (before >= window or first == 0) and (len(kept) - until >= window or stop + margin >= corpus.size):
            break
        margin *= 4
    sentences = np.pad(np.cumsum(text == START)[kept], (window, window + 1), constant_values=-1)
    around = sliding_window_view(sentences, 2 * window + 1)[before:until]
    is_pair = (around == around[:, [window]]) & (np.arange(2 * window + 1) != window)
    centers, offsets = np.nonzero(is_pair)
    ids = text[kept]
    return ids[before + centers], ids[before + centers + offsets - window]


def _chunks(corpus: Corpus, window: int) -> tuple[tf.data.Dataset, int]:
    """The pairs a chunk at a time, and how many there are in all."""
    starts = range(0, corpus.size, CHUNK_PAIRS // check_whole("window", window, most=MAX_WINDOW))
    chunk = partial(_chunk, corpus, window)

    def load(start: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tuple(
            tf.ensure_shape(ids, [None]) for ids in tf.numpy_function(chunk, [start], [tf.int32] * 2)
        )

    chunks = tf.data.Dataset.range(0, starts.stop, starts.step).map(load)
    return chunks, sum(len(chunk(start)[0]) for start in starts)
