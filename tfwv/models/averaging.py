"""Merging replicas that have each trained alone for a while."""

from functools import partial

import keras
import tensorflow as tf

from tfwv import devices
from tfwv.models.step_runner import STATIC_SHAPES

#: Of each weight, with its accumulators.
Values = list[tuple[tf.Tensor, tf.Tensor]]


class ReplicaMerger:
    """Brings each replica's copy of the weights and accumulators to one common value.

    The mean of the replicas' changes would shrink the steps of a rare word that only one of them saw, and
    the sum would overshoot for a common word that all moved alike. So each row's summed change is scaled by
    Σ|change|² / |Σ change|², at most 1: that is the sum for unrelated changes and the mean for equal ones.
    """

    def __init__(self, model: keras.Model, interval: int) -> None:
        self.interval, self.strategy = interval, model.distribute_strategy
        self.weights = model.trainable_weights
        self.accumulators = [model.optimizer.accumulator(weight) for weight in self.weights]
        self._program = tf.function(self._on_replicas, autograph=False)
        # Tensors, since the chief would send the first values of new variables to every worker.
        self._last = tf.function(self._everywhere, autograph=False)()

    def is_due(self, steps_alone: int, steps_before: int) -> bool:
        """Merges come sooner at the start, when the replicas would each settle on axes of their own."""
        return steps_alone >= min(self.interval, steps_before)

    def merge(self) -> None:
        with devices.explaining_memory(self.strategy):
            self._last = self._program(self._last)

    def _everywhere(self) -> Values:
        return self.strategy.run(self._values)

    def _values(self) -> Values:
        return [
            (weight.value.read_value(), sums.value.read_value())
            for weight, sums in zip(self.weights, self.accumulators, strict=True)
        ]

    def _on_replicas(self, last: Values) -> Values:
        return self.strategy.run(self._merge, (last,), options=STATIC_SHAPES)

    def _merge(self, last: Values) -> Values:
        compiled = partial(tf.function, jit_compile=True, autograph=False)
        context = tf.distribute.get_replica_context()
        changes = [context.all_reduce("SUM", part) for part in compiled(self._changes)(last)]
        return compiled(self._apply)(last, *changes)

    def _changes(self, last: Values) -> tuple[list[tf.Tensor], ...]:
        """What this replica has added to the weights, each row's square of that, and to the accumulators."""
        moves, growths = zip(*tf.nest.map_structure(tf.subtract, self._values(), last), strict=True)
        # Half precision halves the traffic, and its error is far below the noise of the steps themselves.
        return [tf.cast(move, tf.float16) for move in moves], list(map(_row_squares, moves)), list(growths)

    def _apply(self, last: Values, *changes: list[tf.Tensor]) -> Values:
        for weight, accumulator, (values, sums), move, squares, growth in zip(
            self.weights, self.accumulators, last, *changes, strict=True
        ):
            move = tf.cast(move, values.dtype)
            values += move * tf.minimum(tf.math.divide_no_nan(squares, _row_squares(move)), 1)
            weight.value.assign(values if weight.constraint is None else weight.constraint(values))
            # What each replica forgot is averaged, or their sum could take an accumulator below 0.
            accumulator.value.assign(sums + tf.maximum(growth, growth / self.strategy.num_replicas_in_sync))
        return self._values()


def _row_squares(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(values), list(range(1, values.shape.rank)), keepdims=True)
