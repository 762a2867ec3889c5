"""Every setting, declared once."""

import dataclasses
import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from tfwv.errors import InputError
from tfwv.settings.defaults import PRESETS
from tfwv.settings.rule import Rule, Stage, setting

if TYPE_CHECKING:  # code reads only the settings that apply to it, and those are never None once resolved
    Unset = Any
else:
    Unset = None

MAX_DIM = 10_000
MAX_WINDOW = 1_000
MAX_BATCH = 2**20
MAX_LANES = 64

WINDOW_MODELS = ("skipgram", "cbow", "lm")
GRADIENT_MODELS = (*WINDOW_MODELS, "glove")
COUNT_MODELS = ("glove", "svd")
OBJECTIVES = ("negative", "nce", "sampled-softmax", "hierarchical", "softmax")

_WINDOWS: dict[str, Any] = {"models": WINDOW_MODELS}
_GRADIENTS: dict[str, Any] = {"models": GRADIENT_MODELS}
_SUBWORDS: dict[str, Any] = _GRADIENTS | {"needs": ["subwords"]}
_NGRAMS: dict[str, Any] = {"least": 1, "needs": ["subwords", "spelling"]}
_SVD: dict[str, Any] = {"models": ["svd"]}


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    """The flags of `tfwv train`. None leaves a setting to the preset, a continued run, and the defaults.

    A value out of range raises `InputError` at once. docs/settings.md lists them all.

    >>> Settings(model="cbow", dim=50)
    Settings(model='cbow', dim=50)
    """

    preset: str | Unset = setting(str, "Tuned settings, which others override.", "job", choices=PRESETS)
    model: str | Unset = setting(
        str, "What to train.", "job", choices=(*GRADIENT_MODELS, "svd"), inherited=True
    )
    encoder: Any = setting(None, "Your own encoder layer.", "job", models=("skipgram", "cbow"))
    objective: Any = setting(str, "How a word is predicted.", choices=OBJECTIVES, **_WINDOWS)
    dim: int | Unset = setting(int, "Dimensions of a vector.", least=1, most=MAX_DIM)
    seed: int | Unset = setting(int, "Fixes every random draw; with --lanes, on CPU, every byte.")

    window: int | Unset = setting(
        int, "Context words on a side; for lm, the history.", least=1, most=MAX_WINDOW
    )
    context: str | Unset = setting(
        str,
        "The window on both sides, on the left, the last word, or one nearby word.",
        choices=("both", "left", "last", "nearby"),
    )
    unordered: bool | Unset = setting(
        bool,
        "The context is the whole line or session, in any order.",
        models=("skipgram", "cbow", *COUNT_MODELS),
    )
    subsample: float | Unset = setting(
        float,
        "Words more frequent than this are dropped at random; 0 keeps all.",
        least=0,
        models=(*WINDOW_MODELS, "svd"),
    )
    weighting: str | Unset = setting(
        str, "A pair counts 1/distance, or 1.", choices=("distance", "flat"), models=COUNT_MODELS
    )

    negatives: int | Unset = setting(
        int, "Noise words a pair.", least=1, most=10_000, objectives=OBJECTIVES[:2], **_WINDOWS
    )
    num_sampled: int | Unset = setting(
        int,
        "Noise words drawn for 32 centers, or tree nodes a word (0: all).",
        objectives=OBJECTIVES[:4],
        **_WINDOWS,
    )
    noise_exponent: float | Unset = setting(
        float, "Noise words follow their counts to this power.", objectives=OBJECTIVES[:3], **_WINDOWS
    )
    tree: str | Unset = setting(
        str, "The tree's shape.", choices=("huffman", "balanced"), objectives=["hierarchical"], **_WINDOWS
    )
    use_bias: bool | Unset = setting(bool, "The objective has a bias for each word.", **_WINDOWS)

    combine: str | Unset = setting(str, "Of the context's vectors.", choices=("mean", "sum"), models=["cbow"])
    position_dims: int | Unset = setting(int, "Dimensions with a weight for each offset.", models=["cbow"])
    hidden_dim: int | Unset = setting(int, "The hidden layer's size.", least=1, most=MAX_DIM, models=["lm"])
    x_max: float | Unset = setting(float, "The count that has full weight.", above=0, models=["glove"])
    alpha: float | Unset = setting(
        float, "Lower counts weigh (count / x_max) ** alpha.", least=0, models=["glove"]
    )
    initializer: str | Unset = setting(
        str,
        "Where the vectors start.",
        choices=("svd", "random"),
        models=("glove", "skipgram", "cbow"),
        inherited=False,
    )
    count_exponent: float | Unset = setting(
        float, "The power of the normalized counts.", above=0, most=1, **_SVD
    )
    context_exponent: float | Unset = setting(
        float, "A count is divided by its two words' totals to this power.", least=0, most=1, **_SVD
    )
    singular_exponent: float | Unset = setting(
        float, "The power of the singular values.", least=0, most=1, **_SVD
    )
    diagonal: float | Unset = setting(
        float, "Replaces the normalized count of a word with itself.", least=0, **_SVD
    )
    passes: int | Unset = setting(
        int, "Products with the matrix; more are more exact.", least=1, most=1000, **_SVD
    )

    subwords: Any = setting(
        bool, "Train character n-grams too, so that unseen words get vectors.", **_GRADIENTS
    )
    min_n: int | Unset = setting(int, "Characters in the shortest n-gram.", most=32, **_NGRAMS)
    max_n: int | Unset = setting(int, "Characters in the longest n-gram.", most=32, **_NGRAMS)
    buckets: int | Unset = setting(int, "Rows that the n-grams share.", **_NGRAMS)
    sampled_ngrams: int | Unset = setting(int, "N-grams of a word used in a step (0: all).", **_SUBWORDS)
    word_rate: float | Unset = setting(
        float, "The share of the rate for a word's own row.", least=0, **_SUBWORDS
    )
    ngram_rate: float | Unset = setting(float, "The share of the rate for n-grams.", least=0, **_SUBWORDS)

    epochs: int | Unset = setting(
        int, "Passes over the corpus.", least=1, most=10**6, inherited="given", **_GRADIENTS
    )
    learning_rate: float | Unset = setting(float, "It falls linearly to 0.", above=0, **_GRADIENTS)
    accumulator: float | Unset = setting(
        float, "Larger values shorten a row's first steps.", above=0, **_GRADIENTS
    )
    rate_scales: Mapping[str, float] | Unset = setting(
        dict, "Factors of the rate, by a part of a weight's path.", metavar="JSON", **_GRADIENTS
    )
    batch_size: int | Unset = setting(
        int, "Centers a step, or cells for glove.", least=1, most=MAX_BATCH, inherited="given", **_GRADIENTS
    )
    usual_batch: int | Unset = setting(
        int, "The default batch at dim 100 on a large corpus.", least=1, most=MAX_BATCH, **_WINDOWS
    )
    batch_scale: int | Unset = setting(
        int,
        "Multiplies the default batch; by default 32 on a GPU or a TPU.",
        least=1,
        most=256,
        inherited="given",
        **_GRADIENTS,
    )
    steps_per_execution: int | Unset = setting(
        int, "Steps between calls of the callbacks.", least=1, **_GRADIENTS
    )
    lanes: int | Unset = setting(
        int,
        "Threads that each train a copy of the weights; by default it follows the cores.",
        least=1,
        most=MAX_LANES,
        inherited=False,
        **_GRADIENTS,
    )
    average_every: int | Unset = setting(
        int, "Replicas train alone, and merge after this many steps.", "job", least=1, **_GRADIENTS
    )

    output_share: float | Unset = setting(
        float, "How much of a word's output vector is mixed in.", "result", least=0
    )
    word_share: float | Unset = setting(
        float,
        "How much of a word's own row is; less favors spelling.",
        "result",
        least=0,
        needs=_NGRAMS["needs"],
    )
    centered: bool | Unset = setting(bool, "Subtract the mean vector.", "result")
    whitening: float | Unset = setting(
        float, "Even out the directions' variances, fully at 0.5.", "result", least=0, most=1
    )
    joined: bool | Unset = setting(
        bool,
        "Join the trained vectors with those of an SVD.",
        "job",
        inherited=True,
        models=("skipgram", "cbow"),
    )
    spelling: bool | Unset = setting(bool, "Fit n-gram vectors afterwards, for unseen words.", "result")
    attributes: Any = setting(
        str, "A table of items and their attributes, for unseen items.", "job", metavar="FILE"
    )
    attribute_column: Sequence[str] | Unset = setting(
        tuple, "Use only these columns of --attributes.", "job", metavar="NAME"
    )

    min_count: int | Unset = setting(int, "Leave out rarer words.", "text", least=1)
    max_vocab: int | Unset = setting(
        int, "Keep only this many of the commonest words.", "text", least=1, inherited=False
    )
    # A vocabulary carries these five itself, to whatever continues it.
    tokenizer: Any = setting(
        str, "How text is cut.", "text", choices=("unicode", "social", "cjk", "whitespace"), inherited=False
    )
    token_pattern: str | Unset = setting(
        str, "The tokens are its matches.", "text", metavar="REGEX", inherited=False
    )
    keep_case: bool | Unset = setting(bool, "Do not lower the case.", "text", inherited=False)
    phrases: Any = setting(bool, "Join collocations, such as new_york.", "text", inherited=False)
    markers: bool | Unset = setting(
        bool, "Train <start> and <end> around each line.", "text", inherited=False
    )

    encoding: str | Unset = setting(str, "That of files with no byte order mark.", "input", metavar="NAME")
    column: str | int | Sequence[str | int] | Unset = setting(
        tuple, "A table's text, list or item column, by name or number.", "input", metavar="NAME"
    )
    group_by: str | int | Sequence[str | int] | Unset = setting(
        tuple, "A log's column that tells sessions or users apart.", "input", metavar="NAME"
    )
    order_by: str | int | Unset = setting(str, "A log's column of times.", "input", metavar="NAME")
    gap: Any = setting(str, "A pause that ends a session, such as 30m.", "input", metavar="TIME")
    split_at: Any = setting(str, "Train only on a log's events before this time.", "input", metavar="TIME")
    weight: str | int | Unset = setting(str, "A log's column of weights.", "input", metavar="NAME")

    init_from: str | os.PathLike[str] | Unset = setting(
        str, "Continue a run or a vector file on this corpus.", "job", metavar="RUN"
    )
    freeze: bool | Unset = setting(bool, "Old words keep their vectors.", "job")
    drop_unseen: bool | Unset = setting(bool, "Drop the old words that the corpus lacks.", "job")

    def __post_init__(self) -> None:
        if dataclasses.is_dataclass(self.subwords):  # a `Subwords` stands for three settings
            vars(self).update({name: getattr(self.subwords, name) for name in ("min_n", "max_n", "buckets")})
            vars(self)["subwords"] = True
        if isinstance(self.attribute_column, str):
            vars(self)["attribute_column"] = [self.attribute_column]
        vars(self).update({name: RULES[name].checked(name, value) for name, value in self.given().items()})

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """As `Settings(**keywords)`, with a suggestion for a keyword that is not a setting."""
        for name in keywords.keys() - RULES.keys():
            close = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, RULES, 1))
            raise InputError(f"There is no setting {name!r}.{close}")
        return cls(**keywords)

    def given(self, *stages: Stage) -> dict[str, Any]:
        """The settings that are not None: all, or those of some stages."""
        values = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in values.items() if not stages or RULES[name].stage in stages}

    def changed(self, **changes: Any) -> Self:
        """A copy with those of `changes` that are not None."""
        return self.of(self.given() | {name: value for name, value in changes.items() if value is not None})

    def only(self, *names: str) -> Self:
        return self.of({name: getattr(self, name) for name in names})

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"


RULES: dict[str, Rule] = {field.name: field.metadata["rule"] for field in dataclasses.fields(Settings)}
