"""Making and reading weights in ways that stay sparse and static under XLA."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv import private


def shape_of(tensor: tf.Tensor) -> list[Any]:
    """The shape, with a Python number wherever the size is known."""
    dynamic = tf.shape(tensor)
    return [dynamic[axis] if size is None else size for axis, size in enumerate(tensor.shape)]


def padded(values: tf.Tensor, multiple: int) -> tf.Tensor:
    """`values` with zeros, up to a length that is such a multiple."""
    return tf.pad(values, [[0, -shape_of(values)[0] % multiple]] + [[0, 0]] * (values.shape.rank - 1))


def materialized(tensor: tf.Tensor) -> tf.Tensor:
    """The same values, computed once. XLA would otherwise redo the work inside each loop that reads them."""
    return private.optimization_barrier(tensor) if private.in_xla() else tensor


def array_weight(layer: keras.Layer, name: str, value: np.ndarray, trainable: bool = False) -> keras.Variable:
    """A weight that starts as `value`. Lookup tables are weights too, or XLA would compile them in."""
    dtype = "int64" if value.dtype.kind == "i" else layer.variable_dtype  # int32 ones cannot live on a GPU
    return layer.add_weight(
        value.shape,
        lambda *_, **__: value.astype(dtype),
        dtype,
        trainable=trainable,
        autocast=False,
        name=name,
    )


def look_up(table: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
    """Rows of an integer `array_weight`, as int32."""
    return tf.cast(tf.gather(table.value, ids), tf.int32)


def gather_rows(table: keras.Variable, ids: tf.Tensor, frozen: int = 0) -> tf.Tensor:
    """Reads only the rows named, with a sparse gradient that is 0 for the first `frozen` rows."""
    rows = tf.gather(table.value, ids)
    if not frozen:
        return rows
    is_frozen = (ids < frozen)[(..., *[None] * (len(table.shape) - 1))]
    return tf.where(is_frozen, tf.stop_gradient(rows), rows)


class LeanStore:
    """Hands Keras's weight file views of float32 tables. Given the variables, it copies each one twice."""

    def __init__(self, store: Any) -> None:
        self.store = store

    def __setitem__(self, key: str, weight: keras.Variable) -> None:
        is_table = weight.dtype == "float32" and len(weight.shape) == 2
        self.store[key] = np.asarray(memoryview(tf.convert_to_tensor(weight.value))) if is_table else weight
