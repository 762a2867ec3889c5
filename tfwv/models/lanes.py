"""Training on many cores: each thread has a copy of the weights, and the copies are merged often.

Splitting each operation of a step among threads gains little. The operations are short, a scatter has only
one thread, and every result crosses from one core's cache to another's. A lane keeps its steps on one core.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import tensorflow as tf

from tfwv import private
from tfwv.models.copied_weight import CopiedWeight, merge_rows, spread_rows
from tfwv.models.merging import Trainer, compiled
from tfwv.models.step_runner import StepRunner
from tfwv.nn.ops.random_stream import RandomStream

WARM_UP = 4  # copies stay apart for at most a quarter of the steps so far, since at first all changes quickly
# Merging is paid for by the work in between, which is counted in the numbers that the batches hold.
WORK_FOR_A_ROW, WORK_FOR_A_BUSY_ROW = 20, 64
MOST_ROUNDS = 64  # between merges, as callbacks wait for those
STREAM_GAP = 1_000_003  # between the random streams of two lanes


class Lanes(Trainer):
    """Runs a round of stacks side by side, in one program. The first lane has the model's own variables.

    The busiest rows are merged between any two rounds. The rest seldom meet, and wait for `merge`.

    Args:
        steps_left: The schedule's countdown.
    """

    def __init__(self, runner: StepRunner, model: keras.Model, count: int, steps_left: tf.Variable) -> None:
        super().__init__(runner)
        self.model, self.count, self.steps_left = model, count, steps_left
        self._copies: dict[Any, list[tf.Variable]] = {}
        self._streams = {stream.value.ref() for stream in random_states(model)}
        programs = compiled(merge_rows), compiled(spread_rows)  # weights of one shape share them
        self._weights = [
            CopiedWeight(self._copied(w.value), self._copied(model.optimizer.accumulator(w).value), *programs)
            for w in model.trainable_weights
        ]
        self._tables = set(self._copies)
        counters = *model.metrics_variables, private.step_counter(model.optimizer)
        self._counters = [self._copied(counter.value) for counter in counters]
        self._is_apart = False
        self._pool = ThreadPoolExecutor(count)

    def width(self, steps_before: int) -> int:
        return min(max(steps_before // (WARM_UP * self.runner.height), 1), self.count)

    def run(self, stacks: Sequence[tuple[int, Any]]) -> list[dict[str, float]]:
        calls = [self.runner.prepared(stack) for _, stack in stacks]
        if self._is_apart:
            self._on_threads(CopiedWeight.merge_busy, self._weights)
        elif len(stacks) > 1:
            self._part(*stacks[0])
        left = int(self.steps_left)
        for countdown, (count, _) in zip(self._copied(self.steps_left), stacks, strict=False):
            countdown.assign(left)
            left -= count
        totals = self.side_by_side(calls)
        self.steps_left.assign(left)
        return totals

    def side_by_side(self, calls: Sequence[tuple[Any, tuple]]) -> list[dict[str, float]]:
        """Runs each of the runner's `prepared` calls in a lane."""
        variables = [list(map(self._copied, program.variables)) for program, _ in calls]

        def run_lane(lane: int) -> dict[str, float]:
            own = [(copies[0], copies[lane]) for copies in variables[lane]]
            return self.runner.named(private.call_with_variables(*calls[lane], own))

        return self._on_threads(run_lane, range(len(calls)))

    def is_due(self, steps_apart: int, steps_before: int) -> bool:
        return not self._is_apart or steps_apart >= min(self._interval, steps_before / WARM_UP)

    def merge(self) -> list[dict[str, float]]:
        if not self._is_apart:
            return []
        self._is_apart = False
        self._on_threads(CopiedWeight.merge_all, self._weights)
        for weight in self.model.trainable_weights:
            if weight.constraint is not None:
                weight.assign(weight.constraint(weight))
        for own, *others, before in self._counters:
            own.assign_add(sum(other - before for other in others))
        return []

    def close(self) -> None:
        self._pool.shutdown()

    def _part(self, count: int, stack: Any) -> None:
        """Gives each lane the model as it is now, whatever the callbacks have done to it."""
        height, rows = self.runner.height, table_rows(self.model.trainable_weights)
        work = sum(part.shape.num_elements() for part in tf.nest.flatten(stack)) / count  # of a step
        self._interval = self.count * min(WORK_FOR_A_ROW * rows / work, MOST_ROUNDS * height)
        busy = math.ceil(work * height / WORK_FOR_A_BUSY_ROW)
        self._on_threads(lambda weight: weight.part(busy), self._weights)
        for key in self._copies.keys() - self._tables:
            self._refresh(self._copies[key])
        self._is_apart = True

    def _copied(self, variable: tf.Variable) -> list[tf.Variable]:
        """One for each lane, and a last one as it was when they parted. Until written, they share memory."""
        if variable.ref() not in self._copies:
            others = [tf.Variable(variable, trainable=False) for _ in range(self.count)]
            self._refresh(self._copies.setdefault(variable.ref(), [variable, *others]))
        return self._copies[variable.ref()]

    def _refresh(self, copies: list[tf.Variable]) -> None:
        own = copies[0].read_value()
        for lane, copy in enumerate(copies[1:], 1):
            copy.assign(own + lane * STREAM_GAP if copies[0].ref() in self._streams else own)

    def _on_threads(self, function: Callable, items: Iterable[Any]) -> list[Any]:
        return list(self._pool.map(function, items))


def random_states(model: keras.Model) -> list[keras.Variable]:
    """The variables behind the model's random draws, ours and Keras's."""
    ours = [layer.step for layer in private.all_layers(model) if isinstance(layer, RandomStream)]
    return ours + [variable for variable in model.variables if variable.name == "seed_generator_state"]


def table_rows(weights: Sequence[keras.Variable]) -> int:
    return sum(weight.shape[0] for weight in weights if len(weight.shape) > 1) or 1
