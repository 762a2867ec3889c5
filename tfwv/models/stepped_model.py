"""`compile` and the training step of every model of the library."""

from typing import Any

import keras
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.models.recipe import Recipe
from tfwv.models.step_runner import Logs, StepRunner
from tfwv.optimizers import RowAdagrad


class SteppedModel(keras.Model):
    """A model that differentiates the sum of its losses, in a compiled step that any strategy can run."""

    recipe: Recipe
    average_every: int | None = None

    def batch_totals(self, batch: Any, training: bool) -> Logs:
        """`loss`, the sum of the batch's losses, and `weight`, the number of examples that they stand for."""
        raise NotImplementedError

    def total_names(self, training: bool) -> list[str]:
        return ["loss", "weight"]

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
            self.schedule = _Schedule()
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
        """Updates the weights on one batch. Returns its mean loss."""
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
    def merges_replicas(self) -> bool:
        return bool(self.average_every) and self.distribute_strategy.num_replicas_in_sync > 1

    @property
    def _exchanges_gradients(self) -> bool:
        """If so, the step is compiled in two parts, before and after the exchange."""
        return self._distribute_strategy is not None and not self.merges_replicas

    def _update(self, batch: Any) -> Logs:
        compiled = tf.function(self._gradients, jit_compile=True, autograph=False)
        totals, gradients = (compiled if self._exchanges_gradients and self.jit_compile else self._gradients)(
            batch
        )
        if isinstance(self.optimizer, RowAdagrad):
            self.optimizer.decay.value.assign(self.schedule.advance())
        used = [(g, w) for g, w in zip(gradients, self.trainable_weights, strict=True) if g is not None]
        if self.merges_replicas:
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
                communicates=training and self._exchanges_gradients,
            )
        return self._runners.by_mode[training]


class _Runners:
    """Holds the compiled programs where Keras will not try to track and save them."""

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
