"""Merging replicas that have each trained alone for a while."""

import keras
import tensorflow as tf


class ReplicaMerger:
    """Brings each replica's copy of the weights and accumulators to one common value.

    The mean of the replicas' changes would shrink the steps of a rare word that only one of them saw, and
    the sum would overshoot for a common word that all moved alike. So each row's summed change is scaled by
    Σ|change|² / |Σ change|², at most 1: that is the sum for unrelated changes and the mean for equal ones.
    """

    def __init__(self, model: keras.Model) -> None:
        self.interval: int = model.average_every
        self.strategy = model.distribute_strategy
        self.weights = [weight.value for weight in model.trainable_weights]
        self.accumulators = [model.optimizer.accumulator(weight).value for weight in model.trainable_weights]
        with self.strategy.scope():
            self.merged = [
                tf.Variable(v.read_value(), trainable=False) for v in self.weights + self.accumulators
            ]
        self.merge = tf.function(lambda: self.strategy.run(self._merge), autograph=False)

    def _merge(self) -> None:
        variables = self.weights + self.accumulators
        changes = [variable - last for variable, last in zip(variables, self.merged, strict=True)]
        squares = [_row_squares(change) for change in changes[: len(self.weights)]]
        sums = tf.distribute.get_replica_context().all_reduce("SUM", changes + squares)
        for index, (variable, last) in enumerate(zip(variables, self.merged, strict=True)):
            change = sums[index]
            if index < len(self.weights):
                change *= tf.minimum(
                    tf.math.divide_no_nan(sums[len(variables) + index], _row_squares(change)), 1
                )
            variable.assign(last.assign_add(change))


def _row_squares(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(values), list(range(1, values.shape.rank)), keepdims=True)
