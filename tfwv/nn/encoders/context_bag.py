"""CBOW's encoder."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.nn.encoders.window import by_offset
from tfwv.nn.ops.block_products import weighted_sums
from tfwv.nn.ops.tensors import materialized

MAX_OFFSET = 32  # farther words share this offset's weights


@keras.saving.register_keras_serializable(package="tfwv")
class ContextBag(keras.layers.Layer):
    """The weighted sum of the vectors around each center.

    Args:
        position_dims: In this many dimensions, a word's vector is first multiplied by a learned vector for
            its offset from the center (Mikolov et al. 2018).
    """

    def __init__(self, position_dims: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.position_dims = check_whole("position_dims", position_dims, least=0)

    def build(self, vectors_shape: tuple) -> None:
        check_whole("position_dims", self.position_dims, least=0, most=vectors_shape[-1])
        if self.position_dims:
            self.positions = self.add_weight(
                (2 * MAX_OFFSET + 1, self.position_dims), "ones", name="positions"
            )

    def call(self, vectors: tf.Tensor, weights: tf.Tensor, *, offsets: Sequence[int]) -> tf.Tensor:
        """`vectors` is [blocks, span, dim]; `weights` is [blocks, span, centers], and 0 off `offsets`."""
        hidden = weighted_sums(weights, vectors)
        if not self.position_dims:
            return hidden
        scales = tf.gather(self.positions, np.clip(offsets, -MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET) - 1
        starts = (weights.shape[1] - weights.shape[2]) // 2 + np.array(offsets)
        extra = _positioned(vectors[..., : self.position_dims], by_offset(weights, offsets), scales, starts)
        return hidden + tf.pad(extra, [[0, 0], [0, 0], [0, vectors.shape[-1] - self.position_dims]])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"position_dims": self.position_dims}


def _positioned(vectors: tf.Tensor, weights: tf.Tensor, scales: tf.Tensor, starts: np.ndarray) -> tf.Tensor:
    """Σ_k weights[:, k, c] * scales[k] * vectors[:, starts[k] + c], for each center c.

    The gradient is the same sum run backward. Left to autodiff, it would be a padded copy for each offset.
    """
    span, centers = vectors.shape[1], weights.shape[2]
    weights = tf.stop_gradient(materialized(weights))

    @tf.custom_gradient
    def combine(vectors: tf.Tensor, scales: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        vectors, scales = materialized(vectors), materialized(scales)
        terms = [weights[:, k, :, None] * vectors[:, s : s + centers] for k, s in enumerate(starts)]

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            edge = span - centers
            wide = materialized(tf.pad(upstream, [[0, 0], [edge, edge], [0, 0]]))
            wide_weights = materialized(tf.pad(weights, [[0, 0], [0, 0], [edge, edge]]))
            places = [slice(edge - s, edge - s + span) for s in starts]
            by_vectors = sum(
                wide_weights[:, k, p, None] * wide[:, p] * scales[k] for k, p in enumerate(places)
            )
            by_scales = [tf.reduce_sum(wide[:, edge:-edge] * term, [0, 1]) for term in terms]
            return materialized(by_vectors), tf.stack(by_scales)

        return materialized(sum(term * scales[k] for k, term in enumerate(terms))), gradient

    return combine(vectors, scales)
