"""An error for an id out of range that survives XLA, which clamps such ids and drops assertions."""

import keras
import tensorflow as tf

from tfwv.errors import InputError


class IdGuard(keras.metrics.Metric):
    """Counts bad ids, and raises as soon as Python can see the count.

    It is a metric, though it logs nothing, because Keras reads every layer's metrics from Python at the
    end of each epoch and each evaluation.
    """

    def __init__(self, size: int, subject: str) -> None:
        super().__init__(name="id_guard")
        self.size = size
        self.message = f"{subject} is out of range: it must be from 0 to {size - 1}."
        self.strays = self.add_variable((), "zeros", "int64", name="strays")
        #: Whether the graph being traced should fail instead, as a SavedModel must.
        self.asserts = False

    def checked(self, ids: tf.Tensor, used: tf.Tensor | bool = True) -> tf.Tensor:
        """`ids` as int32, made safe to gather. Those not `used` may be anything."""
        ids = ids if ids.dtype in (tf.int32, tf.int64) else tf.cast(ids, tf.int64)
        inside = (ids >= 0) & (ids < self.size)
        stray = tf.reduce_any(~inside & used)
        if tf.executing_eagerly() and stray:
            raise InputError(f"{self.message} Received: {int(ids[~inside & used][0])}")
        if self.asserts:
            with tf.control_dependencies([tf.debugging.Assert(~stray, [self.message])]):
                ids = tf.identity(ids)
        elif not tf.executing_eagerly():
            self.update_state(stray)
        return tf.cast(tf.where(inside, ids, 0), tf.int32)

    def spoiled(self, results: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """`results` with NaN for each id out of range, for graphs whose metrics nobody reads."""
        if tf.executing_eagerly():
            return results
        ids = tf.cast(ids, tf.int64)
        stray = ((ids < 0) | (ids >= self.size))[(..., *[None] * (results.shape.rank - ids.shape.rank))]
        return results + tf.where(stray, tf.constant(float("nan"), results.dtype), 0)

    def update_state(self, stray: tf.Tensor) -> None:
        if not tf.distribute.in_cross_replica_context():  # there, Keras is only tracing for shapes
            self.strays.value.assign_add(tf.cast(stray, self.strays.dtype))

    def result(self) -> dict:
        if tf.executing_eagerly() and self.strays.numpy():
            self.reset_state()
            raise InputError(self.message)
        return {}
