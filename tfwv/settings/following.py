"""The defaults that follow the corpus's size and its spread of counts."""

import math
from typing import Any

import numpy as np

from tfwv.settings.defaults import Values, name_of
from tfwv.settings.fields import WINDOW_MODELS

ENOUGH_TOKENS, ENOUGH_SHARE = 7_500_000, 0.7  # for an epoch to keep, either will do
SUBWORD_SHARE = 0.4  # skip-gram's n-grams pool what words have seen: keeping more is slower and no better
USUAL_SUBSAMPLE = 1e-3  # word2vec's. Short of enough tokens, plain skip-gram keeps as many as that would.
ENOUGH_CENTERS, MOST_EPOCHS = 1_500_000, 15  # for a whole run
ENOUGH_COSTLY_CENTERS = 1_000_000  # with subwords or a hierarchical softmax, whose steps take longer
_LONGER_RUNS = "subwords", "position_dims", "preset"  # these have no need of an extra epoch on less text


def keep_chances(counts: np.ndarray, subsample: float, total: float) -> np.ndarray:
    """By word2vec's rule, the chance of keeping an occurrence of words with `counts` among `total` tokens."""
    if not subsample:
        return np.ones(len(counts))
    ratio = subsample * total / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def following(defaults: Values, chosen: Values, counts: np.ndarray) -> dict[str, Any]:
    """What changes in the `defaults` for a corpus whose words have these `counts`.

    Hard subsampling saves time where text is plentiful, and throws away what a smaller corpus or a flatter
    one needs. So it is eased until an epoch keeps enough, and then a small corpus gets more epochs.
    """
    values, changes = {**defaults, **chosen}, dict[str, Any]()
    model, objective, total = values["model"], name_of(values["objective"]), float(counts.sum())
    if model == "skipgram" and objective != "hierarchical" and len(counts) + 4 < 2 * values["dim"]:
        changes["output_share"] = 1.0  # the fit is exact, and the input vectors alone are underdetermined
    if model in ("lm", "glove") or counts.max(initial=0) <= 1:  # a list of words has no counts
        return changes

    if (
        model == "svd" and values.get("preset") != "items"
    ):  # little text needs wide windows to fill its matrix
        changes["window"] = int(np.clip(round(17_000 / total**0.5), 4, 20))

    def kept(subsample: float) -> float:
        return float(counts @ keep_chances(counts, subsample, total))

    subsample = values["subsample"]
    is_costly = values.get("subwords") or objective == "hierarchical"
    if "subsample" not in chosen:
        steps = (float(f"{digit}e{power}") for power in range(-6, 1) for digit in (1, 2, 3, 5, 7))
        share = SUBWORD_SHARE if model == "skipgram" and values.get("subwords") else ENOUGH_SHARE
        usual = kept(USUAL_SUBSAMPLE) if model == "skipgram" and not is_costly else 0
        enough = min(ENOUGH_TOKENS, max(share * total, usual))
        if kept(subsample) < enough:
            subsample = changes["subsample"] = next(s for s in steps if s > subsample and kept(s) >= enough)
    if model in WINDOW_MODELS:
        centers = ENOUGH_COSTLY_CENTERS if is_costly else ENOUGH_CENTERS
        epochs = min(math.ceil(centers / max(kept(subsample), 1)), MOST_EPOCHS)
        is_plain = objective == "negative" and not any(map(values.get, _LONGER_RUNS))
        # The common words that easing keeps make up for an epoch of CBOW, but not for one of skip-gram.
        is_short = kept(values["subsample"] if model == "skipgram" else subsample) < ENOUGH_TOKENS
        changes["epochs"] = max(epochs, defaults["epochs"] + (is_plain and is_short))
    return changes
