"""Any Keras model with one of the objectives as its output layer."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfwv import private
from tfwv.export.predictions import export_predictions, input_spec
from tfwv.io.paths import StrPath
from tfwv.models.saving import check_keras_path
from tfwv.nn.objectives.objective import Objective, example_weights
from tfwv.nn.ops.tensors import shape_of


@keras.saving.register_keras_serializable(package="tfwv")
class Predictor(keras.Model):
    """Joins a `body`, which maps inputs to [batch, dim] or [batch, time, dim], to an objective as its `head`.

    A Keras loss never sees a layer's weights, which a sampled loss needs; this model gives the labels to the
    head instead. Compile it without a loss. `fit(x, y)` minimizes the head's fast loss, as a mean over the
    unmasked labels; validation reports the exact loss; `predict(x)` returns log-probabilities.

    Args:
        body: Any layer or model.
        head: An objective, such as `SampledSoftmax`.
        ignore_label: A label that marks padding. Use it when the body passes on no Keras mask, as the
            recurrent layers of some Keras versions do not.

    >>> from tfwv.layers import SampledSoftmax, WordEmbedding
    >>> model = Predictor(WordEmbedding(100, 8), SampledSoftmax(100, 16))
    >>> model(np.array([4, 17])).shape, model.top_k(np.array([4, 17]), k=3)[1].shape
    (TensorShape([2, 100]), TensorShape([2, 3]))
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

    def top_k(self, inputs: Any, k: int = 10, exclude: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
        """The log-probabilities and ids [..., k] of the likeliest labels. See `Objective.top_k`."""
        return self.head.top_k(self.body(inputs, training=False), k, exclude)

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
        count = tf.reduce_sum(example_weights(shape, losses.dtype, labeled, private.keras_mask(hidden)))
        loss = tf.math.divide_no_nan(tf.reduce_sum(losses), count) + sum(self.losses)
        return loss / tf.distribute.get_strategy().num_replicas_in_sync

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        self._predicts_hidden = True
        try:
            return super().train_step(data)
        finally:
            self._predicts_hidden = False

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> dict[str, tf.Tensor]:
        if self._predicts_hidden and private.has_compiled_metrics(self):
            y_pred = self.head(y_pred)
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def predict(self, *args: Any, **kwargs: Any) -> np.ndarray:
        log_probabilities = super().predict(*args, **kwargs)
        self.get_metrics_result()  # raises for an id out of range
        return log_probabilities

    def save(
        self, filepath: StrPath, overwrite: bool = True, zipped: bool | None = None, **kwargs: Any
    ) -> None:
        super().save(check_keras_path(filepath), overwrite, zipped, **kwargs)

    def export(
        self,
        filepath: StrPath,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        *,
        top_k: int = 10,
        exclude_inputs: bool = False,
        overwrite: bool = False,
        **kwargs: Any,
    ) -> None:
        """Writes a SavedModel whose default signature gives the `ids` and `log_probabilities` of the `top_k`.

        Its `serve` gives the whole distribution, as do Keras's other formats.

        Args:
            input_signature: A list of one `tf.TensorSpec`. By default the body's:
                strings for a text layer, int32 for a table.
            exclude_inputs: Whether an example's own ids, such as a history, are left out of its answer.
        """
        signature = input_signature or [input_spec(self, self.body)]
        if format == "tf_saved_model":
            export_predictions(self, signature[0], filepath, top_k, exclude_inputs, overwrite)
        else:
            super().export(filepath, format, verbose, signature, **kwargs)

    def get_config(self) -> dict[str, Any]:
        layers = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in ("body", "head")}
        # A body that makes its own layers names them anew when it is loaded, so a tied one is found by place.
        tied = next(
            (i for i, layer in enumerate(private.all_layers(self.body)) if layer is self.head.tied_to), None
        )
        return {"name": self.name, "ignore_label": self.ignore_label, "tied_layer": tied, **layers}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        body, head = keras.saving.deserialize_keras_object(config["body"]), config["head"]
        if (table := head["config"].get("tied_to")) is not None:
            layers, place = private.all_layers(body), config.get("tied_layer")
            named = (layer for layer in layers if layer.name == table["config"]["name"])  # as format 1 has it
            table = next(named, table) if place is None else layers[place]
            head = head | {"config": head["config"] | {"tied_to": table}}
        return cls(
            body, keras.saving.deserialize_keras_object(head), config["ignore_label"], name=config["name"]
        )
