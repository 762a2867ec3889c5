"""Merging replicas that have each trained alone for a while."""

from functools import partial

import keras
import tensorflow as tf


class ReplicaMerger:
    """Brings each replica's copy of the weights and accumulators to one common value.

    The mean of the replicas' changes would shrink the steps of a rare word that only one of them saw, and
    the sum would overshoot for a common word that all moved alike. So each row's summed change is scaled by
    Σ|change|² / |Σ change|², at most 1: that is the sum for unrelated changes and the mean for equal ones.
    """

    def __init__(self, model: keras.Model, interval: int) -> None:
        self.interval = interval
        self.strategy = model.distribute_strategy
        self.weights = [weight.value for weight in model.trainable_weights]
        self.accumulators = [model.optimizer.accumulator(weight).value for weight in model.trainable_weights]
        with self.strategy.scope():
            self.merged = [
                tf.Variable(v.read_value(), trainable=False) for v in self.weights + self.accumulators
            ]
        self.merge = tf.function(lambda: self.strategy.run(self._merge), autograph=False)

    def is_due(self, steps_alone: int, steps_before: int) -> bool:
        """Merges come sooner at the start, when the replicas would each settle on axes of their own."""
        return steps_alone >= min(self.interval, steps_before)

    def _merge(self) -> None:
        compiled = partial(tf.function, jit_compile=True, autograph=False)
        changes = compiled(self._changes)()
        compiled(self._apply)(
            *(tf.distribute.get_replica_context().all_reduce("SUM", part) for part in changes)
        )

    def _changes(self) -> tuple[list[tf.Tensor], ...]:
        """What this replica has added to the weights, each row's square of that, and to the accumulators."""
        changes = [
            now - last for now, last in zip(self.weights + self.accumulators, self.merged, strict=True)
        ]
        moves, growths = changes[: len(self.weights)], changes[len(self.weights) :]
        # Half precision halves the traffic, and its error is far below the noise of the steps themselves.
        return [tf.cast(move, tf.float16) for move in moves], [_row_squares(move) for move in moves], growths

    def _apply(self, moves: list[tf.Tensor], squares: list[tf.Tensor], growths: list[tf.Tensor]) -> None:
        moves = [tf.cast(move, square.dtype) for move, square in zip(moves, squares, strict=True)]
        shares = [
            tf.math.divide_no_nan(own, _row_squares(move)) for move, own in zip(moves, squares, strict=True)
        ]
        changes = [move * tf.minimum(share, 1) for move, share in zip(moves, shares, strict=True)] + growths
        for variable, last, change in zip(
            self.weights + self.accumulators, self.merged, changes, strict=True
        ):
            variable.assign(last.assign_add(change))


def _row_squares(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(values), list(range(1, values.shape.rank)), keepdims=True)
