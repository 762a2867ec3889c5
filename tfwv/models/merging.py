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
        """The totals of each of `stacks`, which come with their numbers of batches."""
        return [self.runner(stack) for _, stack in stacks]

    def is_due(self, steps_apart: int, steps_before: int) -> bool:
        """Whether it is time to `merge`."""
        return True

    def merge(self) -> None:
        """Brings all that was learned into the model's own weights."""

    def close(self) -> None:
        pass


def merged_move(move: tf.Tensor, squares: tf.Tensor) -> tf.Tensor:
    """How far each row goes, given the sum of the copies' moves, and the sum of their `row_squares`.

    The mean would shrink the steps of a rare word that only one copy saw, and the sum would overshoot for a
    common word that all moved alike. So the sum is scaled by Σ|move|² / |Σ move|², at most 1: that is the sum
    for unrelated moves and the mean for equal ones.
    """
    return move * tf.minimum(tf.math.divide_no_nan(squares, row_squares(move)), 1)


def merged_growth(growth: tf.Tensor, copies: int) -> tf.Tensor:
    """The same for accumulators. What the copies forgot is averaged, or the sum could take one below 0."""
    return tf.maximum(growth, growth / copies)


def row_squares(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(values), list(range(1, values.shape.rank)), keepdims=True)
