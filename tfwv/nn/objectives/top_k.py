"""An objective's best answers, as a step of a Functional model."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfwv.nn.ops.tensors import shape_of


def padded_ids(ids: Any) -> tf.Tensor:
    """Lists of ids, ragged or not, as one int32 tensor padded with -1."""
    ids = tf.ragged.constant(ids, tf.int64) if isinstance(ids, list) else ids
    return tf.cast(
        ids.to_tensor(-1) if isinstance(ids, tf.RaggedTensor) else tf.convert_to_tensor(ids), tf.int32
    )


def best_ids(scores: tf.Tensor, k: int, exclude: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """The `k` highest of `scores` [..., ids] and their ids; -1 where none is left or a score is NaN."""
    *shape, size = shape_of(scores)
    if exclude is not None:
        if 1 < exclude.shape.rank < scores.shape.rank:  # a history stands for each of its time steps
            exclude = exclude[:, None]
        flat, count = tf.reshape(scores, [-1, size]), shape_of(exclude)[-1]
        ids = tf.reshape(tf.broadcast_to(exclude, [*shape, count]), [shape_of(flat)[0], count])
        places = tf.stack(
            [tf.range(tf.shape(ids)[0])[:, None] + 0 * ids, tf.maximum(tf.minimum(ids, size - 1), 0)], -1
        )
        penalty = tf.where((ids >= 0) & (ids < size), tf.cast(-float("inf"), scores.dtype), 0)
        scores = tf.reshape(tf.tensor_scatter_nd_add(flat, places, penalty), shape_of(scores))
    values, ids = tf.math.top_k(scores, k)
    return values, tf.where(values > -float("inf"), ids, -1)


@keras.saving.register_keras_serializable(package="tfwv")
class TopK(keras.layers.Layer):
    """What `head.top_k` makes when it is given symbolic tensors."""

    def __init__(self, head: keras.Layer, k: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.head, self.k = head, k
        self.autocast = False

    def build(self, hidden_shape: tuple) -> None:
        if not self.head.built:
            self.head.build(hidden_shape)

    def call(self, hidden: tf.Tensor, exclude: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        return self.head.top_k(hidden, self.k, exclude)

    def compute_output_spec(self, hidden: Any, exclude: Any = None) -> tuple[keras.KerasTensor, ...]:
        shape = (*hidden.shape[:-1], self.k)
        return keras.KerasTensor(shape, self.head.variable_dtype), keras.KerasTensor(shape, "int32")

    def compute_mask(self, hidden: Any, previous_mask: Any) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"head": keras.saving.serialize_keras_object(self.head), "k": self.k}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"head": keras.saving.deserialize_keras_object(config["head"])})
