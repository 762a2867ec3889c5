"""What trains on the stacks of batches, and how copies of a model that trained apart become one again."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import tensorflow as tf

from tfwv.models.step_runner import StepRunner

compiled = partial(tf.function, jit_compile=True, autograph=False)


class Trainer:
    """Runs one stack after another on the model's own weights. Subclasses train copies, and merge them."""

    def __init__(self, runner: StepRunner) -> None:
        self.runner = runner

    def width(self, steps_before: int) -> int:
        """How many stacks the next `run` can take."""
        return 1

    def run(self, stacks: Sequence[tuple[int, Any]]) -> list[dict[str, float]]:
        """Trains on `stacks`, which come with their numbers of batches. Their totals may wait for `merge`."""
        return [self.runner(stack) for _, stack in stacks]

    def is_due(self, steps_apart: int, steps_before: int) -> bool:
        """Whether it is time to `merge`."""
        return True

    def merge(self) -> list[dict[str, float]]:
        """Brings all that was learned into the model's own weights, and returns the totals that waited."""
        return []

    def close(self) -> None:
        pass


class Merge:
    """How the moves that copies of a weight made from `before` become one.

    The mean would shrink the steps of a rare word that only one copy saw, and the sum would overshoot for a
    common word that all moved alike. So a row's sum is scaled by Σ|move|² / |Σ move|², at most 1: that is the
    sum for unrelated moves and the mean for equal ones.

    The part of a move along the mean row gets a scale of its own. It sets how likely the word is overall,
    which every copy puts right within a few steps, so there even rare words move alike.
    """

    def __init__(self, before: tf.Tensor) -> None:
        self.before = before
        self.direction = tf.math.l2_normalize(tf.reduce_mean(_as_rows(before), 0))

    def squares(self, move: tf.Tensor) -> tf.Tensor:
        """[rows, 2]: the squared length of each row's move along the mean row, and across it."""
        along = tf.square(self._along(move))
        return tf.stack([along, tf.maximum(tf.reduce_sum(tf.square(_as_rows(move)), 1) - along, 0)], 1)

    def result(self, move: tf.Tensor, squares: tf.Tensor) -> tf.Tensor:
        """The weight, given the sums over the copies of their moves and of their `squares`."""
        scales = tf.minimum(tf.math.divide_no_nan(squares, self.squares(move)), 1)
        along, across = scales[:, :1], scales[:, 1:]
        rows = _as_rows(move) * across + (along - across) * self._along(move)[:, None] * self.direction
        return self.before + tf.reshape(rows, tf.shape(move))

    def _along(self, move: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(_as_rows(move) * self.direction, 1)


def merged_growth(growth: tf.Tensor, copies: int) -> tf.Tensor:
    """What accumulators gain. What the copies forgot is averaged, or the sum could take one below 0."""
    return tf.maximum(growth, growth / copies)


def _as_rows(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [values.shape[0] if values.shape.rank else 1, -1])
