"""Saving a run's whole state as it trains, so that it can go on as if it had never stopped."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras

from tfwv.errors import Interrupted
from tfwv.training.checkpoint_file import Position, write_checkpoint

CURVE_POINTS = 200


def state_variables(model: keras.Model) -> list[keras.Variable]:
    """All that a step changes. The last are the seeds of a user's layers, such as dropout's."""
    known = {id(variable) for variable in (*model.weights, *model.metrics_variables)}
    seeds = [variable for variable in model.variables if id(variable) not in known]
    return [*model.weights, *model.optimizer.variables, *seeds]


class Checkpoints(keras.callbacks.Callback):
    """Tracks the position, and saves it with the weights every `seconds` and on SIGINT or SIGTERM.

    Args:
        path: The one checkpoint, replaced atomically. None, if this process writes nothing.
    """

    def __init__(
        self, path: Path | None, seconds: float, identity: dict[str, Any], position: Position
    ) -> None:
        super().__init__()
        self.path, self.seconds, self.identity, self.position = path, seconds, identity, position
        self._signal: int | None = None

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Holds the first signal back until the state is saved. A second one acts at once."""

        def restore() -> None:
            for number, handler in previous.items():
                signal.signal(number, handler)

        def hold(number: int, _: Any) -> None:
            self._signal = number
            restore()

        in_main = threading.current_thread() is threading.main_thread()
        previous = {
            n: signal.signal(n, hold) for n in (signal.SIGINT, signal.SIGTERM) if in_main and self.path
        }
        try:
            yield
        finally:
            restore()

    def on_train_begin(self, logs: Any = None) -> None:
        self.model.engine.totals = dict(self.position.totals)
        self._saved_at = time.monotonic()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.identity["recipe"]["lanes"] = self.model.engine.lanes  # which `fit` has chosen by now

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        position, steps = self.position, self.params["steps"]
        position.step, position.totals = batch + 1, dict(self.model.engine.totals)
        now, last = position.epoch + position.step / steps, position.curve[-1][0] if position.curve else 0
        since = {name: total - position.curve_totals.get(name, 0) for name, total in position.totals.items()}
        if since["weight"] > 0 and now - last >= self.params["epochs"] / CURVE_POINTS:
            position.curve.append([now, since["loss"] / since["weight"]])
            position.curve_totals = position.totals
        if self._signal or time.monotonic() - self._saved_at >= self.seconds:
            self.save()
        if self._signal:
            raise Interrupted(self._signal)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        losses = [*self.position.losses, logs["loss"]]
        self.position = Position(epoch + 1, losses=losses, curve=self.position.curve)

    def save(self) -> None:
        if self.path is not None:
            write_checkpoint(self.path, self.identity, self.position, state_variables(self.model))
        self._saved_at = time.monotonic()
