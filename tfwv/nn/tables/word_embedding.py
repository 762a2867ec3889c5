"""The embedding table."""

from typing import Any, Self
from weakref import WeakValueDictionary

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.nn.ops.id_guard import IdGuard
from tfwv.nn.ops.tensors import gather_rows
from tfwv.text import PADDING
from tfwv.vectors.table import MAX_DIM

#: The latest table made from a config under each name. Keras would give a tied objective a second copy.
LOADED_TABLES: WeakValueDictionary[str, keras.Layer] = WeakValueDictionary()


@keras.saving.register_keras_serializable(package="tfwv")
class WordEmbedding(keras.layers.Layer):
    """Maps ids [...] to vectors [..., dim], at a cost that does not depend on the size of the table.

    Args:
        mask_zero: Whether id 0 is padding, which the layers that follow should skip.
        initializer: By default uniform within ±1 / dim.
        frozen: The ids below this one do not train.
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
        return tf.cast(gather_rows(self.embeddings, self.guard.checked(ids), self.frozen), self.compute_dtype)

    def vectors(self) -> np.ndarray:
        """The vector of every id."""
        return self.embeddings.numpy()

    def compute_mask(self, ids: tf.Tensor, mask: Any = None) -> tf.Tensor | None:
        return keras.ops.not_equal(ids, PADDING) if self.mask_zero else None

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*input_shape, self.dim)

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
        layer = LOADED_TABLES[config["name"]] = cls(**config)
        return layer
