"""Any Keras model with one of the objectives as its output layer."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfwv.layers import Objective
from tfwv.layers.objective import example_weights
from tfwv.layers.tensors import shape_of


@keras.saving.register_keras_serializable(package="tfwv")
class Predictor(keras.Model):
    """Joins a `body`, which maps inputs to [batch, dim] or [batch, time, dim], to an objective as its `head`.

    A Keras loss never sees a layer's weights, which a sampled loss needs; this model gives the labels to the
    head instead. Compile it without a loss. `fit(x, y)` minimizes the head's fast loss, as a mean over the
    unmasked labels; validation reports the exact loss; `predict(x)` returns log-probabilities.
    """

    def __init__(self, body: keras.Layer, head: Objective, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.body, self.head = body, head

    def build(self, input_shape: Any) -> None:
        if not self.body.built:
            self.body.build(input_shape)

    def call(self, inputs: Any, training: bool | None = None) -> tf.Tensor:
        hidden = self.body(inputs, training=training)
        if not self.head.built:
            self.head.build(hidden.shape)
        return hidden if training else self.head(hidden)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        hidden = y_pred if training else self.body(x, training=False)
        mask = getattr(hidden, "_keras_mask", None)
        losses = self.head(hidden, y, sample_weight=sample_weight, mask=mask, training=training)
        count = tf.reduce_sum(example_weights(shape_of(losses), losses.dtype, mask))
        loss = tf.math.divide_no_nan(tf.reduce_sum(losses), count) + sum(self.losses)
        return loss / tf.distribute.get_strategy().num_replicas_in_sync
