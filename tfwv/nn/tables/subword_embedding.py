"""An embedding table that shares what it learns among words through their character n-grams."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import scipy.sparse
import tensorflow as tf

from tfwv import private
from tfwv.checks import check_whole
from tfwv.nn.ops.ragged_means import mean_ranges, mean_rows
from tfwv.nn.ops.random_stream import RandomStream
from tfwv.nn.ops.tensors import array_weight, gather_rows, look_up, shape_of
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.text import RESERVED
from tfwv.text.subwords import Subwords
from tfwv.text.vocabulary import RESERVED_WORDS


@keras.saving.register_keras_serializable(package="tfwv")
class SubwordEmbedding(WordEmbedding):
    """A word's vector is its own row plus the mean of the rows of its hashed character n-grams.

    Args:
        words: The spelling of each id, such as `vocabulary.words`.
        min_n, max_n, buckets: Which n-grams count, and how many rows they share. See `Subwords`.
        sampled_ngrams: In training a word with more n-grams than this uses that many, drawn afresh. The
            vector is right on average, and a long word costs no more than a short one. None uses all.
        seed: Fixes those draws. See `WordEmbedding` for the rest.

    >>> SubwordEmbedding(["cat", "cats", "dog"], 8, buckets=100)(tf.constant([0, 2])).shape
    TensorShape([2, 8])
    """

    def __init__(
        self,
        words: Sequence[str],
        dim: int,
        *,
        min_n: int = 3,
        max_n: int = 6,
        buckets: int = Subwords.buckets,
        sampled_ngrams: int | None = 8,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(len(words), dim, **kwargs)
        self.words = tuple(words)
        self.subwords = Subwords(min_n, max_n, buckets)
        self.sampled_ngrams = sampled_ngrams and check_whole("sampled_ngrams", sampled_ngrams)
        self.random = RandomStream(seed, purpose=3)
        unspelled = RESERVED if self.words[:RESERVED] == RESERVED_WORDS else 0
        self._ngrams, offsets = self.subwords.ids(self.words[unspelled:])
        self._offsets = np.pad(offsets, (unspelled, 0))

    def build(self, input_shape: Any = None) -> None:
        super().build(input_shape)
        self.ngram_embeddings = self.add_weight(
            (self.subwords.buckets, self.dim), "zeros", autocast=False, name="ngram_embeddings"
        )
        self.ngrams = array_weight(self, "ngrams", np.pad(self._ngrams, (0, 1)))
        self.offsets = array_weight(self, "offsets", self._offsets)

    def rows(self, ids: tf.Tensor, training: bool | None) -> tf.Tensor:
        flat = tf.reshape(ids, [-1])
        first = look_up(self.offsets, flat)
        count = look_up(self.offsets, flat + 1) - first
        size = self.sampled_ngrams if training else None
        spelling = self._sampled_means(first, count, size) if size else self._means(first, count)
        vectors = super().rows(ids, training)
        return vectors + tf.reshape(spelling, shape_of(vectors))

    def _picked(self, first: tf.Tensor, count: tf.Tensor, picks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The buckets at `picks` [words, n] of each word's list, and their shares of its mean."""
        inside = picks < count[:, None]
        used = tf.cast(inside, self.variable_dtype)
        shares = used / tf.maximum(tf.reduce_sum(used, -1, keepdims=True), 1)
        return look_up(self.ngrams, first[:, None] + tf.where(inside, picks, 0)), shares

    def _sampled_means(self, first: tf.Tensor, count: tf.Tensor, size: int) -> tf.Tensor:
        """One draw from each of `size` equal stretches of a word's list."""
        stride = tf.maximum(tf.cast(count[:, None], tf.float32) / size, 1)
        draws = self.random.uniform([*shape_of(first), size]) * 0.999
        picks = tf.cast((draws + np.arange(size, dtype=np.float32)) * stride, tf.int32)
        buckets, shares = self._picked(first, count, picks)
        # Frozen words share the n-grams, so those must hold still too.
        rows = gather_rows(self.ngram_embeddings, buckets, self.subwords.buckets if self.frozen else 0)
        return tf.matmul(shares[:, None], rows)[:, 0]  # XLA would store a product before summing it

    def _means(self, first: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        """Over all n-grams. Padding each list to the longest, perhaps a URL's, would cost a hundredfold."""

        def compiled_means(table: tf.Tensor) -> tuple[tf.Tensor, Callable]:
            def gradient(upstream: tf.Tensor) -> tf.IndexedSlices:  # XLA's loop has none, so this does pad
                buckets, shares = self._picked(first, count, tf.range(int(np.diff(self._offsets).max())))
                rows = tf.reshape(shares[..., None] * upstream[:, None], [-1, self.dim])
                return tf.IndexedSlices(rows, tf.reshape(buckets, [-1]), tf.shape(table))

            return mean_ranges(lambda at: tf.gather(table, look_up(self.ngrams, at)), first, count), gradient

        if not private.in_xla():
            places = tf.ragged.range(first, first + count)
            means = mean_rows(
                self.ngram_embeddings.value, places.with_values(look_up(self.ngrams, places.values))
            )
        else:
            means = private.with_custom_gradient(
                compiled_means, tf.convert_to_tensor(self.ngram_embeddings.value)
            )
        return tf.stop_gradient(means) if self.frozen else means

    def vectors(self) -> np.ndarray:
        return self.embeddings.numpy() + self.ngram_means(self.ngram_embeddings.numpy())

    def ngram_means(self, table: np.ndarray) -> np.ndarray:
        """The part of every id's vector that comes from its spelling, given the `table` of n-grams."""
        counts = np.diff(self._offsets)
        shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(self.variable_dtype)
        means = scipy.sparse.csr_array(
            (shares, self._ngrams, self._offsets), (len(counts), self.subwords.buckets)
        )
        return means @ table

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | self.subwords.get_config()
        del config["vocabulary_size"]
        return config | {
            "words": list(self.words),
            "sampled_ngrams": self.sampled_ngrams,
            "seed": self.random.seed,
        }
