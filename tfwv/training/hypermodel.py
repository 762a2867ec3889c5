"""The search space, for keras-tuner."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

import keras
import keras_tuner
import numpy as np

from tfwv.checks import check_choice
from tfwv.corpus import CooccurrenceMatrix
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.models import EmbeddingModel
from tfwv.settings import Settings, resolve
from tfwv.settings.fields import COUNT_MODELS
from tfwv.text import RESERVED
from tfwv.training import closed_form
from tfwv.training.building import new_dataset, new_model
from tfwv.training.progress import Reporter
from tfwv.training.reading import Material
from tfwv.word_vectors import WordVectors

OBJECTIVE = keras_tuner.Objective("score", "max")
_DRAWS = 1000  # without finding untried values, after which the search ends


class HyperModel(keras_tuner.HyperModel):
    """Searches the settings that matter to a model and its kind of data, but for those that are given.

    Args:
        corpus: Tokenized once, for every trial.
        score: Rates a trial's vectors; higher is better. `fit` reports it as "score".
        settings: What stays fixed. The values of its preset are only the first to be tried.
        space: Searches these fields of `Settings` instead, each among its listed values and its default.

    >>> import tfwv
    >>> corpus = tfwv.Corpus.from_texts(["the cat sat"] * 5)
    >>> HyperModel(corpus, len, space={"dim": [8, 16]}).trial_settings(keras_tuner.HyperParameters())
    Settings(dim=100)
    """

    def __init__(
        self,
        corpus: Material,
        score: Callable[[WordVectors], float],
        settings: Settings = Settings(),
        work_dir: StrPath | None = None,
        *,
        space: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        super().__init__()
        self.corpus, self.score, self.settings, self.work_dir = corpus, score, settings, work_dir
        self._counts = getattr(corpus, "counts", corpus.vocabulary.counts)[RESERVED:]
        usual = resolve(settings, counts=self._counts)
        self._usual, self._matrices = usual.given(), dict[Settings, CooccurrenceMatrix]()
        self._space = _usual_space(usual) if space is None else space
        numbers = [
            name for name, value in usual.given("model", "result").items() if isinstance(value, int | float)
        ]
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
        return self.settings.changed(**chosen)

    def build(self, hp: keras_tuner.HyperParameters) -> EmbeddingModel | None:
        """The compiled model; the SVD has none."""
        recipe, chosen = self._recipe(hp), self.trial_settings(hp).given()
        return None if recipe.model == "svd" else new_model(recipe, chosen, self.corpus.vocabulary)

    def fit(
        self, hp: keras_tuner.HyperParameters, model: EmbeddingModel | None, **kwargs: Any
    ) -> dict[str, float]:
        recipe, quiet, material = self._recipe(hp), Reporter(False), self.corpus
        if recipe.model in COUNT_MODELS:  # the last count serves again, if it can
            key = recipe.only("window", "context", "weighting", "unordered", "subsample")
            material = self._matrices.get(key) or closed_form.count(material, recipe, quiet, self.work_dir)
            self._matrices = {key: material}
        if model is None:
            assert isinstance(material, CooccurrenceMatrix)
            vectors = closed_form.factorized(material, recipe, quiet, self.work_dir)
        else:
            try:
                model.fit(new_dataset(material, recipe, self.work_dir), **dict[str, Any](verbose=0) | kwargs)
            except FloatingPointError:
                return {"score": float("nan")}
            vectors = model.word_vectors(spelling=False)
        return {"score": self.score(closed_form.completed(vectors, material, recipe, quiet, self.work_dir))}

    def _recipe(self, hp: keras_tuner.HyperParameters) -> Settings:
        return resolve(self.trial_settings(hp), counts=self._counts, warns=False)


def _usual_space(usual: Settings) -> dict[str, Sequence[float]]:
    space: dict[str, Sequence[float]] = {
        "dim": [50, 100, 200, 300],
        "window": [2, 3, 4, 6] if usual.model == "lm" else [2, 3, 5, 8, 10, 15],
        "learning_rate": [round((usual.learning_rate or 0) * factor, 4) for factor in (0.5, 0.7, 1.4, 2)],
        "negatives": [3, 5, 10, 15, 25],
        "subsample": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 1e-2],
        "count_exponent": [0.4, 0.5, 0.6, 0.75],
        "singular_exponent": [0.25, 0.5, 0.75],
    }
    if usual.preset == "items" and usual.model == "svd":
        space |= {"dim": [64, 100, 256], "window": [3, 5, 10, 30], "diagonal": [0, 0.5, 1.5], "subsample": []}
    elif usual.preset == "items":
        space |= {
            "dim": [32, 64, 100],
            "window": [2, 3, 5, 10],
            "subsample": [0, 1e-4, 1e-3],
            "negatives": [],
        }
        space |= {"noise_exponent": [-0.5, 0, 0.5, 1], "epochs": [5, 10, 20, 40], "output_share": [0, 0.5, 1]}
    if usual.model == "lm":
        space |= {"subsample": [], "output_share": []}
    return {name: values for name, values in space.items() if values and getattr(usual, name) is not None}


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
