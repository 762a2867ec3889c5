"""`compile`, `fit` and `evaluate` for every model of the library."""

from typing import Any

import keras
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.feed import Feed
from tfwv.errors import InputError
from tfwv.models.averaging import ReplicaMerger
from tfwv.models.batches import Batches
from tfwv.models.recipe import Recipe
from tfwv.models.step_runner import Logs, StepRunner, add_totals
from tfwv.optimizers import RowAdagrad

DIVERGED = 1e6  # a mean loss that no objective reaches with usable weights


class Trainer(keras.Model):
    """A model that differentiates the sum of its losses and logs their mean.

    Attributes:
        totals: The sums behind the logs of the epoch under way.
    """

    recipe: Recipe
    totals: dict[str, float]

    def batch_totals(self, batch: Any, training: bool) -> Logs:
        """`loss`, the sum of the batch's losses, and `weight`, the number of examples that they stand for."""
        raise NotImplementedError

    def total_names(self, training: bool) -> list[str]:
        return ["loss", "weight"]

    def logs(self, totals: dict[str, float]) -> dict[str, float]:
        return {"loss": totals["loss"] / totals["weight"] if totals["weight"] else 0.0}

    def training_data(self, dataset: tf.data.Dataset) -> Feed | tf.data.Dataset:
        """What to read for `dataset`, or an `InputError` if the model cannot use it."""
        raise NotImplementedError

    def compile(
        self,
        optimizer: Any = None,
        *,
        learning_rate: float | None = None,
        jit_compile: bool = True,
        steps_per_execution: int | None = None,
        average_every: int | None = None,
        run_eagerly: bool = False,
    ) -> None:
        """Prepares training. The loss is the model's own.

        Args:
            optimizer: By default a tuned `RowAdagrad`. `fit` lowers any `RowAdagrad`'s rate linearly to 0.
            learning_rate: Replaces the default optimizer's.
            steps_per_execution: Steps between two calls of the callbacks. It does not change the result.
            average_every: Under a distribution strategy, lets each replica train alone and merges them
                after about this many steps, rather than exchanging gradients at every step.
        """
        if optimizer is not None and learning_rate is not None:
            raise InputError("Give an optimizer or a learning_rate, not both.")
        recipe = self.recipe
        with self.distribute_strategy.scope():
            if optimizer is None:
                rate = recipe.learning_rate if learning_rate is None else float(learning_rate)
                optimizer = RowAdagrad(rate, recipe.accumulator, recipe.rate_scales)
            super().compile(optimizer, jit_compile=False, run_eagerly=run_eagerly, auto_scale_loss=False)
            self.optimizer.build(self.trainable_weights)
            self._schedule = _Schedule()
        # Keras's own switch turns XLA off under several replicas, and its loop is not the one in use.
        self._jit_compile = bool(jit_compile) and not run_eagerly
        self.steps_per_execution = check_whole(
            "steps_per_execution", steps_per_execution or recipe.steps_per_execution
        )
        self.average_every = average_every and check_whole("average_every", average_every)
        if average_every and not isinstance(self.optimizer, RowAdagrad):
            raise InputError(f"average_every needs RowAdagrad. Received: {type(self.optimizer).__name__}")
        self._runners = _Runners()

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        return {
            "optimizer": keras.optimizers.serialize(self.optimizer),
            "jit_compile": self.jit_compile,
            "steps_per_execution": self.steps_per_execution,
            "average_every": self.average_every,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**config | {"optimizer": keras.optimizers.deserialize(config["optimizer"])})

    def train_step(self, data: Any) -> Logs:
        """Updates the weights on one batch. Returns its totals, with the loss as a mean."""
        totals = self._update(data)
        return {"loss": tf.math.divide_no_nan(totals["loss"], totals["weight"])}

    def test_step(self, data: Any) -> Logs:
        totals = self.batch_totals(data, training=False)
        return {"loss": tf.math.divide_no_nan(totals["loss"], totals["weight"])}

    def _gradients(self, batch: Any) -> tuple[Logs, list[Any]]:
        with tf.GradientTape() as tape:
            totals = self.batch_totals(batch, training=True)
        return totals, tape.gradient(totals["loss"], [weight.value for weight in self.trainable_weights])

    @property
    def _merges(self) -> bool:
        return bool(self.average_every) and self.distribute_strategy.num_replicas_in_sync > 1

    def _update(self, batch: Any) -> Logs:
        exchanges = self.distribute_strategy.num_replicas_in_sync > 1 and not self._merges
        compiled = tf.function(self._gradients, jit_compile=True, autograph=False)
        totals, gradients = (compiled if exchanges and self.jit_compile else self._gradients)(batch)
        if isinstance(self.optimizer, RowAdagrad):
            self.optimizer.decay.value.assign(self._schedule.advance())
        used = [(g, w) for g, w in zip(gradients, self.trainable_weights, strict=True) if g is not None]
        if self._merges:
            for gradient, weight in used:
                self.optimizer.update_step(gradient, weight, self.optimizer.learning_rate)
        else:
            self.optimizer.apply_gradients(used)
        return totals

    def step_runner(self, training: bool) -> StepRunner:
        if not self.compiled:
            raise InputError("Call model.compile() first.")
        if training not in self._runners.by_mode:
            self._runners.by_mode[training] = StepRunner(
                self._update if training else lambda batch: self.batch_totals(batch, training=False),
                self.total_names(training),
                self.distribute_strategy,
                self.steps_per_execution,
                jit_compile=self.jit_compile,
                eager=self.run_eagerly,
                communicates=training and not self._merges,
            )
        return self._runners.by_mode[training]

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
        """Trains on a dataset, with the arguments of Keras's `fit`. As there, `shuffle` leaves datasets alone.

        The rate falls to 0 over `epochs`, by default the model's own number. `initial_epoch` and
        `initial_step` start part of the way down, and at that place in the data. A loss that is not finite, or
        absurdly large, raises `FloatingPointError`.
        """
        epochs = check_whole("epochs", self.recipe.epochs if epochs is None else epochs, least=0)
        run = self.step_runner(training=True)
        batches = Batches(self.training_data(x), self.steps_per_execution, steps_per_epoch)
        if validation_data is not None:
            self.training_data(validation_data)
        listeners = self._listeners(callbacks, verbose, epochs, batches.steps)
        self.stop_training = False
        listeners.on_train_begin()
        carried = getattr(self, "totals", {}) if initial_step else {}
        initial_epoch = self._initial_epoch or initial_epoch  # BackupAndRestore sets it
        batches.start(initial_epoch, initial_step, epochs)
        merger = ReplicaMerger(self) if self._merges else None
        logs: dict[str, float] = {}
        try:
            for epoch in range(initial_epoch, epochs):
                step, self.totals = (initial_step, carried) if epoch == initial_epoch else (0, {})
                listeners.on_epoch_begin(epoch)
                if batches.steps:
                    self._schedule.set((epochs - epoch) * batches.steps - step, epochs * batches.steps)
                self._fit_epoch(run, batches, step, listeners, merger)
                logs = self.logs(self.totals)
                due = epoch + 1 in validation_freq if isinstance(validation_freq, list) else None
                if validation_data is not None and (
                    due or (due is None and (epoch + 1) % validation_freq == 0)
                ):
                    results = self._evaluate(validation_data, validation_steps, listeners)
                    logs |= {f"val_{name}": value for name, value in results.items()}
                listeners.on_epoch_end(epoch, logs)
                if self.stop_training:
                    break
        finally:
            self._schedule.set(1, 0)
        self.optimizer.finalize_variable_values(self.trainable_weights)
        listeners.on_train_end(logs)
        return self.history

    def _fit_epoch(
        self,
        run: StepRunner,
        batches: Batches,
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
            self.get_metrics_result()  # raises for an id out of range
            if not (loss := self.logs(self.totals)["loss"]) < DIVERGED:
                raise FloatingPointError(
                    f"Training diverged: the loss is {loss:.3g}. Lower the learning rate."
                )
            if merger:  # callbacks may save the weights, so they run only when the replicas agree
                if step - reported < self.average_every and step != batches.steps:
                    continue
                merger.merge()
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
        logs = self._evaluate(x, steps, self._listeners(callbacks, verbose, 1, None))
        return logs if return_dict else logs["loss"] if len(logs) == 1 else list(logs.values())

    def _evaluate(
        self, dataset: tf.data.Dataset, steps: int | None, listeners: keras.callbacks.CallbackList
    ) -> dict[str, float]:
        run = self.step_runner(training=False)
        batches = Batches(self.training_data(dataset), self.steps_per_execution, steps)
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


class _Runners:
    def __init__(self) -> None:
        self.by_mode: dict[bool, StepRunner] = {}


class _Schedule:
    """The linear decay. It counts steps on the device, so it does not depend on how they are stacked."""

    def __init__(self) -> None:
        self.left, self.total = (tf.Variable(n, trainable=False, dtype=tf.int64) for n in (1, 0))

    def set(self, left: int, total: int) -> None:
        self.left.assign(left)
        self.total.assign(total)

    def advance(self) -> tf.Tensor:
        """This step's share of the rate: 1 outside a `fit` of known length."""
        share = tf.cast(self.left, tf.float32) / tf.cast(self.total, tf.float32)
        self.left.assign_sub(1)
        return tf.where(self.total > 0, share, 1.0)
