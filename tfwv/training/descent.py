"""The part of a job that trains by gradients, with checkpoints."""

import dataclasses
import math
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tfwv import devices
from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.settings import Settings
from tfwv.threads import thread_count
from tfwv.training.building import new_dataset, new_model
from tfwv.training.carrying import carry_weights, shared_ids
from tfwv.training.checkpoint_file import Position, read_checkpoint
from tfwv.training.checkpoints import Checkpoints, state_variables
from tfwv.training.progress import SHARE_DONE, Reporter
from tfwv.training.reading import Material
from tfwv.training.start import Start
from tfwv.training.workers import Workers


class Descent:
    """A model, and how far it has come.

    Args:
        chosen: The names of the settings that the user gave.
    """

    def __init__(
        self,
        material: Material,
        recipe: Settings,
        chosen: Collection[str],
        start: Start | None,
        workers: Workers,
        reporter: Reporter,
        work_dir: StrPath | None,
    ) -> None:
        self.material, self.recipe, self.workers, self.reporter = material, recipe, workers, reporter
        self.work_dir, self.position = work_dir, Position()
        with suppress(RuntimeError):  # it can be set only before TensorFlow's first operation
            tf.config.threading.set_intra_op_parallelism_threads(thread_count())
        vocabulary = material.vocabulary
        frozen = len(shared_ids(start.vocabulary, vocabulary)[0]) if start and recipe.freeze else 0
        strategy = workers.strategy or tf.distribute.get_strategy()
        devices.warn_of_idle_gpu()
        reporter.say(f"Training on {devices.described(strategy)}.")
        with strategy.scope(), devices.explaining_memory(strategy):
            self.model = new_model(recipe, chosen, vocabulary, frozen)
        if start:
            carry_weights(self.model, start.model or start.vectors, getattr(material, "counts", None))

    @property
    def size(self) -> int:
        """The bytes of a checkpoint."""
        return sum(4 * math.prod(variable.shape) for variable in state_variables(self.model))

    def restore(self, checkpoint: Path | None) -> None:
        """Goes back to the chief's checkpoint."""
        variables = state_variables(self.model)
        if checkpoint:
            _, self.position, values = read_checkpoint(checkpoint)
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)
        if self.workers.is_shared:
            self.position = Position(**self.workers.json_from_chief(dataclasses.asdict(self.position)))
            for variable in variables:
                variable.assign(self.workers.from_chief(np.asarray(variable.numpy())))
        self.reporter.say(f"Resuming in epoch {self.position.epoch + 1}, after step {self.position.step:,}.")

    def fit(self, checkpoint: Path | None, seconds: float, identity: dict[str, Any]) -> None:
        self.saver = saver = Checkpoints(checkpoint, seconds, identity, self.position)
        dataset, first = new_dataset(self.material, self.recipe, self.work_dir), self.position
        if self.model.recipe.initializer == "svd" and first == Position():
            self.reporter.say("Training starts from an SVD of the co-occurrence counts.")
        progress = _Progress(self.reporter, getattr(self.material, "tokens", 0), first.step)
        with closing(progress), saver.catching_signals():
            self.model.fit(
                dataset,
                verbose=0,
                callbacks=[saver, progress],
                initial_epoch=first.epoch,
                initial_step=first.step,
            )
        self.position = saver.position
        if not any(self.position.losses):
            raise InputError(
                "No two words of the vocabulary were left in one window, so nothing was learned. "
                "Add text, lower --min-count, or turn subsampling off with --subsample 0."
            )

    def validate(self, held_out: Corpus) -> dict[str, float]:
        dataset = new_dataset(held_out, self.recipe, self.work_dir)
        return self.model.evaluate(dataset, verbose=0, return_dict=True)


class _Progress(keras.callbacks.Callback):
    """Shows the share done, the time left, the speed in words of the corpus, and the epoch's mean loss."""

    def __init__(self, reporter: Reporter, tokens: int, first_step: int) -> None:
        super().__init__()
        self.reporter, self.tokens, self.first_step = reporter, tokens, first_step
        self.bar: tqdm | None = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch, steps = epoch, self.params["steps"]
        if self.bar is None:
            self.started, self.first = time.monotonic(), epoch * steps + self.first_step
            total = self.params["epochs"] * steps
            self.bar = self.reporter.bar("Training", total=total, initial=self.first, bar_format=SHARE_DONE)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        assert self.bar is not None
        steps, epochs = self.params["steps"], self.params["epochs"]
        done = self.epoch * steps + batch + 1
        speed = (done - self.first) / steps * self.tokens / (time.monotonic() - self.started)
        words = f"{tqdm.format_sizeof(speed)} words/s, " if speed else ""
        self.bar.set_postfix_str(
            f"epoch {self.epoch + 1}/{epochs}, {words}loss {logs['loss']:.4f}", refresh=False
        )
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
