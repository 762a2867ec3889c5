"""The training loop that any Keras model can borrow."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import reduce
from itertools import islice
from typing import Any

import keras
import tensorflow as tf

from tfwv import private
from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.models.averaging import ReplicaMerger
from tfwv.models.batches import Batches
from tfwv.models.lane_count import default_lanes
from tfwv.models.lanes import Lanes
from tfwv.models.merging import Trainer
from tfwv.models.schedule import Schedule
from tfwv.models.step import BatchTotals, Means, Step
from tfwv.models.step_runner import StepRunner, add_totals
from tfwv.settings.fields import MAX_LANES

Logs = dict[str, float]
type Callbacks = Sequence[keras.callbacks.Callback] | keras.callbacks.CallbackList | None

DIVERGED = 1e6  # a mean loss that no objective reaches with usable weights
HEAD_START = 16_384  # A warm start counts as this many steps, over the square of the number of copies.


class Engine:
    """Keras's `fit` and `evaluate`, with many steps in one XLA program, from any step, under any strategy.

    Make one after `compile`, and let the model's `train_step` and `test_step` return the engine's. Batches
    should keep one shape, with zeros for padding. A `RowAdagrad`'s rate falls linearly to 0 over a `fit`.

    Args:
        model: A compiled model with all its weights.
        batch_totals: Takes a batch and whether it is for training. Returns the sum of its losses as `loss`,
            the number of its examples as `weight`, and any other sums, whose means are logged.
        steps_per_execution: Steps between two calls of the callbacks. With one lane, it does not change the
            result.
        lanes: Threads that each train a copy of the weights on stacks of that many steps. Callbacks run when
            the copies are merged. By default, as many as the cores, the memory and the run's length allow.
        average_every: Under a distribution strategy, lets each replica train alone and merges them after
            about this many steps, rather than exchanging gradients at every step.
        usual_rows: For data of this kind, the first axis of a batch of the size that the optimizer suits.
        report: Changes the logs before they are shown.

    Attributes:
        totals: The sums behind the logs of the epoch under way.
        is_warm: Whether the weights start near their end, so that more copies may part, and sooner.
        lanes: How many the last `fit` had. The same number gives the same result on any number of cores.

    >>> class Line(keras.Model):
    ...     def build(self, _=None):
    ...         self.slope = self.add_weight((1,), "zeros")
    ...
    ...     def totals(self, batch, training):
    ...         return {"loss": tf.reduce_sum((self.slope * batch[0] - batch[1]) ** 2), "weight": 2}
    ...
    ...     def train_step(self, data):
    ...         return self.engine.train_step(data)
    >>> line = Line()
    >>> line.build()
    >>> line.compile("sgd")
    >>> line.engine = Engine(line, line.totals)
    >>> _ = line.engine.fit(tf.data.Dataset.from_tensors(([1.0, 2.0], [3.0, 6.0])).repeat(99), verbose=0)
    >>> round(float(line.slope[0]), 2)
    3.0
    """

    def __init__(
        self,
        model: keras.Model,
        batch_totals: BatchTotals,
        *,
        jit_compile: bool = True,
        steps_per_execution: int = 64,
        lanes: int | None = None,
        average_every: int | None = None,
        usual_rows: Callable[[Any], float] | None = None,
        report: Callable[[Logs], Logs] = dict,
    ) -> None:
        self.model, self.usual_rows, self.report = model, usual_rows, report
        self.jit_compile = bool(jit_compile) and not model.run_eagerly
        self.height = check_whole("steps_per_execution", steps_per_execution)
        self.average_every = average_every and check_whole("average_every", average_every)
        self.merges = bool(average_every) and model.distribute_strategy.num_replicas_in_sync > 1
        self.totals: dict[str, float] = {}
        self.is_warm = False
        with model.distribute_strategy.scope():
            if not model.optimizer.built:
                model.optimizer.build(model.trainable_weights)
            self._schedule = Schedule(model.optimizer)
            self._step = Step(model, batch_totals, self.jit_compile, alone=self.merges)
            self._allows_lanes = self._step.is_plain and not (
                tf.distribute.has_strategy() or model.run_eagerly
            )
        self._given_lanes = None if lanes is None else check_whole("lanes", lanes, most=MAX_LANES)
        self.lanes = lanes or 1
        if self.lanes > 1 and not self._allows_lanes:
            raise InputError(
                "Several lanes need RowAdagrad with no moving average or gradient accumulation, "
                "and neither a distribution strategy nor run_eagerly."
            )
        self._runners: dict[bool, StepRunner] = {}

    def train_step(self, batch: Any) -> Means:
        """Updates the weights on one batch. Returns its mean loss."""
        return Means.of(self._step.update(batch))

    def test_step(self, batch: Any) -> Means:
        return Means.of(self._step.totals(batch, training=False))

    @contextmanager
    def compiling(self, dataset: tf.data.Dataset) -> Iterator[None]:
        """Compiles the step on another thread meanwhile. Its errors are left for the first step to raise."""
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self._runner(training=True).compile, dataset.element_spec)
            yield

    def fit(
        self,
        dataset: tf.data.Dataset,
        *,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Callbacks = None,
        validation_data: tf.data.Dataset | None = None,
        validation_steps: int | None = None,
        validation_freq: int | list[int] = 1,
        initial_epoch: int = 0,
        initial_step: int = 0,
        steps_per_epoch: int | None = None,
    ) -> keras.callbacks.History:
        """As Keras's `fit`. `initial_epoch` and `initial_step` start within the decay and the data.

        A loss that is not finite, or absurdly large, raises `FloatingPointError`.
        """
        model, batches = self.model, Batches(dataset, self.height, steps_per_epoch)
        epochs, steps = check_whole("epochs", epochs, least=0), batches.measure()
        listeners = self._listeners(callbacks, verbose, epochs, steps)
        model.stop_training = False
        listeners.on_train_begin()
        first = private.restored_epoch(model) or initial_epoch
        carried = self.totals if initial_step else {}
        trainer = self._trainer(batches, epochs)
        copies = self.lanes * model.distribute_strategy.num_replicas_in_sync
        head_start = self.is_warm * HEAD_START // copies**2
        logs: Logs = {}
        batches.start(first * steps + initial_step, ahead=2 * self.lanes)
        with closing(batches), closing(self._schedule), closing(trainer):
            for epoch in range(first, epochs):
                step, self.totals = (initial_step, carried) if epoch == first else (0, {})
                model.reset_metrics()
                listeners.on_epoch_begin(epoch)
                self._schedule.start((epochs - epoch) * steps - step, epochs * steps)
                self._fit_epoch(batches, head_start + epoch * steps, step, listeners, trainer)
                logs = self._logs(self.totals)
                if validation_data is not None and _is_due(epoch + 1, validation_freq):
                    results = self.evaluate(validation_data, steps=validation_steps, callbacks=listeners)
                    logs |= {f"val_{name}": value for name, value in results.items()}
                listeners.on_epoch_end(epoch, logs)
                if model.stop_training:
                    break
        model.optimizer.finalize_variable_values(model.trainable_weights)
        listeners.on_train_end(logs)
        return model.history

    def evaluate(
        self,
        dataset: tf.data.Dataset,
        *,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Callbacks = None,
    ) -> Logs:
        """The mean of each of the totals over the dataset's first pass."""
        batches = Batches(dataset, self.height, steps)
        listeners = self._listeners(callbacks, verbose, 1, batches.steps or None)
        self.model.reset_metrics()
        listeners.on_test_begin()
        step, totals = 0, dict[str, float]()
        for count, stack in batches.once():
            listeners.on_test_batch_begin(step)
            totals = add_totals(totals, self._runner(training=False)(stack))
            step += count
            listeners.on_test_batch_end(step - 1, self._logs(totals))
        if not totals.get("weight"):
            raise InputError(
                "There is nothing to evaluate: the data is empty, or none of it is in the vocabulary."
            )
        listeners.on_test_end(logs := self._logs(totals))
        return logs

    def _trainer(self, batches: Batches, epochs: int) -> Trainer:
        model, runner = self.model, self._runner(training=True)
        self.lanes = self._given_lanes or 1
        if self._given_lanes is None and self._allows_lanes and self.jit_compile:
            schedule = self._schedule.left, self._schedule.total
            self.lanes = default_lanes(model, runner, batches, epochs, schedule, self.is_warm)
        if self.lanes > 1:
            return Lanes(runner, model, self.lanes, self._schedule.left)
        return ReplicaMerger(runner, model, self.average_every or 1) if self.merges else Trainer(runner)

    def _fit_epoch(
        self,
        batches: Batches,
        before: int,
        step: int,
        listeners: keras.callbacks.CallbackList,
        trainer: Trainer,
    ) -> None:
        reported, rows, epoch = step, 0, batches.epoch(step)
        while stacks := list(islice(epoch, trainer.width(before + step))):
            if step == reported:
                listeners.on_train_batch_begin(step)
            if self.usual_rows and rows != (rows := tf.nest.flatten(stacks[0][1])[0].shape[1]):
                self._schedule.fit_batch(rows / self.usual_rows(stacks[0][1]))
            self.totals = reduce(add_totals, trainer.run(stacks), self.totals)
            step += sum(count for count, _ in stacks)
            # Callbacks may save the weights, so they run only when all copies of them agree.
            if step != batches.steps and not trainer.is_due(step - reported, before + reported):
                continue
            self.totals = reduce(add_totals, trainer.merge(), self.totals)
            if not (loss := self.totals.get("loss", 0) / (self.totals["weight"] or 1)) < DIVERGED:
                raise FloatingPointError(
                    f"Training diverged: the loss is {loss:.3g}. Lower the learning rate."
                )
            reported = step
            listeners.on_train_batch_end(step - 1, self._logs(self.totals))
            if self.model.stop_training:
                return

    def _logs(self, totals: dict[str, float]) -> Logs:
        means = {name: total / (totals["weight"] or 1) for name, total in totals.items() if name != "weight"}
        # The metrics keep their own running results. Reading them also raises for an id out of range.
        running = {
            name: float(value) for name, value in self.model.get_metrics_result().items() if name != "loss"
        }
        return self.report(means | running)

    def _runner(self, training: bool) -> StepRunner:
        def train_step(batch: Any) -> Any:
            self._schedule.advance()
            return self.model.train_step(batch)

        if training not in self._runners:
            self._runners[training] = StepRunner(
                train_step if training else self.model.test_step,
                self.model.distribute_strategy,
                self.height,
                jit_compile=self.jit_compile,
                eager=self.model.run_eagerly,
                communicates=training and self._step.exchanges,
                alone=training and self.merges,
            )
        return self._runners[training]

    def _listeners(
        self, callbacks: Callbacks, verbose: int | str, epochs: int, steps: int | None
    ) -> keras.callbacks.CallbackList:
        if isinstance(callbacks, keras.callbacks.CallbackList):
            return callbacks
        settings = {"verbose": verbose, "epochs": epochs, "steps": steps}
        return keras.callbacks.CallbackList(
            callbacks, add_history=True, add_progbar=verbose != 0, model=self.model, **settings
        )


def _is_due(epoch: int, frequency: int | list[int]) -> bool:
    return epoch % frequency == 0 if isinstance(frequency, int) else epoch in frequency
