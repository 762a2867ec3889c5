"""The measured defaults, and the presets."""

from collections.abc import Mapping
from typing import Any

Values = Mapping[str, Any]

_SOFTMAXES = ("nce", "sampled-softmax", "softmax")
_COSTLY = {"enough_subsample": None, "enough_centers": 1_000_000}  # for steps that take longer

#: (conditions, values). A row holds when each setting that it names has that value, one of those values, or
#: for True any value but 0. Later rows win. Rates and accumulators are for a loss summed over the batch.
_RECIPES: list[tuple[Values, Values]] = [
    ({}, {"model": "skipgram", "objective": "negative", "dim": 100, "seed": 0, "min_count": 5}),
    ({}, {"epochs": 5, "window": 5, "context": "both", "subsample": 1e-3, "weighting": "distance"}),
    ({}, {"negatives": 5, "num_sampled": 16, "noise_exponent": 0.75, "tree": "huffman", "use_bias": False}),
    ({}, {"learning_rate": 0.4, "accumulator": 12.0, "rate_scales": {}}),
    ({}, {"usual_batch": 1024, "steps_per_execution": 64, "initializer": "random"}),
    ({}, {"output_share": 0.0, "centered": False, "whitening": 0.0}),
    # These are not settings: they are for `following`.
    ({}, {"enough_tokens": 7_500_000, "enough_share": 0.7, "enough_subsample": None}),
    ({}, {"enough_centers": 1_500_000, "short_corpus": 0}),
    ({"model": "skipgram"}, {"enough_subsample": 1e-3}),
    ({"objective": "negative"}, {"short_corpus": 10_000_000}),
    ({"model": "skipgram", "objective": "negative"}, {"short_corpus": 15_000_000}),
    *(({name: True}, {"short_corpus": 0}) for name in ("subwords", "position_dims", "preset")),
    ({"objective": "hierarchical"}, _COSTLY),
    ({"subwords": True}, _COSTLY),
    # Its n-grams pool what words have seen: keeping more is slower and no better.
    ({"model": "skipgram", "subwords": True}, {"enough_share": 0.4}),
    ({"preset": "items"}, {"model": "svd", "min_count": 1, "markers": False}),
    ({"model": "lm"}, {"objective": "sampled-softmax"}),
    ({"objective": _SOFTMAXES}, {"accumulator": 5.0, "use_bias": True}),
    ({"objective": "softmax"}, {"usual_batch": 2048, "steps_per_execution": 4}),
    # A word's own row learns slowly, so that the n-grams take up whatever spelling can explain.
    ({"subwords": True}, {"word_rate": 0.1, "ngram_rate": 3.0, "word_share": 1.0, "sampled_ngrams": 8}),
    ({"subwords": True}, {"min_n": 3, "max_n": 6, "buckets": 500_000}),
    ({"model": "skipgram", "objective": "negative"}, {"epochs": 4, "subsample": 1e-4}),
    (
        {"model": "skipgram", "objective": "negative", "subwords": True},
        {"epochs": 5, "accumulator": 5.0, "num_sampled": 32, "centered": True},
    ),
    (
        {"model": "skipgram", "objective": "hierarchical"},
        {"learning_rate": 0.5, "accumulator": 30.0, "subsample": 1e-4, "num_sampled": 5}
        | {"output_share": 0.15, "centered": True, "whitening": 0.1},
    ),
    (
        {"model": "cbow"},
        {"learning_rate": 0.6, "accumulator": 2.0, "rate_scales": {"inputs": 2.0, "positions": 0.1}}
        | {"epochs": 3, "subsample": 1e-4, "negatives": 15, "output_share": 1.0, "centered": True}
        | {"combine": "mean", "position_dims": 0},
    ),
    (
        {"model": "cbow", "objective": "negative"},
        {"learning_rate": 0.8, "epochs": 2, "subsample": 7e-5, "negatives": 5, "num_sampled": 8},
    ),
    ({"model": "cbow", "objective": "negative", "subwords": True}, {"epochs": 3, "subsample": 1e-4}),
    ({"model": "cbow", "objective": "sampled-softmax"}, {"num_sampled": 32}),
    (
        {"model": "cbow", "objective": "hierarchical"},
        {"learning_rate": 0.8, "accumulator": 3.0, "rate_scales": {"positions": 0.1}, "epochs": 2}
        | {"window": 6, "num_sampled": 9, "output_share": 0.3},
    ),
    # In plain CBOW's short run the positions barely come to differ, and gain almost nothing.
    (
        {"model": "cbow", "objective": "negative", "position_dims": True},
        {"learning_rate": 0.6, "rate_scales": {"positions": 0.1}, "epochs": 5, "window": 8}
        | {"subsample": 1e-4, "num_sampled": 16},
    ),
    # Many weights of a dense layer add up, so they get less of the rate.
    ({"encoder": True}, {"rate_scales": {"encoder/": 0.1, "kernel": 0.1, "inputs": 1.0}}),
    ({"encoder": True, "model": "cbow"}, {"rate_scales": {"encoder/": 0.1, "kernel": 0.1, "inputs": 2.0}}),
    (  # at more of this higher rate, an attention layer can settle on the wrong words
        {"encoder": True, "model": "cbow", "objective": "negative"},
        {"rate_scales": {"encoder/": 0.01, "kernel": 0.1, "inputs": 2.0}},
    ),
    (
        {"model": "lm"},
        {"learning_rate": 0.12, "accumulator": 0.2, "rate_scales": {"kernel": 0.1, "inputs": 2.0}}
        | {"epochs": 3, "window": 4, "context": "left", "subsample": 0.0, "hidden_dim": 128}
        | {"negatives": 25, "num_sampled": 64, "use_bias": True, "usual_batch": 2048},
    ),
    ({"model": "lm", "objective": "nce"}, {"negatives": 64}),
    ({"model": "lm", "objective": "hierarchical"}, {"num_sampled": 0}),
    (
        {"model": "glove"},
        {"learning_rate": 0.33, "accumulator": 30.0, "rate_scales": {"bias": 3.0}, "epochs": 40}
        | {"window": 15, "x_max": 10.0, "alpha": 0.75, "output_share": 1.0, "initializer": "svd"},
    ),
    ({"model": "glove", "init_from": True}, {"initializer": "random"}),
    # A higher rate would undo the start: GloVe's own optimum scores lower than the SVD.
    ({"model": "glove", "initializer": "svd"}, {"learning_rate": 0.1, "epochs": 6}),
    (
        {"model": "svd"},
        {
            "count_exponent": 0.4,
            "context_exponent": 0.5,
            "singular_exponent": 0.35,
            "centered": True,
        },
    ),
    (
        {"model": "svd", "preset": "items"},
        {"dim": 160, "window": 15, "count_exponent": 0.6, "centered": False, "diagonal": 0.75, "passes": 5}
        | {"singular_exponent": 0.5, "subsample": 0.0},
    ),
    # Without the output vectors, many epochs on a log fall below popularity.
    (
        {"model": ("skipgram", "cbow"), "preset": "items"},
        {"window": 10, "epochs": 10, "noise_exponent": 0.25, "output_share": 1.0},
    ),
]

_WORD2VEC = {"model": ("skipgram", "cbow")}
_FROM_SVD = {"initializer": "svd", "objective": ("negative", "hierarchical")}
#: The SVD takes the place of the first epochs. Those that are left have a rate that does not undo it.
_STARTS: list[tuple[Values, Values]] = [
    (_WORD2VEC | {"objective": _FROM_SVD["objective"], "context": "both"}, {"initializer": "svd"}),
    *(
        (_WORD2VEC | {name: True}, {"initializer": "random"})
        for name in ("is_tiny", "init_from", "preset", "subwords", "position_dims", "unordered")
    ),
    (_FROM_SVD | {"model": "skipgram"}, {"learning_rate": 0.18, "epochs": 2, "short_corpus": 10_000_000}),
    (
        _FROM_SVD | {"model": "skipgram", "objective": "hierarchical"},
        {"learning_rate": 0.15, "epochs": 1, "short_corpus": 0},
    ),
    (_FROM_SVD | {"model": "cbow"}, {"learning_rate": 0.3, "epochs": 1, "enough_tokens": 5_500_000}),
]
DEFAULTS = [*_RECIPES, *_STARTS]

#: The defaults of format 1, whose runs and checkpoints did not record all theirs. Pin here any that change.
FORMAT_1 = [
    *_RECIPES,
    ({}, {"usual_batch": 2048}),
    ({"subwords": True}, {"usual_batch": 1024}),
    ({"model": ("skipgram", "cbow"), "objective": "hierarchical"}, {"usual_batch": 1024}),
    ({"model": "skipgram", "objective": "hierarchical"}, {"epochs": 6, "window": 4, "whitening": 0.0}),
    ({"model": "skipgram", "objective": "negative"}, {"epochs": 5, "subsample": 1e-3}),
    ({"model": "skipgram", "objective": "negative", "subwords": True}, {"subsample": 1e-4}),
    (
        {"model": "cbow", "objective": "negative"},
        {"learning_rate": 0.6, "epochs": 3, "subsample": 1e-4, "negatives": 15, "num_sampled": 16},
    ),
    ({"model": "cbow", "objective": "negative", "position_dims": True}, {"epochs": 5, "num_sampled": 32}),
    ({"model": "glove"}, {"initializer": "random", "learning_rate": 0.33, "epochs": 40}),
]

#: A function among the values is called with `dim`.
PRESETS: dict[str, Values] = {
    "fast": {"model": "svd", "spelling": True},
    "best": {
        "model": "cbow",
        "position_dims": lambda dim: dim // 2,
        "window": 10,
        "epochs": 6,
        "joined": True,
        "spelling": True,
        "buckets": 500_000,
    },
    "items": {},  # a kind of data, for which the rows above have defaults under any model
}


def name_of(value: Any) -> Any:
    """An objective layer takes the defaults of the objective that it derives from."""
    return getattr(value, "defaults_of", "negative") if callable(value) else value
