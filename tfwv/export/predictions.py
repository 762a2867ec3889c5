"""A SavedModel of a Keras model's likeliest labels."""

from typing import Any

import keras
import tensorflow as tf

from tfwv import private
from tfwv.errors import InputError
from tfwv.export.saved_model import write_saved_model
from tfwv.io.paths import StrPath
from tfwv.nn.tables.word_embedding import WordEmbedding


def input_spec(model: keras.Model, body: keras.Layer) -> Any:
    """What `model` takes, for any batch. Keras keeps only the shapes, and takes every input for floats."""
    layers = private.all_layers(body)
    has_table = any(isinstance(layer, WordEmbedding | keras.layers.Embedding) for layer in layers)
    inputs = getattr(body, "inputs", None)
    if inputs and not isinstance(body, keras.Sequential):
        return tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), body.input)
    shape = (model.get_build_config() or {}).get("input_shape") or (inputs and inputs[0].shape)
    if not shape:
        raise InputError(
            "The model's input is not known yet. Call it on a batch first, or give input_signature."
        )
    dtype = inputs[0].dtype if inputs else "float32"
    return tf.TensorSpec([None, *shape[1:]], "int32" if has_table and dtype == "float32" else dtype, "inputs")


def export_predictions(
    model: keras.Model, spec: Any, path: StrPath, k: int, exclude_inputs: bool, overwrite: bool
) -> None:
    """See `Predictor.export`."""

    def checked(scores: tf.Tensor) -> tf.Tensor:
        known = tf.debugging.Assert(~tf.reduce_any(tf.math.is_nan(scores)), ["An id is out of range."])
        with tf.control_dependencies([known]):
            return tf.identity(scores)

    def serve(inputs: Any) -> tf.Tensor:
        return checked(model(inputs, training=False))

    def top_k(inputs: Any) -> dict[str, tf.Tensor]:
        own = tf.reshape(inputs, [tf.shape(inputs)[0], -1]) if exclude_inputs else None
        hidden = checked(model.body(inputs, training=False))
        scores, ids = model.head.top_k(hidden, min(k, model.head.vocabulary_size), own)
        return {"ids": ids, "log_probabilities": scores}

    module = tf.Module()
    module.serve, module.top_k = (
        tf.function(f, input_signature=[spec], autograph=False) for f in (serve, top_k)
    )
    traced = {
        "serving_default": module.top_k.get_concrete_function(),
        "serve": module.serve.get_concrete_function(),
    }
    module.used = list(traced["serve"].variables)  # not the model, which would bring its optimizer
    module.tables = [
        part for layer in private.all_layers(model) for part in vars(layer).values() if _is_lookup(part)
    ]
    write_saved_model(module, traced, path, overwrite=overwrite)


def _is_lookup(part: Any) -> bool:
    return isinstance(part, tf.Module | tf.saved_model.experimental.TrackableResource)
