"""Any input of `fit`, as epochs of stacked batches."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tfwv.data.feed import Feed
from tfwv.errors import InputError


class Batches:
    """Epochs of a feed or of any other batched dataset, in stacks of up to `height` batches.

    Args:
        limit: The steps in an epoch, if not the whole input. Each epoch then goes on where the last stopped.

    Attributes:
        steps: The steps in an epoch. For a dataset of unknown length, None until one epoch has been read.
    """

    def __init__(self, source: Feed | tf.data.Dataset, height: int, limit: int | None = None) -> None:
        self.source, self.height = source, height
        length = source.steps if isinstance(source, Feed) else int(source.cardinality())
        self.steps = limit or (length if length >= 0 else None)
        self._stacks: Iterator[Any] = iter(())
        self._left_over: Any = None

    def start(self, epoch: int, step: int, epochs: int) -> None:
        """Positions the input at `step` of `epoch`, to be read until `epochs`."""
        if isinstance(self.source, Feed):
            assert self.steps
            self._stacks = iter(
                self.source.stacks(epoch * self.steps + step, epochs * self.steps, self.height)
            )
        else:
            self._stacks = self._passes(self.source, step)

    def epoch(self, step: int = 0) -> Iterator[tuple[int, Any]]:
        """The rest of an epoch from `step` on, as (number of batches, stack)."""
        while self.steps is None or step < self.steps:
            stack = next(self._stacks) if self._left_over is None else self._left_over
            self._left_over = None
            if stack is None:  # the end of a pass over a dataset
                self.steps = self.steps or step
                continue
            count = len(tf.nest.flatten(stack)[0])
            if self.steps is not None and count > self.steps - step:
                count = self.steps - step
                self._left_over, stack = _sliced(stack, slice(count, None)), _sliced(stack, slice(count))
            step += count
            yield count, stack

    def _passes(self, dataset: tf.data.Dataset, skip: int) -> Iterator[Any]:
        while True:
            stack = None
            # A short last batch is padded with zeros, which every model reads as empty places.
            for stack in dataset.skip(skip).padded_batch(self.height).prefetch(2):
                yield stack
            if stack is None and not skip:
                raise InputError("The dataset is empty.")
            skip = 0
            yield None


def _sliced(stack: Any, part: slice) -> Any:
    return tf.nest.map_structure(lambda batches: batches[part], stack)
