"""Raw strings to a vector for each token, unseen words included."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfwv.nn.text.text_to_ids import TextToIds, never_blank
from tfwv.nn.text.word_lookup import add_unseen
from tfwv.private import set_keras_mask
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
        spell_all: Whether that holds for unknown punctuation too, which otherwise gets zeros.
        **kwargs: As for `TextToIds`.

    >>> TextToVectors(Vocabulary.from_words(["the", "cat"]), dim=8)(["The cat sat", "cat"]).shape
    TensorShape([2, 3, 8])
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int,
        subwords: Subwords | None = None,
        spell_all: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, **kwargs)
        self.dim = dim
        self.subwords = subwords
        self.spell_all = spell_all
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
        words, places = tf.unique(tokens.values)
        ids = self.lookup.token_ids(words)
        vectors = tf.gather(self.embeddings.value, ids)
        if self.subwords is not None:
            ngrams, spell = (
                self.subword_embeddings.value,
                tf.identity if self.spell_all else self.lookup.spell_tokens,
            )
            vectors = add_unseen(vectors, words, ids, self.subwords, ngrams, spell)
        # Padding the numbers of the rows is far quicker than padding the vectors. Row 0 is the padding's.
        rows = self.padded(tokens.with_values(places + 1))
        table = tf.pad(tf.cast(vectors, self.dtype_policy.compute_dtype), [[1, 0], [0, 0]])
        outputs = tf.gather(table, rows)
        set_keras_mask(outputs, never_blank(rows) != PADDING)  # or `compute_mask` would tokenize again
        return outputs

    def compute_mask(self, texts: Any, mask: Any = None) -> Any:
        """None while a model is wired, where no op could make it. Later layers find it on the real output."""
        return None if isinstance(texts, keras.KerasTensor) else super().call(texts) != PADDING

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*super().compute_output_shape(input_shape), self.dim)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(texts.shape), self.dtype_policy.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "dim": self.dim,
            "subwords": self.subwords and self.subwords.get_config(),
            "spell_all": self.spell_all,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        subwords = config["subwords"] and Subwords.from_config(config["subwords"])
        return super().from_config({"spell_all": True} | config | {"subwords": subwords})  # as tfwv 0.1 did
