"""An embedding table that shares what it learns among words through their character n-grams."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import scipy.sparse
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.layers.random_stream import RandomStream
from tfwv.layers.tensors import array_weight, gather_rows, look_up, shape_of
from tfwv.layers.word_embedding import WordEmbedding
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

    def call(self, ids: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        ids = self.guard.checked(ids)
        first = look_up(self.offsets, ids)[..., None]
        count = look_up(self.offsets, ids + 1)[..., None] - first
        if training and self.sampled_ngrams:
            # One draw from each of `sampled_ngrams` equal stretches of the word's list.
            stride = tf.maximum(tf.cast(count, tf.float32) / self.sampled_ngrams, 1)
            draws = self.random.uniform([*shape_of(ids), self.sampled_ngrams]) * 0.999
            picks = tf.cast((draws + np.arange(self.sampled_ngrams, dtype=np.float32)) * stride, tf.int32)
        else:
            picks = tf.range(max(1, int(np.diff(self._offsets).max())))
        used = tf.cast(picks < count, self.variable_dtype)
        shares = used / tf.maximum(tf.reduce_sum(used, -1, keepdims=True), 1)
        buckets = look_up(self.ngrams, first + tf.where(picks < count, picks, 0))
        # Frozen words share the n-grams, so those must hold still too.
        rows = gather_rows(self.ngram_embeddings, buckets, self.subwords.buckets if self.frozen else 0)
        vectors = gather_rows(self.embeddings, ids, self.frozen) + tf.reduce_sum(shares[..., None] * rows, -2)
        return tf.cast(vectors, self.compute_dtype)

    def vectors(self) -> np.ndarray:
        return self.embeddings.numpy() + self.ngram_means()

    def ngram_means(self) -> np.ndarray:
        """The part of every id's vector that comes from its spelling."""
        counts = np.diff(self._offsets)
        shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(self.variable_dtype)
        means = scipy.sparse.csr_array(
            (shares, self._ngrams, self._offsets), (len(counts), self.subwords.buckets)
        )
        return means @ self.ngram_embeddings.numpy()

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | self.subwords.get_config()
        del config["vocabulary_size"]
        return config | {
            "words": list(self.words),
            "sampled_ngrams": self.sampled_ngrams,
            "seed": self.random.seed,
        }
