"""Any batched dataset, as epochs of stacked batches that can start at any step."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tfwv.data.feed import rewind, without_autograph
from tfwv.errors import InputError


class Batches:
    """Stacks of up to `height` batches.

    Args:
        steps: The steps in an epoch, if not the whole dataset. Each epoch goes on where the last stopped.
    """

    def __init__(self, dataset: tf.data.Dataset, height: int, steps: int | None = None) -> None:
        self.dataset, self.height = dataset, height
        self.length = max(int(dataset.cardinality()), 0)  # 0 if it is not known
        if not steps and dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
            raise InputError("The dataset repeats forever, so give steps_per_epoch (or steps, to evaluate).")
        self.steps = steps or self.length
        self._stacks: Iterator[Any] = iter(())
        self._left_over: Any = None

    def once(self) -> Iterator[tuple[int, Any]]:
        """The dataset's first pass, or its first `steps`, as (number of batches, stack)."""
        rewind(self.dataset, 0)
        for stack in self._stacked(self.dataset.take(self.steps or -1)).prefetch(2):
            yield _height(stack), stack

    def measure(self) -> int:
        """The steps in an epoch, which the rate's decay needs. If need be, a first pass counts them."""
        if not self.steps:
            self.steps = self.length = sum(count for count, _ in self.once())
        if not self.steps:
            raise InputError("The dataset is empty.")
        return self.steps

    @without_autograph
    def start(self, position: int, ahead: int = 2) -> None:
        """Goes to a step of the endless run of epochs, and keeps `ahead` stacks ready."""
        passes, skipped = divmod(position, self.length) if self.length else (0, position)
        rewind(self.dataset, passes)
        stacks = self._stacked(self.dataset).repeat()
        if skipped:
            stacks = self._stacked(self.dataset.skip(skipped)).concatenate(stacks)
        self._stacks = iter(stacks.prefetch(ahead))

    def epoch(self, step: int) -> Iterator[tuple[int, Any]]:
        """The rest of an epoch from `step` on."""
        while step < self.steps:
            stack = next(self._stacks, None) if self._left_over is None else self._left_over
            if stack is None:
                raise InputError("The dataset is empty, or can be read only once. Try dataset.cache().")
            count, self._left_over = min(_height(stack), self.steps - step), None
            if count < _height(stack):
                self._left_over, stack = _sliced(stack, slice(count, None)), _sliced(stack, slice(count))
            step += count
            yield count, stack

    def close(self) -> None:
        """Stops the threads that read ahead."""
        self._stacks, self._left_over = iter(()), None

    def _stacked(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        if all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(dataset.element_spec)):
            return dataset.batch(self.height)
        return dataset.padded_batch(self.height)  # with zeros, which every model reads as empty places


def _height(stack: Any) -> int:
    return len(tf.nest.flatten(stack)[0])


def _sliced(stack: Any, part: slice) -> Any:
    return tf.nest.map_structure(lambda batches: batches[part], stack)
