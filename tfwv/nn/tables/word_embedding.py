"""The embedding table."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfwv import private
from tfwv.checks import check_whole
from tfwv.nn.ops.id_guard import IdGuard
from tfwv.nn.ops.tensors import LeanStore, gather_rows
from tfwv.settings.fields import MAX_DIM
from tfwv.text import PADDING


@keras.saving.register_keras_serializable(package="tfwv")
class WordEmbedding(keras.layers.Layer):
    """Maps ids [...] to vectors [..., dim], at a cost that does not depend on the size of the table.

    An id out of range raises `InputError`. Compiled code cannot raise, so there its vector is NaN; in
    training it is harmless, and the error comes at the end of the epoch.

    Args:
        vocabulary_size: Ids are from 0 up to this.
        dim: The size of a vector.
        mask_zero: Whether id 0 is padding, which the layers that follow should skip.
        initializer: By default uniform within ±1 / dim.
        frozen: The ids below this one do not train.

    >>> WordEmbedding(1000, 8)(tf.constant([[4, 17, 0]])).shape
    TensorShape([1, 3, 8])
    """

    def __init__(
        self,
        vocabulary_size: int,
        dim: int,
        mask_zero: bool = False,
        initializer: Any = None,
        frozen: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = check_whole("vocabulary_size", vocabulary_size)
        self.dim = check_whole("dim", dim, most=MAX_DIM)
        self.mask_zero = self.supports_masking = mask_zero
        self.initializer = keras.initializers.get(
            keras.initializers.RandomUniform(-1 / dim, 1 / dim) if initializer is None else initializer
        )
        self.frozen = frozen
        self.autocast = False  # ids that arrive as floats must not be rounded to 16 bits
        self.guard = IdGuard(vocabulary_size, f"An id given to {self.name}")

    def build(self, input_shape: Any = None) -> None:
        self.embeddings = self.add_weight(
            (self.vocabulary_size, self.dim), self.initializer, autocast=False, name="embeddings"
        )

    def call(self, ids: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        vectors = tf.cast(self.rows(self.guard.checked(ids), training), self.compute_dtype)
        return vectors if training else self.guard.spoiled(vectors, ids)

    def rows(self, ids: tf.Tensor, training: bool | None) -> tf.Tensor:
        """The vectors of ids that are in range."""
        return gather_rows(self.embeddings, ids, self.frozen)

    def vectors(self) -> np.ndarray:
        """The vector of every id."""
        return self.embeddings.numpy()

    def compute_mask(self, ids: tf.Tensor, mask: Any = None) -> tf.Tensor | None:
        return keras.ops.not_equal(ids, PADDING) if self.mask_zero else None

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*input_shape, self.dim)

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(LeanStore(store))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "dim": self.dim,
            "mask_zero": self.mask_zero,
            "initializer": keras.initializers.serialize(self.initializer),
            "frozen": self.frozen,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        private.note_loaded(layer := cls(**config))  # Keras would give a tied objective a second copy
        return layer
