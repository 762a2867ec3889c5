"""`fit` and `evaluate` for every model of the library."""

from typing import Any

import keras
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.feed import Feed
from tfwv.models.averaging import ReplicaMerger
from tfwv.models.batches import Batches
from tfwv.models.step_runner import StepRunner, add_totals
from tfwv.models.stepped_model import SteppedModel
from tfwv.optimizers import RowAdagrad

FORGETTING = 0.02  # measured at 16 times the usual batch; it is 0 at the usual one
DIVERGED = 1e6  # a mean loss that no objective reaches with usable weights


class Trainer(SteppedModel):
    """Keras's training loop, callbacks and logs, over stacks of batches that can start at any step.

    Attributes:
        totals: The sums behind the logs of the epoch under way.
    """

    totals: dict[str, float]

    def logs(self, totals: dict[str, float]) -> dict[str, float]:
        return {"loss": totals["loss"] / totals["weight"] if totals["weight"] else 0.0}

    def training_data(self, dataset: tf.data.Dataset) -> Feed | tf.data.Dataset:
        """What to read for `dataset`, or an `InputError` if the model cannot use it."""
        raise NotImplementedError

    def fit(
        self,
        x: tf.data.Dataset,
        *,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: list[keras.callbacks.Callback] | None = None,
        validation_data: tf.data.Dataset | None = None,
        validation_steps: int | None = None,
        validation_freq: int | list[int] = 1,
        initial_epoch: int = 0,
        initial_step: int = 0,
        steps_per_epoch: int | None = None,
        shuffle: bool = True,
    ) -> keras.callbacks.History:
        """Trains on a dataset, with the arguments of Keras's `fit`. As there, it ignores `shuffle`.

        The rate falls to 0 over `epochs`, by default the model's own number. `initial_epoch` and
        `initial_step` start part of the way down, and at that place in the data. A loss that is not finite,
        or absurdly large, raises `FloatingPointError`.
        """
        epochs = check_whole("epochs", self.recipe.epochs if epochs is None else epochs, least=0)
        run = self.step_runner(training=True)
        batches = Batches(self.training_data(x), self.steps_per_execution, steps_per_epoch)
        if isinstance(batches.source, Feed) and isinstance(self.optimizer, RowAdagrad):
            excess = batches.source.rows / batches.source.USUAL_ROWS - 1
            self.optimizer.forgetting.assign(FORGETTING * min(max(excess / 15, 0), 2))
        held_out = None if validation_data is None else self.training_data(validation_data)
        listeners = self._listeners(callbacks, verbose, epochs, batches.steps)
        self.stop_training = False
        listeners.on_train_begin()
        carried = getattr(self, "totals", {}) if initial_step else {}
        initial_epoch = self._initial_epoch or initial_epoch  # BackupAndRestore sets it
        batches.start(initial_epoch, initial_step, epochs)
        merger = ReplicaMerger(self) if self.merges_replicas else None
        logs: dict[str, float] = {}
        try:
            for epoch in range(initial_epoch, epochs):
                step, self.totals = (initial_step, carried) if epoch == initial_epoch else (0, {})
                listeners.on_epoch_begin(epoch)
                if batches.steps:
                    self.schedule.set((epochs - epoch) * batches.steps - step, epochs * batches.steps)
                self._fit_epoch(run, batches, epoch, step, listeners, merger)
                logs = self.logs(self.totals)
                if held_out is not None and self._should_eval(epoch, validation_freq):
                    results = self._evaluate(held_out, validation_steps, listeners)
                    logs |= {f"val_{name}": value for name, value in results.items()}
                listeners.on_epoch_end(epoch, logs)
                if self.stop_training:
                    break
        finally:
            self.schedule.set(1, 0)
        self.optimizer.finalize_variable_values(self.trainable_weights)
        listeners.on_train_end(logs)
        return self.history

    def _fit_epoch(
        self,
        run: StepRunner,
        batches: Batches,
        epoch: int,
        step: int,
        listeners: keras.callbacks.CallbackList,
        merger: ReplicaMerger | None,
    ) -> None:
        reported = step
        for count, stack in batches.epoch(step):
            if step == reported:
                listeners.on_train_batch_begin(step)
            self.totals = add_totals(self.totals, run(stack))
            step += count
            if not (loss := self.logs(self.totals)["loss"]) < DIVERGED:
                raise FloatingPointError(
                    f"Training diverged: the loss is {loss:.3g}. Lower the learning rate."
                )
            if merger:  # callbacks may save the weights, so they run only when the replicas agree
                if (
                    not merger.is_due(step - reported, epoch * (batches.steps or 0) + reported)
                    and step != batches.steps
                ):
                    continue
                merger.merge()
            self.get_metrics_result()  # raises for an id out of range
            reported = step
            listeners.on_train_batch_end(step - 1, self.logs(self.totals))
            if self.stop_training:
                return
        if merger and step != reported:
            merger.merge()

    def evaluate(
        self,
        x: tf.data.Dataset,
        *,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: list[keras.callbacks.Callback] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """The mean loss on a dataset. Subsampling and noise words are the same on every call."""
        logs = self._evaluate(self.training_data(x), steps, self._listeners(callbacks, verbose, 1, None))
        return logs if return_dict else logs["loss"] if len(logs) == 1 else list(logs.values())

    def _evaluate(
        self, source: Feed | tf.data.Dataset, steps: int | None, listeners: keras.callbacks.CallbackList
    ) -> dict[str, float]:
        run = self.step_runner(training=False)
        batches = Batches(source, self.steps_per_execution, steps)
        batches.start(0, 0, 1)
        listeners.on_test_begin()
        step, totals = 0, dict[str, float]()
        for count, stack in batches.epoch():
            listeners.on_test_batch_begin(step)
            totals = add_totals(totals, run(stack))
            step += count
            listeners.on_test_batch_end(step - 1, self.logs(totals))
        self.get_metrics_result()
        listeners.on_test_end(self.logs(totals))
        return self.logs(totals)

    def _listeners(
        self, callbacks: Any, verbose: int | str, epochs: int, steps: int | None
    ) -> keras.callbacks.CallbackList:
        if isinstance(callbacks, keras.callbacks.CallbackList):
            return callbacks
        settings = {"verbose": verbose, "epochs": epochs, "steps": steps}
        return keras.callbacks.CallbackList(
            callbacks, add_history=True, add_progbar=verbose != 0, model=self, **settings
        )
