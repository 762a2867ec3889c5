"""What a run shows on standard error while it works."""

import sys
import time
from typing import Any

import keras
from tqdm import tqdm


def progress_bar(description: str, **options: Any) -> tqdm:
    """A bar that redraws itself on a terminal, and seldom in a log."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=description, file=sys.stderr, mininterval=interval, maxinterval=30, **options)


class Progress(keras.callbacks.Callback):
    """Shows the share done, the time left, the speed in words of the corpus, and the epoch's mean loss."""

    def __init__(self, tokens: int, first_step: int) -> None:
        super().__init__()
        self.tokens, self.first_step = tokens, first_step
        self.bar: tqdm | None = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch, steps = epoch, self.params["steps"]
        if self.bar is None:
            self.started, self.first = time.monotonic(), epoch * steps + self.first_step
            layout = "{desc} {percentage:3.0f}%|{bar:20}| {remaining} left{postfix}"
            total = self.params["epochs"] * steps
            self.bar = progress_bar("Training", total=total, initial=self.first, bar_format=layout)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        assert self.bar is not None
        steps, epochs = self.params["steps"], self.params["epochs"]
        done = self.epoch * steps + batch + 1
        speed = tqdm.format_sizeof(
            (done - self.first) / steps * self.tokens / (time.monotonic() - self.started)
        )
        status = f"epoch {self.epoch + 1}/{epochs}, {speed} words/s, loss {logs['loss']:.4f}"
        self.bar.set_postfix_str(status, refresh=False)
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
