"""One update of a model's weights, under any strategy."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfwv import private
from tfwv.errors import InputError
from tfwv.optimizers import RowAdagrad

Totals = dict[str, tf.Tensor]
#: Of a batch, and whether it is for training: `loss`, the sum of its losses; `weight`, the number of examples
#: that they stand for; and any other sums to log.
BatchTotals = Callable[[Any, bool], Totals]


class Means(dict):
    """What `train_step` returns: Keras's logs, which know how many examples they are the means of."""

    weight: tf.Tensor | float = 1.0

    @classmethod
    def of(cls, totals: Totals) -> "Means":
        weight = tf.cast(totals["weight"], tf.float32)
        sums = {name: tf.cast(total, tf.float32) for name, total in totals.items() if name != "weight"}
        means = cls({name: tf.math.divide_no_nan(total, weight) for name, total in sums.items()})
        means.weight = weight
        return means


class Step:
    """Differentiates the sum of a batch's losses, so that a row's step does not depend on the batch size.

    Args:
        alone: Whether each replica keeps its gradients to itself.
    """

    def __init__(self, model: keras.Model, batch_totals: BatchTotals, jit_compile: bool, alone: bool) -> None:
        self.model, self.batch_totals, self.jit_compile, self.alone = model, batch_totals, jit_compile, alone
        #: If so, the step is compiled in two parts, before and after the exchange.
        self.exchanges = tf.distribute.has_strategy() and not alone
        optimizer = model.optimizer
        if alone and (
            not isinstance(optimizer, RowAdagrad)
            or optimizer.use_ema
            or optimizer.gradient_accumulation_steps
        ):
            raise InputError(
                "average_every needs RowAdagrad, with no moving average or gradient accumulation."
            )

    def totals(self, batch: Any, training: bool) -> Totals:
        """With the regularizers and `add_loss`, which as in Keras add to the mean loss."""
        private.clear_losses(self.model)
        totals = self.batch_totals(batch, training)
        penalties = [tf.cast(tf.reduce_sum(loss), totals["loss"].dtype) for loss in self.model.losses]
        private.clear_losses(self.model)
        if not penalties:
            return totals
        return totals | {
            "loss": totals["loss"] + sum(penalties) * tf.cast(totals["weight"], penalties[0].dtype)
        }

    def update(self, batch: Any) -> Totals:
        differentiate = self._gradients
        if self.exchanges and self.jit_compile:
            differentiate = tf.function(differentiate, jit_compile=True, autograph=False)
        totals, gradients = differentiate(batch)
        used = [(g, w) for g, w in zip(gradients, self.model.trainable_weights, strict=True) if g is not None]
        if self.alone:
            self._apply_alone(*zip(*used, strict=True))
        else:
            self.model.optimizer.apply_gradients(used)
        return totals

    def _gradients(self, batch: Any) -> tuple[Totals, list[Any]]:
        with tf.GradientTape() as tape:
            totals = self.totals(batch, training=True)
        return totals, tape.gradient(
            totals["loss"], [weight.value for weight in self.model.trainable_weights]
        )

    def _apply_alone(self, gradients: Any, weights: Any) -> None:
        """`apply_gradients` on this replica's own copy of the weights."""
        optimizer = self.model.optimizer
        rate = optimizer.learning_rate
        for gradient, weight in zip(private.clipped(optimizer, gradients), weights, strict=True):
            if private.decays(optimizer, weight):
                weight.value.assign_sub(weight.value * optimizer.weight_decay * tf.cast(rate, weight.dtype))
            optimizer.update_step(gradient, weight, rate)
            if weight.constraint is not None:
                weight.value.assign(weight.constraint(weight))
        private.count_step(optimizer)
