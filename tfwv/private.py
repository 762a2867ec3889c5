"""Every use of a private name of TensorFlow or Keras. When an upgrade breaks one, its test says which."""

import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf
from keras.src.saving import serialization_lib
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.framework import ops
from tensorflow.python.ops import resource_variable_ops
from tensorflow.python.training.coordinator import Coordinator


def require_tensorflow_backend() -> None:
    if (backend := keras.backend.backend()) != "tensorflow":
        raise ImportError(
            f"tfwv's layers run on TensorFlow, and Keras is set to {backend}. "
            "Set KERAS_BACKEND=tensorflow before importing Keras."
        )
    if os.environ.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true"):
        raise ImportError("tfwv needs Keras 3, and TF_USE_LEGACY_KERAS selects Keras 2. Unset it.")


def in_xla() -> bool:
    """Whether the graph being traced will be compiled."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def optimization_barrier(tensor: tf.Tensor) -> tf.Tensor:
    """`tensor`, in a compiled graph, which XLA may not fuse or fold into what reads it."""
    (result,) = xla.optimization_barrier(tensor)
    return tf.ensure_shape(result, tensor.shape)


@contextmanager
def quick_joins() -> Iterator[None]:
    """`strategy.run` sleeps a whole second if its replicas' threads end a moment late, as on a busy core."""
    wait = Coordinator.wait_for_stop
    Coordinator.wait_for_stop = lambda self, timeout=None: wait(self, timeout and min(timeout, 0.002))
    try:
        yield
    finally:
        Coordinator.wait_for_stop = wait


def host_counter() -> tf.Variable:
    """An int64 variable on the CPU, which no distribution strategy copies."""
    with tf.init_scope(), tf.device("CPU:0"):
        return resource_variable_ops.ResourceVariable(0, trainable=False, dtype=tf.int64)


def with_custom_gradient(function: Callable[..., tuple[tf.Tensor, Callable]], *inputs: Any) -> tf.Tensor:
    """`tf.custom_gradient(function)(*inputs)`, without its leak.

    TensorFlow registers the gradient for the life of the process, and with it the graph and every table that
    the graph reads. Here the graph owns the gradient.
    """
    result = tf.custom_gradient(function)(*inputs)
    if not tf.executing_eagerly():
        entry = ops._gradient_registry._registry[result.op.get_attr("_gradient_op_type").decode()]
        result.graph.add_to_collection("tfwv_gradients", entry["type"])
        entry["type"] = weakref.proxy(entry["type"])
    return result


def call_with_variables(
    program: Any, arguments: Any, replacements: Sequence[tuple[tf.Variable, tf.Variable]]
) -> Any:
    """Calls a concrete function with other variables in the place of those that it was traced with."""
    handles = {id(old.handle): new.handle for old, new in replacements}
    captured = [handles.get(id(tensor), tensor) for tensor in program.captured_inputs]
    return program._call_flat(tf.nest.flatten(arguments), captured)


class WrappedDataset(tf.data.Dataset):
    """The same elements as `inner`, in a class of our own."""

    def __init__(self, inner: tf.data.Dataset) -> None:
        self.inner = inner
        super().__init__(inner._variant_tensor)

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self.inner]

    @property
    def element_spec(self) -> Any:
        return self.inner.element_spec


def upstream_datasets(dataset: tf.data.Dataset) -> Iterator[tf.data.Dataset]:
    """`dataset`, and all that it was made from."""
    yield dataset
    for parent in dataset._inputs():
        yield from upstream_datasets(parent)


def accept_raw_inputs(layer: keras.Layer) -> None:
    """As in Keras's own string layers: a list of Python strings is one input, not many."""
    layer._convert_input_args = False
    layer._allow_non_tensor_positional_args = True


def keras_mask(tensor: Any) -> Any:
    return getattr(tensor, "_keras_mask", None)


def set_keras_mask(tensor: Any, mask: Any) -> None:
    tensor._keras_mask = mask


def all_layers(layer: keras.Layer) -> list[keras.Layer]:
    """`layer` and those within it, at any depth."""
    return layer._flatten_layers()


def clear_losses(layer: keras.Layer) -> None:
    """Forgets what `add_loss` was given, as calling the layer would."""
    layer._clear_losses()


def has_compiled_metrics(model: keras.Model) -> bool:
    return model._compile_metrics is not None


def restored_epoch(model: keras.Model) -> int | None:
    """Where `BackupAndRestore` wants training to start."""
    return model._initial_epoch


def variable_index(optimizer: keras.Optimizer, variable: Any) -> int:
    return optimizer._get_variable_index(variable)


def clipped(optimizer: keras.Optimizer, gradients: Sequence[Any]) -> list[Any]:
    return optimizer._clip_gradients(gradients)


def decays(optimizer: keras.Optimizer, variable: keras.Variable) -> bool:
    return bool(optimizer.weight_decay) and optimizer._use_weight_decay(variable)


def step_counter(optimizer: keras.Optimizer) -> keras.Variable:
    """The variable behind `iterations`."""
    return optimizer._iterations


def count_step(optimizer: keras.Optimizer) -> None:
    """Advances this replica's own copy of `iterations`, with no exchange."""
    counter = step_counter(optimizer).value
    tf.raw_ops.AssignAddVariableOp(resource=counter.handle, value=tf.ones((), counter.dtype))


def note_loaded(layer: keras.Layer) -> None:
    """Lets `loaded` find `layer` by name until the file being read has been read."""
    serialization_lib.record_object_after_deserialization(layer, ("tfwv", layer.name))


def loaded(name: str) -> keras.Layer | None:
    return serialization_lib.get_shared_object(("tfwv", name))


def mark_shared(layer: keras.Layer) -> None:
    """Makes a saved file say that `layer` is used twice.

    Keras notices only at the second use, and by then a nested model has copied the config of the first.
    """
    own = weakref.ref(layer)

    def get_config() -> dict[str, Any]:
        layer: Any = own()
        serialization_lib.record_object_after_serialization(layer, {"module": None})
        return type(layer).get_config(layer)

    vars(layer)["get_config"] = get_config
