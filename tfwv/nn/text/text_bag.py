"""Raw strings to one vector a text, from its words, pairs of words and spelling."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.nn.text.subword_ids import subword_ids
from tfwv.nn.text.text_to_ids import TextToIds
from tfwv.settings.fields import MAX_DIM
from tfwv.text import END, RESERVED, Vocabulary
from tfwv.text.subwords import Subwords

# Beside the rarest word's weight of 1.
BIGRAM_WEIGHT = 0.7
NGRAM_WEIGHT = 0.25


@keras.saving.register_keras_serializable(package="tfwv")
class TextBag(TextToIds):
    """A weighted sum of a table's rows: one for each distinct word, word bigram and n-gram of a text.

    Takes strings of shape `[batch]` or `[batch, 1]` and returns `[batch, dim]`. As in TF-IDF, common words
    weigh less and a text's weights have length 1, so that long and short texts compare. The table starts at
    zero, so what training never saw adds nothing.

    Args:
        vocabulary: The words, their counts, and how text becomes them.
        dim: The size of a vector.
        bigrams: The rows that hashed pairs of neighboring words share; 0 for none.
        subwords: Which character n-grams count, if any. Unknown words have them too.

    >>> TextBag(Vocabulary.from_words(["the", "cat"]), dim=8)(["The cat sat", ""]).shape
    TensorShape([2, 8])
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int = 16,
        bigrams: int = 2**18,
        subwords: Subwords | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, None, False, **kwargs)
        self.dim, self.bigrams, self.subwords = dim, check_whole("bigrams", bigrams, least=0), subwords
        shape = (
            len(vocabulary) + bigrams + (subwords.buckets if subwords else 0),
            check_whole("dim", dim, most=MAX_DIM),
        )
        self.embeddings = self.add_weight(
            shape, "zeros", self.dtype_policy.variable_dtype, autocast=False, name="embeddings"
        )
        counts = np.maximum(vocabulary.counts, 1)
        rarity = np.sqrt(1 + np.log(counts[RESERVED:].max(initial=1) / counts[RESERVED:]))
        weights = np.pad(rarity / rarity.max(initial=1), (RESERVED, 0))
        weights = np.append(weights, [BIGRAM_WEIGHT, NGRAM_WEIGHT]).astype(self.embeddings.dtype)
        self.row_weights = self.add_weight(
            weights.shape,
            lambda *_, **__: weights,
            self.embeddings.dtype,
            trainable=False,
            autocast=False,
            name="row_weights",
        )
        self.built = True

    def features(self, texts: Any) -> tf.RaggedTensor:
        """The distinct rows of each text, int32 of shape `[batch, None]`."""
        tokens = self.tokens(texts)
        texts_of = tokens.value_rowids()
        # An end mark follows each text, and so comes before the next. The first and last words pair with it.
        places = tf.range(tf.size(texts_of, tf.int64)) + texts_of
        marks = tf.fill([tf.size(places, tf.int64) + tokens.nrows()], tf.constant(END, tf.int64))
        words = tf.cast(self.lookup.token_ids(tokens.values), tf.int64)
        rows = tf.tensor_scatter_nd_update(marks, places[:, None], words)
        owners = tf.cumsum(tf.cast(rows == END, tf.int64), exclusive=True)
        if self.bigrams:
            rows = tf.reshape(
                tf.stack([rows, self.bigram_rows(tf.roll(rows, 1, axis=0), rows)], axis=1), [-1]
            )
            owners = tf.reshape(tf.stack([owners, owners], axis=1), [-1])
        bag = tf.RaggedTensor.from_value_rowids(rows, owners, tokens.nrows(), validate=False)
        if self.subwords:
            spellings, which = tf.unique(tokens.values)
            ngrams = subword_ids(spellings, self.subwords) + len(self.vocabulary) + self.bigrams
            bag = tf.concat([bag, tokens.with_values(tf.gather(ngrams, which)).merge_dims(1, 2)], axis=1)
        size = self.embeddings.shape[0]
        keys = tf.unique(bag.value_rowids() * size + bag.values).y
        rows = tf.cast(keys % size, tf.int32)
        return tf.RaggedTensor.from_value_rowids(rows, keys // size, tokens.nrows(), validate=False)

    def bigram_rows(self, first: Any, second: Any) -> Any:
        """The rows of pairs of int64 ids, in tensors or in NumPy arrays."""
        hashes = (first * 0x7FEB352D + second * 0x61C88647) & 0xFFFFFFFF
        return hashes * self.bigrams // 2**32 + len(self.vocabulary)

    def pooled(self, rows: tf.Tensor, owners: tf.Tensor, texts: Any) -> tf.Tensor:
        """The vectors of `texts` texts. Each of `rows` [strips, width] is a piece of its owner's `features`.

        Strips are padded with 0. Their shapes can be static, and so this part can run under XLA.
        """
        words = len(self.vocabulary)
        kinds = tf.minimum(rows, words) + tf.cast(rows >= words + self.bigrams, rows.dtype)
        weights = tf.gather(self.row_weights.value, kinds)
        strips = tf.matmul(weights[:, None], tf.gather(self.embeddings.value, rows))[:, 0]
        squares = tf.math.unsorted_segment_sum(tf.reduce_sum(weights**2, 1, keepdims=True), owners, texts)
        sums = tf.math.unsorted_segment_sum(strips, owners, texts)
        return tf.cast(sums * tf.math.rsqrt(tf.maximum(squares, 1e-3)), self.dtype_policy.compute_dtype)

    def call(self, texts: Any) -> tf.Tensor:
        bag = self.features(texts)
        vectors = self.pooled(bag.values[:, None], bag.value_rowids(), bag.nrows())
        return tf.ensure_shape(vectors, [None, self.dim])

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], self.dim)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(texts.shape), self.dtype_policy.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        subwords = self.subwords and self.subwords.get_config()
        config = super().get_config()
        del config["sequence_length"], config["lower_case_fallback"]
        return config | {"dim": self.dim, "bigrams": self.bigrams, "subwords": subwords}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        subwords = config["subwords"] and Subwords.from_config(config["subwords"])
        return super().from_config(config | {"subwords": subwords})
