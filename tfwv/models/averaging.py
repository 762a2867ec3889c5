"""Merging replicas that have each trained alone for a while."""

import keras
import tensorflow as tf

from tfwv import devices
from tfwv.models.merging import Merge, Trainer, compiled, merged_growth
from tfwv.models.step_runner import STATIC_SHAPES, StepRunner

#: Of each weight, with its accumulators.
Values = list[tuple[tf.Tensor, tf.Tensor]]


class ReplicaMerger(Trainer):
    """Brings each replica's copy of the weights and accumulators to one common value."""

    def __init__(self, runner: StepRunner, model: keras.Model, interval: int) -> None:
        super().__init__(runner)
        self.interval, self.strategy = interval, model.distribute_strategy
        self.weights = model.trainable_weights
        self.accumulators = [model.optimizer.accumulator(weight) for weight in self.weights]
        self._program = tf.function(self._on_replicas, autograph=False)
        # Tensors, since the chief would send the first values of new variables to every worker.
        self._last = tf.function(self._everywhere, autograph=False)()

    def is_due(self, steps_apart: int, steps_before: int) -> bool:
        """Merges come sooner at the start, when the replicas would each settle on axes of their own."""
        return steps_apart >= min(self.interval, steps_before)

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
        context = tf.distribute.get_replica_context()
        changes = [context.all_reduce("SUM", part) for part in compiled(self._changes)(last)]
        return compiled(self._apply)(last, *changes)

    def _changes(self, last: Values) -> tuple[list[tf.Tensor], ...]:
        """What this replica has added to the weights, the `squares` of that, and to the accumulators."""
        moves, growths = zip(*tf.nest.map_structure(tf.subtract, self._values(), last), strict=True)
        squares = [Merge(before).squares(move) for (before, _), move in zip(last, moves, strict=True)]
        # Half precision halves the traffic, and its error is far below the noise of the steps themselves.
        return [tf.cast(move, tf.float16) for move in moves], squares, list(growths)

    def _apply(self, last: Values, *changes: list[tf.Tensor]) -> Values:
        for weight, accumulator, (values, sums), move, squares, growth in zip(
            self.weights, self.accumulators, last, *changes, strict=True
        ):
            values = Merge(values).result(tf.cast(move, values.dtype), squares)
            weight.value.assign(values if weight.constraint is None else weight.constraint(values))
            accumulator.value.assign(sums + merged_growth(growth, self.strategy.num_replicas_in_sync))
        return self._values()
