"""The defaults that follow the corpus."""

from typing import Any

import numpy as np

from tfwv.settings.defaults import Values


def following(values: Values, counts: np.ndarray) -> dict[str, Any]:
    """What changes in the default `values` for a corpus whose words have these `counts`."""
    changes: dict[str, Any] = {}
    if (
        values["model"] == "skipgram"
        and values["objective"] != "hierarchical"
        and len(counts) < 2 * values["dim"]
    ):
        changes["output_share"] = 1.0  # the fit is exact, and the input vectors alone are underdetermined
    return changes
