"""The defaults that follow the corpus's size and its spread of counts."""

import math
from typing import Any

import numpy as np

from tfwv.settings.defaults import Values, name_of
from tfwv.settings.fields import WINDOW_MODELS

TINY_CORPUS = 100_000  # tokens, under which a start from the SVD saves no time
MOST_EPOCHS = 15


def keep_chances(counts: np.ndarray, subsample: float, total: float) -> np.ndarray:
    """By word2vec's rule, the chance of keeping an occurrence of words with `counts` among `total` tokens."""
    if not subsample:
        return np.ones(len(counts))
    ratio = subsample * total / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def following(defaults: Values, chosen: Values, counts: np.ndarray) -> dict[str, Any]:
    """What changes in the `defaults` for a corpus whose words have these `counts`.

    Hard subsampling saves time where text is plentiful, and throws away what a smaller corpus or a flatter
    one needs. So it is eased until an epoch keeps `enough_tokens`, or else both `enough_share` of the text
    and what `enough_subsample` would. A run then gets epochs until it has `enough_centers`, and
    one extra with fewer tokens than `short_corpus`.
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
    if "subsample" not in chosen:
        steps = (float(f"{digit}e{power}") for power in range(-6, 1) for digit in (1, 2, 3, 5, 7))
        usual = kept(values["enough_subsample"]) if values["enough_subsample"] else 0
        enough = min(values["enough_tokens"], max(values["enough_share"] * total, usual))
        if kept(subsample) < enough:
            subsample = changes["subsample"] = next(s for s in steps if s > subsample and kept(s) >= enough)
    if model in WINDOW_MODELS:
        epochs = min(math.ceil(values["enough_centers"] / max(kept(subsample), 1)), MOST_EPOCHS)
        changes["epochs"] = max(epochs, defaults["epochs"] + (total < values["short_corpus"]))
    return changes
