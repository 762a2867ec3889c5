"""Which words of a block are the context of which center."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf

from tfwv.nn.ops.tensors import shape_of
from tfwv.text import PADDING


@dataclass
class Window:
    """A batch of `tfwv.data.windows`, seen through a choice of context.

    Args:
        context: "both": the words on each side. "left": the words before. "last": the one word before.
            "nearby": like "both", but the encoder takes one of them at a time.
        limit: Narrows the window that the batch was cut for.
    """

    centers: tf.Tensor
    ids: tf.Tensor
    sentences: tf.Tensor
    context: str = "both"
    limit: int | None = None

    @property
    def margin(self) -> int:
        return (self.ids.shape[1] - self.centers.shape[1]) // 2

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where the context words are, relative to their center."""
        before = np.arange(-1 if self.context == "last" else -(self.limit or self.margin), 0)
        return before if self.context in ("left", "last") else np.concatenate([before, -before[::-1]])

    @property
    def nearness(self) -> np.ndarray:
        """For each offset, the chance that word2vec's window, of a random width, reaches it."""
        distances = np.abs(self.offsets)
        return 1 - (distances - 1) / distances.max()

    def at(self, values: tf.Tensor, offset: int) -> tf.Tensor:
        """For each center, the one of `values` [blocks, span, ...] that is `offset` places away."""
        return values[:, self.margin + offset :][:, : self.centers.shape[1]]

    def pair_weights(self, dtype: str) -> tf.Tensor:
        """[blocks, span, centers]: how often word2vec would pair each word with each center, on average."""
        (_, span), (_, centers) = shape_of(self.ids), shape_of(self.centers)
        band = np.zeros((span, centers), dtype)
        band.flat[_places(span, centers, self.offsets)] = self.nearness.repeat(centers)
        sentence = tf.where(self.centers != PADDING, self.at(self.sentences, 0), -1)
        return tf.cast(self.sentences[:, :, None] == sentence[:, None], dtype) * band

    def own_places(self, dtype: str) -> tf.Tensor:
        """[span, centers]: 1 where a word is the center itself."""
        return tf.cast(np.eye(self.ids.shape[1], self.centers.shape[1], -self.margin), dtype)


def offsets_of(weights: tf.Tensor) -> np.ndarray:
    """Every offset, 0 too, that each center has in `weights` [blocks, span, centers]."""
    margin = (weights.shape[1] - weights.shape[2]) // 2
    return np.arange(-margin, margin + 1)


def by_offset(weights: tf.Tensor, offsets: Sequence[int] | np.ndarray) -> tf.Tensor:
    """`weights` [blocks, span, centers] as [blocks, offsets, centers]."""
    _, span, centers = weights.shape
    places = _places(span, centers, offsets).reshape(len(offsets), centers)
    return tf.gather(tf.reshape(weights, [-1, span * centers]), places, axis=1)


def _places(span: int, centers: int, offsets: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where, in a flattened [span, centers] matrix, each center meets its word at each offset."""
    columns = np.arange(centers)
    rows = columns + (span - centers) // 2 + np.array(offsets)[:, None]
    return (rows * centers + columns).ravel()
