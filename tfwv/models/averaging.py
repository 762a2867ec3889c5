"""Merging replicas that have each trained alone for a while."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv import devices
from tfwv.models.merging import Merge, Trainer, compiled, merged_growth
from tfwv.models.step_runner import StepRunner, on_replicas

#: Of each weight, with its accumulators.
Values = list[tuple[tf.Tensor, tf.Tensor]]


class ReplicaMerger(Trainer):
    """Brings each replica's copy of the weights and accumulators to one common value."""

    def __init__(self, runner: StepRunner, model: keras.Model, interval: int) -> None:
        super().__init__(runner)
        self.interval, self.strategy = interval, model.distribute_strategy
        self.weights = model.trainable_weights
        self.accumulators = [model.optimizer.accumulator(weight) for weight in self.weights]
        self._sums: list[np.ndarray] = []  # of each stack since the last merge, [local replicas, logs]
        self._program = tf.function(self._merge_everywhere, autograph=False)
        # Tensors, since the chief would send the first values of new variables to every worker.
        self._last = tf.function(self._everywhere, autograph=False)()

    def run(self, stacks: Sequence[tuple[int, Any]]) -> list[dict[str, float]]:
        """Even the totals wait: exchanging them would hold each replica to the slowest one's pace."""
        for _, stack in stacks:
            program, arguments = self.runner.prepared(stack)
            with devices.explaining_memory(self.strategy):
                self._sums.append(np.stack(self.strategy.experimental_local_results(program(*arguments))))
        return []

    def is_due(self, steps_apart: int, steps_before: int) -> bool:
        """Merges come sooner at the start, when the replicas would each settle on axes of their own."""
        return steps_apart >= min(self.interval, steps_before)

    def merge(self) -> list[dict[str, float]]:
        local, self._sums = iter(np.sum(self._sums, 0)), []
        sums = self.strategy.experimental_distribute_values_from_function(lambda _: tf.constant(next(local)))
        with devices.explaining_memory(self.strategy):
            self._last, total = self._program(self._last, sums)
        return [self.runner.named(total)]

    def _everywhere(self) -> Values:
        return on_replicas(self.strategy, self._values)

    def _values(self) -> Values:
        return [
            (weight.value.read_value(), sums.value.read_value())
            for weight, sums in zip(self.weights, self.accumulators, strict=True)
        ]

    def _merge_everywhere(self, last: Values, sums: Any) -> tuple[Values, tf.Tensor]:
        merged = on_replicas(self.strategy, self._merge, last)
        return merged, self.strategy.reduce("SUM", sums, axis=None)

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
