"""The language model's encoder."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.nn.encoders.window import by_offset
from tfwv.nn.ops.tensors import shape_of


@keras.saving.register_keras_serializable(package="tfwv")
class StackedContext(keras.layers.Layer):
    """The vectors before each center, side by side, through a tanh layer (Bengio et al. 2003).

    Args:
        width: How many words it reads on a side; at most the window.
        hidden_dim: The size of its output.
        both_sides: Whether it reads the words after the center too.
        seed: Fixes its first weights.

    >>> StackedContext(2, hidden_dim=16)(tf.ones((1, 36, 8)), tf.ones((1, 36, 32))).shape
    TensorShape([1, 32, 16])
    """

    def __init__(
        self, width: int = 4, hidden_dim: int = 128, both_sides: bool = False, seed: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.both_sides, self.seed = check_whole("width", width), both_sides, seed
        before = np.arange(-width, 0)
        self.offsets = np.concatenate([before, -before[::-1]]) if both_sides else before
        first_values = keras.initializers.GlorotUniform(seed + 1)
        self.dense = keras.layers.Dense(
            hidden_dim, "tanh", kernel_initializer=first_values, dtype=self.dtype_policy, name="hidden"
        )

    def build(self, vectors_shape: tuple) -> None:
        self.dense.build((None, len(self.offsets) * vectors_shape[-1]))

    def call(self, vectors: tf.Tensor, weights: tf.Tensor, markers: tf.Tensor | None = None) -> tf.Tensor:
        """From `vectors` [blocks, span, dim] and `weights` [blocks, span, centers], a vector for each center.

        Where a weight is 0, it reads `markers` [2, dim], the first before the center and the second after;
        or else zeros.
        """
        (blocks, span, centers), dim = shape_of(weights), vectors.shape[-1]
        places = np.arange(centers)[:, None] + (span - centers) // 2 + self.offsets
        present = tf.transpose(by_offset(weights, self.offsets), [0, 2, 1])[..., None] > 0
        outside = 0 if markers is None else tf.gather(markers, (self.offsets > 0).astype(np.int32))
        stacked = tf.where(present, tf.gather(vectors, places, axis=1), tf.cast(outside, vectors.dtype))
        hidden = self.dense(tf.reshape(stacked, [blocks * centers, len(self.offsets) * dim]))
        return tf.reshape(hidden, [blocks, centers, self.dense.units])

    def compute_output_shape(self, vectors_shape: tuple, weights_shape: tuple) -> tuple:
        return (vectors_shape[0], weights_shape[-1], self.dense.units)

    def get_config(self) -> dict[str, Any]:
        own = {
            "width": self.width,
            "hidden_dim": self.dense.units,
            "both_sides": self.both_sides,
            "seed": self.seed,
        }
        return super().get_config() | own
