"""Saving a run's whole state as it trains, so that it can go on as if it had never stopped."""

import json
import signal
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfwv.errors import InputError
from tfwv.io.publish import publish
from tfwv.models import EmbeddingModel

FORMAT_VERSION = 1
FILE_NAME = "checkpoint.npz"
CURVE_POINTS = 200


@dataclass
class Position:
    """How far training has come, and what it has logged on the way."""

    epoch: int = 0
    step: int = 0
    totals: dict[str, float] = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    curve: list[list[float]] = field(default_factory=list)
    curve_totals: dict[str, float] = field(default_factory=dict)  # `totals` at the curve's last point


def state_variables(model: EmbeddingModel) -> list[keras.Variable]:
    return [*model.weights, *model.optimizer.variables]


def read_checkpoint(path: Path) -> tuple[dict[str, Any], Position, Iterator[np.ndarray]]:
    """The run's identity, its position, and the values of `state_variables`, read one at a time."""

    def read(name: str) -> np.ndarray:
        try:
            with np.load(path, allow_pickle=False) as stored:
                return stored[name]
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"'{path}' is damaged ({error}). Use --overwrite to start again.") from error

    header = json.loads(read("header").item())
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"'{path}' was written by a newer tfwv. Upgrade to resume it.")
    values = (read(f"arr_{index}") for index in range(header["variables"]))
    return header["identity"], Position(**header["position"]), values


class Checkpoints(keras.callbacks.Callback):
    """Tracks the position, and saves it with the weights every `seconds` and on SIGINT or SIGTERM.

    Args:
        path: The one checkpoint, replaced atomically. None, on a worker that is not the chief.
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
        previous = {n: signal.signal(n, hold) for n in (signal.SIGINT, signal.SIGTERM) if in_main}
        try:
            yield
        finally:
            restore()

    def on_train_begin(self, logs: Any = None) -> None:
        self.model.totals = dict(self.position.totals)
        self._saved_at = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        position, steps = self.position, self.params["steps"]
        position.step, position.totals = batch + 1, dict(self.model.totals)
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
            values = [variable.numpy() for variable in state_variables(self.model)]
            header = {
                "format_version": FORMAT_VERSION,
                "identity": self.identity,
                "position": asdict(self.position),
                "variables": len(values),
            }
            with publish(self.path, overwrite=True) as draft:
                np.savez(draft, *values, header=json.dumps(header))
        self._saved_at = time.monotonic()


class Interrupted(KeyboardInterrupt):
    """Training stopped for a signal, after saving a checkpoint."""

    def __init__(self, number: int) -> None:
        super().__init__("Stopped, with a checkpoint saved. Run the same command with --resume to go on.")
        self.exit_status = 128 + number
