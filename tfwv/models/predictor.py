"""Any Keras model with one of the objectives as its output layer."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfwv.nn.objectives.objective import Objective, example_weights
from tfwv.nn.ops.tensors import shape_of
from tfwv.nn.tables.word_embedding import LOADED_TABLES


@keras.saving.register_keras_serializable(package="tfwv")
class Predictor(keras.Model):
    """Joins a `body`, which maps inputs to [batch, dim] or [batch, time, dim], to an objective as its `head`.

    A Keras loss never sees a layer's weights, which a sampled loss needs; this model gives the labels to the
    head instead. Compile it without a loss. `fit(x, y)` minimizes the head's fast loss, as a mean over the
    unmasked labels; validation reports the exact loss; `predict(x)` returns log-probabilities.

    Args:
        ignore_label: A label that marks padding. Use it when the body passes on no Keras mask, as the
            recurrent layers of some Keras versions do not.
    """

    def __init__(
        self, body: keras.Layer, head: Objective, ignore_label: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.body, self.head, self.ignore_label = body, head, ignore_label
        self._predicts_hidden = False

    def call(self, inputs: Any, training: bool | None = None) -> tf.Tensor:
        """Log-probabilities or, in training, just the body's output, which is all that the loss needs."""
        hidden = self.body(inputs, training=training)
        if not self.head.built:
            self.head.build(hidden.shape)
        return hidden if training else self.head(hidden)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        # In a graph, validation's log-probabilities are then computed only if a metric reads them.
        hidden = y_pred if training else self.body(x, training=False)
        shape = shape_of(hidden)[:-1]
        labeled = None if self.ignore_label is None else tf.reshape(y, shape) != self.ignore_label
        losses = self.head(hidden, y, sample_weight=sample_weight, mask=labeled, training=training)
        count = tf.reduce_sum(
            example_weights(shape, losses.dtype, labeled, getattr(hidden, "_keras_mask", None))
        )
        loss = tf.math.divide_no_nan(tf.reduce_sum(losses), count) + sum(self.losses)
        return loss / tf.distribute.get_strategy().num_replicas_in_sync

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        self._predicts_hidden = True
        try:
            return super().train_step(data)
        finally:
            self._predicts_hidden = False

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> dict[str, tf.Tensor]:
        predictions = self.head(y_pred) if self._predicts_hidden and self._compile_metrics else y_pred
        return super().compute_metrics(x, y, predictions, sample_weight)

    def get_config(self) -> dict[str, Any]:
        layers = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in ("body", "head")}
        return {"name": self.name, "ignore_label": self.ignore_label, **layers}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        body = keras.saving.deserialize_keras_object(config["body"])
        LOADED_TABLES.update((layer.name, layer) for layer in getattr(body, "layers", [body]))
        return cls(**config | {"body": body, "head": keras.saving.deserialize_keras_object(config["head"])})
