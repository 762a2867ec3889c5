"""The search space, for keras-tuner."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

import keras
import keras_tuner
import numpy as np

from tfwv.checks import check_choice
from tfwv.data import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.models import EmbeddingModel
from tfwv.training.settings import Settings
from tfwv.word_vectors import WordVectors

OBJECTIVE = keras_tuner.Objective("score", "max")
_DRAWS = 1000  # without finding untried values, after which the search ends


class HyperModel(keras_tuner.HyperModel):
    """Searches dim, window, negatives, learning rate and subsampling: those that apply and are not set.

    Args:
        corpus: Tokenized once, for every trial.
        score: Rates a trial's vectors; higher is better. `fit` reports it as "score".
        settings: What stays fixed. The values of its preset are only the first to be tried.
        space: Searches these fields of `Settings` instead, each among its listed values and its default.
    """

    def __init__(
        self,
        corpus: Corpus,
        score: Callable[[WordVectors], float],
        settings: Settings = Settings(),  # noqa: B008 (frozen)
        work_dir: StrPath | None = None,
        *,
        space: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        super().__init__()
        self.corpus, self.score, self.settings, self.work_dir = corpus, score, settings, work_dir
        base = settings.resolved()
        self._usual = base.in_force()
        self._space = _usual_space(base, self._usual["learning_rate"]) if space is None else space
        numbers = [name for name in vars(base) if isinstance(self._usual.get(name), int | float)]
        for name in self._space:
            check_choice("A setting to search", name, numbers)

    def declare_hyperparameters(self, hp: keras_tuner.HyperParameters) -> None:
        self.trial_settings(hp)

    def trial_settings(self, hp: keras_tuner.HyperParameters) -> Settings:
        def choose(name: str, values: Sequence[float]) -> Any:
            usual = self._usual[name]
            if isinstance(usual, bool):
                return hp.Boolean(name, default=usual)
            return hp.Choice(name, sorted({*map(type(usual), values), usual}), ordered=True, default=usual)

        free = (name for name in self._space if getattr(self.settings, name) is None)
        chosen = {name: choose(name, self._space[name]) for name in free}
        return dataclasses.replace(self.settings, **chosen)

    def build(self, hp: keras_tuner.HyperParameters) -> EmbeddingModel:
        return self.trial_settings(hp).resolved().new_model(self.corpus.vocabulary)

    def fit(self, hp: keras_tuner.HyperParameters, model: EmbeddingModel, **kwargs: Any) -> dict[str, float]:
        dataset = self.trial_settings(hp).resolved().dataset(self.corpus, model, self.work_dir)
        try:
            kwargs.setdefault("verbose", 0)
            model.fit(dataset, **kwargs)
        except FloatingPointError:
            return {"score": float("nan")}
        return {"score": self.score(model.word_vectors())}


def _usual_space(settings: Settings, rate: float) -> dict[str, Sequence[float]]:
    space: dict[str, Sequence[float]] = {
        "dim": [50, 100, 200, 300],
        "window": [2, 3, 4, 6] if settings.model == "lm" else [2, 3, 5, 8, 10, 15],
        "learning_rate": [round(rate * factor, 4) for factor in (0.5, 0.7, 1.4, 2)],
        "negatives": [3, 5, 10, 15, 25],
        "subsample": [] if settings.model == "lm" else [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 1e-2],
    }
    return {name: space[name] for name in settings.applicable(space) if space[name]}


class _Narrowing(keras_tuner.Oracle):
    """Dynamically dimensioned search (Tolson and Shoemaker 2007), which suits a few dozen trials.

    Each trial redraws some of the best values so far: most of them at first, and in the end only one.
    """

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        space, tried = self.hyperparameters.space, [t.hyperparameters.values for t in self.trials.values()]
        if not tried:
            return {"status": "RUNNING", "values": {hp.name: hp.default for hp in space}}
        scored = [t for t in self.trials.values() if t.score is not None and not math.isnan(t.score)]
        best = max(scored, key=lambda t: t.score).hyperparameters.values if scored else tried[0]
        random = np.random.default_rng([self.seed, len(tried)])
        share = 1 - math.log(len(tried)) / math.log(self.max_trials)
        for repeats in range(_DRAWS):  # once the neighbors have all been tried, it looks further away
            redrawn = random.random(len(space)) < share + (repeats / _DRAWS) ** 2
            redrawn |= np.arange(len(space)) == random.integers(max(len(space), 1))
            values = best | {hp.name: hp.prob_to_value(random.random()) for hp in compress(space, redrawn)}
            if values not in tried:
                return {"status": "RUNNING", "values": values}
        return {"status": "STOPPED", "values": None}


class Tuner(keras_tuner.Tuner):
    """Tries the defaults, then closes in on the best. It needs no TensorBoard, and keeps no weights."""

    def __init__(self, hypermodel: HyperModel, trials: int, directory: StrPath, seed: int = 0) -> None:
        oracle = _Narrowing(OBJECTIVE, trials, seed=seed + 1, max_consecutive_failed_trials=trials + 1)
        super().__init__(oracle, hypermodel, directory=str(directory), project_name="trials")

    def run_trial(self, trial: Any, **kwargs: Any) -> dict[str, float]:
        keras.backend.clear_session()
        hp = trial.hyperparameters
        try:
            return self.hypermodel.fit(hp, self.hypermodel.build(hp), **kwargs)
        except InputError as error:  # such as a dim too large for memory; keras-tuner would print a traceback
            warnings.warn(f"Trial {int(trial.trial_id) + 1} failed: {error}", stacklevel=1)
            return {"score": float("nan")}
