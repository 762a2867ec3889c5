"""Every (center, context) pair of a corpus, one at a time: the plain view, for your own models."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tfwv.checks import check_whole
from tfwv.data.corpus import Corpus
from tfwv.data.noise import RANDOM_LIMIT, alias_table, draw_noise, noise_distribution
from tfwv.data.windows import MAX_WINDOW
from tfwv.text import RESERVED, START, UNKNOWN

CHUNK_PAIRS = 2**20


def pairs(corpus: Corpus, window: int = 5) -> tf.data.Dataset:
    """Unbatched (center id, context id) for every two words at most `window` apart in a sentence.

    They come in text order, with no subsampling. Words outside the vocabulary are dropped first.
    """
    return _unbatched(_chunks(corpus, window), corpus, _count(corpus, window))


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
    labeled = tf.data.Dataset.zip(_chunks(corpus, window), keys).map(add_noise)
    return _unbatched(labeled, corpus, _count(corpus, window) * (negatives + 1))


def _unbatched(chunks: tf.data.Dataset, corpus: Corpus, size: int) -> tf.data.Dataset:
    dataset = chunks.prefetch(1).unbatch().apply(tf.data.experimental.assert_cardinality(size))
    dataset.vocabulary = corpus.vocabulary
    return dataset


def _spans(corpus: Corpus, window: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields ids and their sentence numbers, overlapping so that all but `window` at each end are centers."""
    check_whole("window", window, most=MAX_WINDOW)
    least = START if corpus.markers else RESERVED
    edge = np.zeros((2, window), np.int64)
    held, sentence, chunk = edge, 0, CHUNK_PAIRS // window
    for start in range(0, corpus.size, chunk):
        ids = corpus.read(start, min(start + chunk, corpus.size))
        sentences = sentence + np.cumsum(ids == START)
        sentence = sentences[-1]
        last = start + chunk >= corpus.size
        held = np.hstack([held, np.stack([ids, sentences])[:, ids >= least], edge[:, : last * window]])
        if held.shape[1] > 2 * window:
            yield held[0].astype(np.int32), held[1]
            held = held[:, -2 * window :]


def _is_pair(sentences: np.ndarray, window: int) -> np.ndarray:
    same = sliding_window_view(sentences, 2 * window + 1) == sentences[window:-window, None]
    same[:, window] = False
    return same


def _count(corpus: Corpus, window: int) -> int:
    return sum(np.count_nonzero(_is_pair(sentences, window)) for _, sentences in _spans(corpus, window))


def _chunks(corpus: Corpus, window: int) -> tf.data.Dataset:
    def generate() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for ids, sentences in _spans(corpus, window):
            centers, offsets = np.nonzero(_is_pair(sentences, window))
            yield ids[centers + window], ids[centers + offsets]

    spec = tf.TensorSpec([None], tf.int32)
    return tf.data.Dataset.from_generator(generate, output_signature=(spec, spec))
