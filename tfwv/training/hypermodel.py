"""The search space, for keras-tuner."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import keras
import keras_tuner

from tfwv.data import Corpus
from tfwv.errors import InputError
from tfwv.models import EmbeddingModel
from tfwv.publish import StrPath
from tfwv.training.settings import MODELS, Settings
from tfwv.vectors import WordVectors

OBJECTIVE = keras_tuner.Objective("score", "max")


class HyperModel(keras_tuner.HyperModel):
    """Searches dim, window, negatives, learning rate and subsampling: those that apply and are not set.

    Args:
        corpus: Tokenized once, for every trial.
        score: Rates a trial's vectors; higher is better. `fit` reports it as "score".
        settings: What stays fixed. The values of its preset are only the first to be tried.
    """

    def __init__(
        self,
        corpus: Corpus,
        score: Callable[[WordVectors], float],
        settings: Settings = Settings(),  # noqa: B008 (frozen)
        work_dir: StrPath | None = None,
    ) -> None:
        super().__init__()
        self.corpus, self.score, self.settings, self.work_dir = corpus, score, settings, work_dir

    def declare_hyperparameters(self, hp: keras_tuner.HyperParameters) -> None:
        self.trial_settings(hp)

    def trial_settings(self, hp: keras_tuner.HyperParameters) -> Settings:
        base = self.settings.resolved()
        objective = base.objective_in_use
        kind: Any = MODELS[str(base.model)]
        recipe = kind.RECIPE if base.model == "glove" else kind.RECIPES[objective]
        usual = {"dim": 100} | dataclasses.asdict(recipe) | base.given()
        space: dict[str, list[Any]] = {
            "dim": [50, 100, 200, 300],
            "window": [2, 3, 4, 6] if base.model == "lm" else [2, 3, 5, 8, 10, 15],
            "learning_rate": [round(usual["learning_rate"] * factor, 4) for factor in (0.5, 0.7, 1.4, 2)],
        }
        if base.model != "glove" and objective in ("negative", "nce"):
            space["negatives"] = [3, 5, 10, 15, 25]
        if base.model in ("skipgram", "cbow"):
            space["subsample"] = [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 1e-2]
        chosen = {
            name: hp.Choice(name, sorted({*values, usual[name]}), ordered=True, default=usual[name])
            for name, values in space.items()
            if getattr(self.settings, name) is None
        }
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


class _DefaultsFirst(keras_tuner.oracles.RandomSearchOracle):
    def populate_space(self, trial_id: str) -> dict[str, Any]:
        if self.trials:
            return super().populate_space(trial_id)
        return {"status": "RUNNING", "values": {hp.name: hp.default for hp in self.hyperparameters.space}}


class Tuner(keras_tuner.Tuner):
    """Random search that tries the defaults first. It needs no TensorBoard, and keeps no trial's weights."""

    def __init__(self, hypermodel: HyperModel, trials: int, directory: StrPath, seed: int = 0) -> None:
        oracle = _DefaultsFirst(OBJECTIVE, trials, seed + 1, max_consecutive_failed_trials=trials + 1)
        super().__init__(oracle, hypermodel, directory=str(directory), project_name="trials")

    def run_trial(self, trial: Any, **kwargs: Any) -> dict[str, float]:
        keras.backend.clear_session()
        hp = trial.hyperparameters
        try:
            return self.hypermodel.fit(hp, self.hypermodel.build(hp), **kwargs)
        except InputError as error:  # such as a dim too large for memory; keras-tuner would print a traceback
            warnings.warn(f"Trial {int(trial.trial_id) + 1} failed: {error}", stacklevel=1)
            return {"score": float("nan")}
