"""A SavedModel of a Keras model's likeliest labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from tfwv import private
from tfwv.errors import InputError
from tfwv.export.saved_model import write_saved_model
from tfwv.io.paths import StrPath
from tfwv.nn.ops.id_guard import IdGuard
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.nn.text.text_to_ids import TextToIds


def input_spec(model: keras.Model, body: keras.Layer) -> Any:
    """What `model` takes, for any batch. Keras keeps only the shapes, and takes every input for floats."""
    inputs = getattr(body, "inputs", None)
    if inputs and not isinstance(body, keras.Sequential):
        return tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), body.input)
    shape = (model.get_build_config() or {}).get("input_shape") or (inputs and inputs[0].shape)
    if not isinstance(shape, tuple | list) or not all(isinstance(size, int | None) for size in shape):
        raise InputError(
            "The model's input is not known. Give input_signature or, for one array, call the model first."
        )
    dtype, layers = inputs[0].dtype if inputs else "float32", private.all_layers(body)
    if any(isinstance(layer, TextToIds | keras.layers.TextVectorization) for layer in layers):
        dtype = "string"
    elif dtype == "float32" and any(isinstance(x, WordEmbedding | keras.layers.Embedding) for x in layers):
        dtype = "int32"
    return tf.TensorSpec([None, *shape[1:]], dtype, "inputs")


def export_predictions(
    model: keras.Model, spec: Any, path: StrPath, k: int, exclude_inputs: bool, overwrite: bool
) -> None:
    """See `Predictor.export`."""
    if exclude_inputs and not (isinstance(spec, tf.TensorSpec) and spec.dtype.is_integer):
        raise InputError(f"exclude_inputs needs one input, of ids. Received: {spec}")

    def serve(inputs: Any) -> tf.Tensor:
        return model(inputs, training=False)

    def top_k(inputs: Any) -> dict[str, tf.Tensor]:
        own = tf.reshape(inputs, [tf.shape(inputs)[0], -1]) if exclude_inputs else None
        scores, ids = model.top_k(inputs, min(k, model.head.vocabulary_size), own)
        return {"ids": ids, "log_probabilities": scores}

    parts = [part for layer in private.all_layers(model) for part in vars(layer).values()]
    module = tf.Module()
    module.serve, module.top_k = (
        tf.function(f, input_signature=[spec], autograph=False) for f in (serve, top_k)
    )
    with _asserting([part for part in parts if isinstance(part, IdGuard)]):
        traced = {
            "serving_default": module.top_k.get_concrete_function(),
            "serve": module.serve.get_concrete_function(),
        }
        module.used = list(traced["serve"].variables)  # not the model, which would bring its optimizer
        module.tables = [part for part in parts if _is_lookup(part)]
        write_saved_model(module, traced, path, overwrite=overwrite)


@contextmanager
def _asserting(guards: list[IdGuard]) -> Iterator[None]:
    for guard in guards:
        guard.asserts = True
    try:
        yield
    finally:
        for guard in guards:
            guard.asserts = False


def _is_lookup(part: Any) -> bool:
    return isinstance(part, tf.Module | tf.saved_model.experimental.TrackableResource)
