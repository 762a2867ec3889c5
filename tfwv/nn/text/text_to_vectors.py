"""Raw strings to a vector for each token, unseen words included."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfwv.nn.text.text_to_ids import TextToIds
from tfwv.nn.text.word_lookup import add_unseen
from tfwv.text import PADDING, Vocabulary
from tfwv.text.subwords import Subwords


@keras.saving.register_keras_serializable(package="tfwv")
class TextToVectors(TextToIds):
    """`TextToIds` and an embedding in one layer, which can therefore see how an unknown word is spelled.

    Takes strings of shape `[batch]` or `[batch, 1]` and returns `[batch, length, dim]`, with the padding
    masked. `WordVectors.as_text_embedding` makes one and fills its tables, which otherwise start at zero.

    Args:
        vocabulary: The words, and how text becomes them.
        dim: The size of a vector.
        subwords: If given, an unknown word's vector is the mean of its n-grams' rows.
        **kwargs: As for `TextToIds`.
    """

    def __init__(
        self, vocabulary: Vocabulary, dim: int, subwords: Subwords | None = None, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary, **kwargs)
        self.dim = dim
        self.subwords = subwords
        self.embeddings = self._add_table("embeddings", len(vocabulary))
        if subwords is not None:
            self.subword_embeddings = self._add_table("subword_embeddings", subwords.buckets)
        self.built = True

    def _add_table(self, name: str, rows: int) -> keras.Variable:
        return self.add_weight(
            (rows, self.dim), "zeros", self.dtype_policy.variable_dtype, autocast=False, name=name
        )

    def call(self, texts: Any) -> tf.Tensor:
        tokens = self.tokens(texts)
        rows = self.lookup.token_ids(tokens)
        ids = rows.values
        vectors = tf.gather(self.embeddings.value, ids)
        if self.subwords is not None:
            vectors = add_unseen(vectors, tokens.values, ids, self.subwords, self.subword_embeddings.value)
        outputs = self.padded(tokens.with_values(tf.cast(vectors, self.dtype_policy.compute_dtype)))
        outputs._keras_mask = self.padded(rows) != PADDING  # or Keras has `compute_mask` tokenize again
        return outputs

    def compute_mask(self, texts: Any, mask: Any = None) -> Any:
        if isinstance(texts, keras.KerasTensor):
            return keras.KerasTensor(super().compute_output_shape(texts.shape), "bool")
        return super().call(texts) != PADDING

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*super().compute_output_shape(input_shape), self.dim)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(texts.shape), self.dtype_policy.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "dim": self.dim,
            "subwords": self.subwords and self.subwords.get_config(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        subwords = config["subwords"] and Subwords.from_config(config["subwords"])
        return super().from_config(config | {"subwords": subwords})
