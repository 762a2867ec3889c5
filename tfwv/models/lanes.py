"""Training on many cores: each thread has a copy of the weights, and the copies are merged often.

Splitting each operation of a step among threads gains little. The operations are short, a scatter has only
one thread, and every result crosses from one core's cache to another's. A lane keeps its steps on one core.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv import private
from tfwv.models.merging import Trainer, compiled, merged_growth, merged_move, row_squares
from tfwv.models.step_runner import StepRunner
from tfwv.nn.ops.random_stream import RandomStream

WARM_UP = 4  # copies stay apart for at most a quarter of the steps so far, since at first all changes quickly
# Merging is paid for by the work in between, which is counted in the numbers that the batches hold.
WORK_FOR_A_ROW, WORK_FOR_A_BUSY_ROW = 32, 64
MOST_ROUNDS = 64  # between merges, as callbacks wait for those
STREAM_GAP = 1_000_003  # between the random streams of two lanes


class Lanes(Trainer):
    """Runs a round of stacks side by side, in one program. The first lane has the model's own variables.

    The busiest rows are merged between any two rounds. The rest hardly meet, and wait for `merge`.

    Args:
        steps_left: The schedule's countdown.
    """

    def __init__(self, runner: StepRunner, model: keras.Model, count: int, steps_left: tf.Variable) -> None:
        super().__init__(runner)
        self.count, self.steps_left = count, steps_left
        self.weights = model.trainable_weights
        self.accumulators = [model.optimizer.accumulator(weight).value for weight in self.weights]
        self.counters = [
            each.value for each in (*model.metrics_variables, private.step_counter(model.optimizer))
        ]
        self._streams = {stream.value.ref() for stream in random_states(model)}
        self._tables = {each.ref() for each in (*(w.value for w in self.weights), *self.accumulators)}
        self._copies: dict[Any, list[tf.Variable]] = {}
        self._busy: list[tf.Tensor] | None = None  # while the lanes are apart
        self._pool = ThreadPoolExecutor(count)
        self._merge_rows, self._spread_tables = compiled(self._merge), compiled(self._spread)

    def width(self, steps_before: int) -> int:
        return min(max(steps_before // (WARM_UP * self.runner.height), 1), self.count)

    def run(self, stacks: Sequence[tuple[int, Any]]) -> list[dict[str, float]]:
        if len(stacks) == 1 and self._busy is None:
            return super().run(stacks)
        calls = [self.runner.prepared(stack) for _, stack in stacks]
        if self._busy is None:
            self._part(*stacks[0])
        else:
            self._merge_rows(self._busy)
        left = int(self.steps_left)
        for countdown, (count, _) in zip(self.copies(self.steps_left), stacks, strict=False):
            countdown.assign(left)
            left -= count
        totals = self.side_by_side(calls)
        self.steps_left.assign(left)
        return totals

    def side_by_side(self, calls: Sequence[tuple[Any, tuple]]) -> list[dict[str, float]]:
        """Runs each of the runner's `prepared` calls in a lane."""
        variables = [[self.copies(variable) for variable in program.variables] for program, _ in calls]

        def run_lane(lane: int) -> dict[str, float]:
            own = [(copies[0], copies[lane]) for copies in variables[lane]]
            return self.runner.named(private.call_with_variables(*calls[lane], own))

        return list(self._pool.map(run_lane, range(len(calls))))

    def is_due(self, steps_apart: int, steps_before: int) -> bool:
        return self._busy is None or steps_apart >= min(self._interval, steps_before / WARM_UP)

    def merge(self) -> None:
        if self._busy is None:
            return
        self._busy = None
        self._merge_rows([None] * len(self.weights))
        for counter in self.counters:
            own, *others, before = self.copies(counter)
            own.assign_add(sum(other - before for other in others))

    def close(self) -> None:
        self._pool.shutdown()
        del self._copies, self._merge_rows, self._spread_tables  # a cycle would keep the copies' memory

    def copies(self, variable: tf.Variable) -> list[tf.Variable]:
        """One for each lane, and a last one as it was when they parted. Until written, they share memory."""
        if variable.ref() not in self._copies:
            with tf.init_scope():
                others = [tf.Variable(variable, trainable=False) for _ in range(self.count)]
            self._copies[variable.ref()] = [variable, *others]
            self._refresh(variable)
        return self._copies[variable.ref()]

    def _part(self, count: int, stack: Any) -> None:
        """Gives each lane the model as it is now, whatever the callbacks have done to it."""
        for counter in self.counters:
            self.copies(counter)
        self._spread_tables()
        for copies in self._copies.values():
            self._refresh(copies[0])
        work = sum(part.shape.num_elements() for part in tf.nest.flatten(stack)) / count  # of a step
        height = self.runner.height
        self._interval = self.count * min(
            WORK_FOR_A_ROW * table_rows(self.weights) / work, MOST_ROUNDS * height
        )
        busy = math.ceil(work * height / WORK_FOR_A_BUSY_ROW)
        self._busy = [_largest(sums.numpy(), busy) for sums in self.accumulators]

    def _refresh(self, variable: tf.Variable) -> None:
        if variable.ref() not in self._tables:
            for lane, copy in enumerate(self.copies(variable)[1:], 1):
                copy.assign(variable + lane * STREAM_GAP if variable.ref() in self._streams else variable)

    def _spread(self) -> None:
        for table in (*(weight.value for weight in self.weights), *self.accumulators):
            for copy in self.copies(table)[1:]:
                copy.assign(table)

    def _merge(self, busy: list[tf.Tensor | None]) -> None:
        """Merges the `busy` rows of each weight, in every lane. None is all its rows, in the first lane."""

        def weights(moves: list[tf.Tensor]) -> tf.Tensor:
            return merged_move(tf.add_n(moves), tf.add_n(list(map(row_squares, moves))))

        def accumulators(growths: list[tf.Tensor]) -> tf.Tensor:
            return merged_growth(tf.add_n(growths), self.count)

        for weight, sums, rows in zip(self.weights, self.accumulators, busy, strict=True):
            _merge_table(self.copies(weight.value), rows, weights)
            _merge_table(self.copies(sums), rows, accumulators)
            if rows is None and weight.constraint is not None:
                weight.value.assign(weight.constraint(weight))


def _merge_table(copies: list[tf.Variable], rows: tf.Tensor | None, combined: Callable) -> None:
    *lanes, before = (copy.read_value() if rows is None else tf.gather(copy, rows) for copy in copies)
    values = before + combined([lane - before for lane in lanes])
    if rows is not None:
        for copy in copies:
            copy.scatter_nd_update(rows[:, None], values)
    else:  # `_spread` hands on a whole table, later. A scalar has no rows, and is merged in every round.
        for copy in copies[:1] if values.shape.rank else copies:
            copy.assign(values)


def random_states(model: keras.Model) -> list[keras.Variable]:
    """The variables behind the model's random draws, ours and Keras's."""
    ours = [layer.step for layer in private.all_layers(model) if isinstance(layer, RandomStream)]
    return ours + [variable for variable in model.variables if variable.name == "seed_generator_state"]


def table_rows(weights: Sequence[keras.Variable]) -> int:
    return sum(weight.shape[0] for weight in weights if len(weight.shape) > 1) or 1


def _largest(values: np.ndarray, count: int) -> tf.Tensor | None:
    """Where the largest of `values` are, in order. None for a scalar."""
    if not values.ndim:
        return None
    return tf.constant(np.sort(np.argpartition(-values, min(count, len(values)) - 1)[:count]), tf.int32)
