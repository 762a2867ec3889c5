"""Everything that decides a run's result, and the corpus, model and dataset that follow from it."""

import dataclasses
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import tensorflow as tf

from tfwv import data, models
from tfwv.checks import check_choice, check_number, check_whole
from tfwv.data.windows import MAX_WINDOW
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.models.recipe import Recipe
from tfwv.text import Vocabulary
from tfwv.vectors.table import MAX_DIM

MODELS = {"skipgram": models.SkipGram, "cbow": models.CBOW, "lm": models.NeuralLM, "glove": models.GloVe}
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {
        "model": "skipgram",
        "epochs": 4,
        "window": 3,
        "subsample": 3e-5,
        "negatives": 7,
        "num_sampled": 26,
        "learning_rate": 0.6,
        "accumulator": 5.0,
        "output_share": 0.5,
        "whitening": 0.1,
    },
    "best": {
        "model": "skipgram",
        "subwords": True,
        "epochs": 14,
        "window": 6,
        "subsample": 5e-5,
        "negatives": 10,
        "num_sampled": 36,
        "learning_rate": 0.3,
        "output_share": 0.4,
        "word_share": 0.25,
        "whitening": 0.1,
    },
}
_WINDOW_MODELS = ("skipgram", "cbow", "lm")
_ONLY_FOR = {
    **dict.fromkeys(("objective", "negatives", "num_sampled", "noise_exponent", "subsample"), _WINDOW_MODELS),
    "tree": _WINDOW_MODELS,
    "position_dims": ("cbow",),
    "combine": ("cbow",),
    "x_max": ("glove",),
    "weighting": ("glove",),
}
_NEEDS_OBJECTIVE = {
    "negatives": ("negative", "nce"),
    "noise_exponent": ("negative", "nce", "sampled-softmax"),
}
_CORPUS = ("min_count", "max_vocab", "tokenizer", "keep_case", "markers", "phrases", "encoding", "column")
_MODEL = (
    *("dim", "objective", "noise_exponent", "tree", "position_dims", "combine", "x_max", "subwords", "seed"),
    *(field.name for field in dataclasses.fields(Recipe)),
)


@dataclass(frozen=True)
class Settings:
    """The flags of `tfwv train`, and more of `Recipe`. None leaves it to the preset, then to the model."""

    preset: str | None = None
    model: str | None = None
    objective: str | None = None
    dim: int | None = None
    window: int | None = None
    context: str | None = None
    negatives: int | None = None
    num_sampled: int | None = None
    noise_exponent: float | None = None
    subsample: float | None = None
    tree: str | None = None
    position_dims: int | None = None
    combine: str | None = None
    x_max: float | None = None
    weighting: str | None = None
    subwords: bool | None = None
    word_rate: float | None = None
    ngram_rate: float | None = None
    word_share: float | None = None
    output_share: float | None = None
    centered: bool | None = None
    whitening: float | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    accumulator: float | None = None
    batch_size: int | None = None
    average_every: int | None = None
    seed: int = 0
    min_count: int = 5
    max_vocab: int | None = None
    tokenizer: str | None = None
    keep_case: bool | None = None
    markers: bool | None = None
    phrases: bool | None = None
    encoding: str | None = None
    column: str | None = None
    init_from: StrPath | None = None
    freeze: bool = False
    drop_unseen: bool = False

    def resolved(self, inherited: dict[str, Any] | None = None) -> Self:
        """These settings, checked, with the gaps filled from the preset and then from `inherited`."""
        preset = PRESETS[check_choice("preset", self.preset, PRESETS)] if self.preset else {}
        if preset and any(
            getattr(self, n) not in (None, preset.get(n, "negative")) for n in ("model", "objective")
        ):
            raise InputError(f"--preset {self.preset} chooses the model and the objective itself.")
        gaps: dict[str, Any] = {"model": "skipgram"} | (inherited or {}) | preset
        settings = dataclasses.replace(self, **{k: v for k, v in gaps.items() if getattr(self, k) is None})
        settings._check()
        return settings

    def _check(self) -> None:
        model = check_choice("model", str(self.model), MODELS)
        for name in self.given(*_ONLY_FOR):
            if model not in _ONLY_FOR[name]:
                raise InputError(f"{flag(name)} does not apply to --model {model}.")
        limits = {
            "dim": MAX_DIM,
            "window": MAX_WINDOW,
            "batch_size": 2**20,
            "epochs": 10**6,
            "negatives": 10**4,
        }
        for name, value in self.given(*limits).items():
            check_whole(flag(name), value, most=limits[name])
        for name, value in self.given("learning_rate", "x_max").items():
            check_number(flag(name), value, above=0)
        check_number("--subsample", self.subsample or 0, least=0)
        objective = self.objective_in_use
        for name in self.given(*_NEEDS_OBJECTIVE):
            if objective not in _NEEDS_OBJECTIVE[name]:
                warnings.warn(f"{flag(name)} has no effect with --objective {objective}.", stacklevel=1)
        if self.tree == "balanced" and objective != "hierarchical":
            raise InputError("--tree needs --objective hierarchical.")
        if model == "lm" and self.subsample:
            raise InputError("--model lm needs every word of its history, so --subsample can only be 0.")
        if model == "glove":
            check_choice("--context for GloVe", self.context or "both", ("both", "left"))
        if (self.freeze or self.drop_unseen) and self.init_from is None:
            raise InputError("--freeze and --drop-unseen act on old words, so they need --init-from.")

    @property
    def objective_in_use(self) -> str:
        return self.objective or ("sampled-softmax" if self.model == "lm" else "negative")

    def applicable(self, names: Iterable[str]) -> list[str]:
        """Those of the named settings that mean something to this model and objective."""
        rules = (_ONLY_FOR, self.model), (_NEEDS_OBJECTIVE, self.objective_in_use)
        return [name for name in names if all(value in rule.get(name, [value]) for rule, value in rules)]

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named settings, or of all, that are not None."""
        return {k: v for k, v in vars(self).items() if v is not None and (k in names or not names)}

    def in_force(self) -> dict[str, Any]:
        """These resolved settings, over the model's defaults."""
        kind: Any = MODELS[str(self.model)]
        if self.model == "glove":
            return {"dim": 100} | dataclasses.asdict(kind.RECIPE) | self.given()
        recipe = kind.default_recipe(self.objective_in_use, self.given())
        return {"dim": 100, "noise_exponent": 0.75} | dataclasses.asdict(recipe) | self.given()

    def read_corpus(self, sources: Any, **options: Any) -> data.Corpus:
        """Reads files, or with none the demo corpus."""
        options |= self.given(*_CORPUS)
        if sources:
            return data.Corpus.from_files(sources, **options)
        from tfwv.text.demo import docstrings

        if self.given("encoding", "column"):
            raise InputError("--encoding and --column describe a corpus file, and none was given.")
        options.pop("exclude", None)
        return data.Corpus.from_texts(docstrings(), **options)

    def new_model(self, vocabulary: Vocabulary, **options: Any) -> models.EmbeddingModel:
        """The compiled model."""
        context = {} if self.model == "glove" else self.given("context")
        model = MODELS[self.model or "skipgram"](vocabulary, **options | self.given(*_MODEL) | context)
        model.compile(average_every=self.average_every)
        return model

    def dataset(
        self, corpus: data.Corpus, model: models.EmbeddingModel, work_dir: Any = None
    ) -> tf.data.Dataset:
        if self.model != "glove":
            return data.windows(corpus, **self.given("batch_size", "seed"))
        counting = {"symmetric": self.context != "left", "work_dir": work_dir}
        return data.cooccurrences(
            corpus, model.recipe.window, **self.given("x_max", "weighting", "batch_size", "seed"), **counting
        )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
