"""One update of a model's weights, under any strategy."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfwv import devices, private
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
        optimizer = model.optimizer
        #: Whether `_apply` does all that the optimizer's own `apply_gradients` would.
        self.is_plain = isinstance(optimizer, RowAdagrad) and not (
            optimizer.use_ema or optimizer.gradient_accumulation_steps
        )
        if alone and not self.is_plain:
            raise InputError(
                "average_every needs RowAdagrad, with no moving average or gradient accumulation."
            )
        #: If so, the step is compiled in two parts, before and after the exchange. A TPU compiles that too.
        self.exchanges = tf.distribute.has_strategy() and not alone and devices.kind() != "TPU"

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
        totals, gradients = self._compiled(self._gradients)(batch)
        if not (self.is_plain and tf.distribute.has_strategy()):
            pairs = zip(gradients, self.model.trainable_weights, strict=True)
            self.model.optimizer.apply_gradients([pair for pair in pairs if pair[0] is not None])
        else:
            self._compiled(self._apply)(gradients if self.alone else list(map(summed, gradients)))
        return totals

    def _compiled(self, part: Callable) -> Callable:
        is_split = self.exchanges and self.jit_compile
        return tf.function(part, jit_compile=True, autograph=False) if is_split else part

    def _gradients(self, batch: Any) -> tuple[Totals, list[Any]]:
        with tf.GradientTape() as tape:
            totals = self.totals(batch, training=True)
        return totals, tape.gradient(
            totals["loss"], [weight.value for weight in self.model.trainable_weights]
        )

    def _apply(self, gradients: list[Any]) -> None:
        """`apply_gradients` on this replica's own copy of the weights."""
        optimizer = self.model.optimizer
        rate = optimizer.learning_rate
        for gradient, weight in zip(
            private.clipped(optimizer, gradients), self.model.trainable_weights, strict=True
        ):
            if gradient is None:
                continue
            if private.decays(optimizer, weight):
                weight.value.assign_sub(weight.value * optimizer.weight_decay * tf.cast(rate, weight.dtype))
            optimizer.update_step(gradient, weight, rate)
            if weight.constraint is not None:
                weight.value.assign(weight.constraint(weight))
        private.count_step(optimizer)


def summed(gradient: Any) -> Any:
    """The sum of every replica's gradient. Sparse rows are gathered: a TPU would reduce the whole table."""
    context = tf.distribute.get_replica_context()
    if gradient is None or context.num_replicas_in_sync == 1:
        return gradient
    if not isinstance(gradient, tf.IndexedSlices):
        return context.all_reduce("SUM", gradient)
    # A GPU keeps int32 in the host's memory, and a TPU has no quick exchange of int64.
    indices = tf.cast(gradient.indices, tf.int32 if devices.kind() == "TPU" else tf.int64)
    values, indices = context.all_gather([gradient.values, indices], axis=0)
    values = tf.ensure_shape(values, [None, *gradient.values.shape[1:]])
    return tf.IndexedSlices(values, tf.ensure_shape(indices, [None]), gradient.dense_shape)
