"""Raw strings to word ids, inside a Keras model."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.nn.text.word_lookup import WordLookup
from tfwv.private import accept_raw_inputs
from tfwv.text import PADDING, UNKNOWN, Vocabulary


@keras.saving.register_keras_serializable(package="tfwv")
class TextToIds(keras.layers.Layer):
    """Reads text as training did, with the vocabulary's tokenizer and phrases.

    Takes strings of shape `[batch]` or `[batch, 1]` and returns int32 ids of shape `[batch, length]`, with 0
    for padding and 1 for unknown words. A blank text is one unknown word, since a mean over nothing but
    padding is NaN. Like every string op, the layer runs on the CPU and outside XLA.

    Args:
        vocabulary: The words, and how text becomes them.
        sequence_length: The length to pad or cut to. By default, that of the batch's longest text.
        lower_case_fallback: Whether a token that is not found is tried in lower case.

    >>> TextToIds(Vocabulary.from_words(["the", "cat"]))(["The cat sat", "cat"]).numpy().tolist()
    [[4, 5, 1], [5, 0, 0]]
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        sequence_length: int | None = None,
        lower_case_fallback: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if sequence_length is not None:
            check_whole("sequence_length", sequence_length)
        self.vocabulary = vocabulary
        self.sequence_length = sequence_length
        self.lower_case_fallback = lower_case_fallback
        self.lookup = WordLookup(vocabulary, lower_case_fallback)
        self.supports_jit = False
        accept_raw_inputs(self)
        if tf.distribute.has_strategy():
            _allow_string_batches(tf.distribute.get_strategy())

    @property
    def compute_dtype(self) -> str:
        """Keras takes this for the type of the input, as in a `Sequential` with no `Input`."""
        return "string"

    @property
    def variable_dtype(self) -> str:
        """Keras tries to cast between the two types if they differ."""
        return "string"

    def build(self, input_shape: Any = None) -> None:
        """Nothing depends on the input; without this, Keras would trace the layer on floats to build it."""

    def tokens(self, texts: Any) -> tf.RaggedTensor:
        """The tokens of each text, cut to `sequence_length`."""
        texts = tf.convert_to_tensor(texts, tf.string)
        if texts.shape.rank == 2 and texts.shape[1] in (1, None):
            texts = tf.squeeze(texts, axis=1)
        if texts.shape.rank not in (1, None):
            raise InputError(f"Texts must have shape [batch] or [batch, 1]. Received: {texts.shape}")
        tokens = self.lookup.tokens(tf.reshape(texts, [-1]))
        return tokens[:, : self.sequence_length] if self.sequence_length else tokens

    def padded(self, rows: tf.RaggedTensor) -> tf.Tensor:
        """`rows` padded with zeros, to at least one position, because later layers reject empty sequences."""
        longest = tf.reduce_max(tf.concat([rows.row_lengths(), [1]], axis=0))
        dense = rows.to_tensor(shape=tf.stack([rows.nrows(), self.sequence_length or longest]))
        return tf.ensure_shape(dense, [rows.shape[0], self.sequence_length])

    def call(self, texts: Any) -> tf.Tensor:
        return never_blank(self.padded(tf.ragged.map_flat_values(self.lookup.token_ids, self.tokens(texts))))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], self.sequence_length)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(texts.shape), "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary": self.vocabulary.get_config(),
            "sequence_length": self.sequence_length,
            "lower_case_fallback": self.lower_case_fallback,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = config | {"vocabulary": Vocabulary.from_config(config["vocabulary"])}
        return cls(**config)


def never_blank(ids: tf.Tensor) -> tf.Tensor:
    """Padded `ids`, with one unknown word in each row that had none."""
    return tf.maximum(ids, tf.one_hot(0, tf.shape(ids)[1], UNKNOWN, PADDING))


def _allow_string_batches(strategy: tf.distribute.Strategy) -> None:
    """To learn its shapes, Keras's `fit` averages the first batch over the replicas, which strings refuse."""

    def reduce(reduce_op: Any, value: Any, axis: int | None) -> Any:
        first = strategy.experimental_local_results(value)[0]
        if any(getattr(part, "dtype", None) is tf.string for part in tf.nest.flatten(first)):
            return first
        return type(strategy).reduce(strategy, reduce_op, value, axis)

    strategy.reduce = reduce
