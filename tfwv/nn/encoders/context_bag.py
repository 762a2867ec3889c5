"""CBOW's encoder."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_choice, check_whole
from tfwv.nn.encoders.window import by_offset
from tfwv.nn.ops.block_products import weighted_sums
from tfwv.nn.ops.tensors import materialized
from tfwv.private import with_custom_gradient

MAX_OFFSET = 32  # farther words share this offset's weights


@keras.saving.register_keras_serializable(package="tfwv")
class ContextBag(keras.layers.Layer):
    """The weighted mean or sum of the vectors around each center.

    Args:
        position_dims: In this many dimensions, a word's vector is first multiplied by a learned vector for
            its offset from the center (Mikolov et al. 2018).
        combine: "mean", or "sum", in which the nearest word counts once.

    >>> vectors, weights = tf.constant([[[2.0], [0.0], [4.0]]]), tf.constant([[[0.5], [0.0], [0.5]]])
    >>> ContextBag()(vectors, weights).numpy().tolist()
    [[[3.0]]]
    """

    def __init__(self, position_dims: int = 0, combine: str = "mean", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.combine = check_choice("combine", combine, ("mean", "sum"))
        self.position_dims = check_whole("position_dims", position_dims, least=0)

    def build(self, vectors_shape: tuple) -> None:
        check_whole("position_dims", self.position_dims, least=0, most=vectors_shape[-1])
        if self.position_dims:
            self.positions = self.add_weight(
                (2 * MAX_OFFSET + 1, self.position_dims), "ones", name="positions"
            )

    def call(self, vectors: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """[blocks, centers, dim], of `vectors` [blocks, span, dim] and `weights` [blocks, span, centers]."""
        if self.combine == "sum":
            weights *= materialized(1 / tf.reduce_max(weights, 1, keepdims=True))
        hidden = weighted_sums(weights, vectors)
        if not self.position_dims:
            return hidden
        margin = (weights.shape[1] - weights.shape[2]) // 2
        offsets = np.delete(np.arange(-margin, margin + 1), margin)
        scales = tf.gather(self.positions, np.clip(offsets, -MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET) - 1
        extra = _positioned(
            vectors[..., : self.position_dims], by_offset(weights, offsets), scales, margin + offsets
        )
        return hidden + tf.pad(extra, [[0, 0], [0, 0], [0, vectors.shape[-1] - self.position_dims]])

    def compute_output_shape(self, vectors_shape: tuple, weights_shape: tuple) -> tuple:
        return (vectors_shape[0], weights_shape[-1], vectors_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"position_dims": self.position_dims, "combine": self.combine}


def _positioned(vectors: tf.Tensor, weights: tf.Tensor, scales: tf.Tensor, starts: np.ndarray) -> tf.Tensor:
    """Σ_k weights[:, k, c] * scales[k] * vectors[:, starts[k] + c], for each center c.

    The gradient is the same sum run backward. Left to autodiff, it would be a padded copy for each offset.
    """
    span, centers = vectors.shape[1], weights.shape[2]
    weights = tf.stop_gradient(materialized(weights))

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

    return with_custom_gradient(combine, vectors, scales)
