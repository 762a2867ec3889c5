"""CBOW's encoder."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_choice, check_whole
from tfwv.nn.encoders.window import by_offset, offsets_of
from tfwv.nn.ops.block_products import weighted_sums
from tfwv.nn.ops.tensors import materialized
from tfwv.private import with_custom_gradient

MAX_OFFSET = 32  # farther words share this offset's weights
WIDEST_BAND = 7  # the band's cost grows with the window, and a matrix product's hardly does


@keras.saving.register_keras_serializable(package="tfwv")
class ContextBag(keras.layers.Layer):
    """The weighted mean or sum of the vectors around each center.

    Args:
        position_dims: In this many dimensions, a word's vector is first multiplied by a learned vector for
            its offset from the center (Mikolov et al. 2018).
        combine: "mean", or "sum", in which the nearest word counts once.
        banded: Promises that the weights are 0 outside each center's window, as a `WindowModel`'s are.
            It is then quicker.

    >>> vectors, weights = tf.constant([[[2.0], [0.0], [4.0]]]), tf.constant([[[0.5], [0.0], [0.5]]])
    >>> ContextBag()(vectors, weights).numpy().tolist()
    [[[3.0]]]
    """

    def __init__(
        self, position_dims: int = 0, combine: str = "mean", banded: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.banded = banded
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
        offsets = offsets_of(weights)
        if self.banded and offsets[-1] <= WIDEST_BAND:
            hidden = _band_sums(vectors, weights, offsets)
        else:
            hidden = weighted_sums(weights, vectors)
        if not self.position_dims:
            return hidden
        offsets = offsets[offsets != 0]
        scales = tf.gather(self.positions, np.clip(offsets, -MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET) - 1
        extra = _band_sums(vectors[..., : self.position_dims], weights, offsets, scales)
        return hidden + tf.pad(extra, [[0, 0], [0, 0], [0, vectors.shape[-1] - self.position_dims]])

    def compute_output_shape(self, vectors_shape: tuple, weights_shape: tuple) -> tuple:
        return (vectors_shape[0], weights_shape[-1], vectors_shape[-1])

    def get_config(self) -> dict[str, Any]:
        own = {"position_dims": self.position_dims, "combine": self.combine, "banded": self.banded}
        return super().get_config() | own


def _band_sums(vectors: tf.Tensor, weights: tf.Tensor, offsets: np.ndarray, *scales: tf.Tensor) -> tf.Tensor:
    """For each center, the weighted sum of the vectors at `offsets`, each times its row of any `scales`.

    The gradient is the same sum run backward. Left to autodiff, it would be a padded copy for each offset.
    """
    span, centers, starts = vectors.shape[1], weights.shape[2], offsets_of(weights)[-1] + offsets
    weights = tf.stop_gradient(materialized(by_offset(weights, offsets)))

    def combine(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        vectors, *scales = map(materialized, tensors)
        terms = [weights[:, k, :, None] * vectors[:, s : s + centers] for k, s in enumerate(starts)]

        def total(terms: list[tf.Tensor]) -> tf.Tensor:
            return materialized(sum(term * scales[0][k] if scales else term for k, term in enumerate(terms)))

        def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
            edge = span - centers
            wide = materialized(tf.pad(upstream, [[0, 0], [edge, edge], [0, 0]]))
            wide_weights = materialized(tf.pad(weights, [[0, 0], [0, 0], [edge, edge]]))
            places = [slice(edge - s, edge - s + span) for s in starts]
            by_vectors = total([wide_weights[:, k, p, None] * wide[:, p] for k, p in enumerate(places)])
            if not scales:
                return [by_vectors]
            return [
                by_vectors,
                tf.stack([tf.reduce_sum(wide[:, edge:-edge] * term, [0, 1]) for term in terms]),
            ]

        return total(terms), gradient

    return with_custom_gradient(combine, vectors, *scales)
