"""From a model's tables to its result: what the settings of the stage "result" do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.settings import Settings
from tfwv.text import RESERVED
from tfwv.vectors.whitening import mean_vector, whitener

_ROWS_AT_ONCE = 4096


@dataclass
class Tables:
    """Trained arrays with a row an id, which `finish` changes in place, as they may fill the memory.

    Attributes:
        spelled: With subwords, the mean of each word's `ngrams`, which is not yet part of `vectors`.
    """

    vectors: np.ndarray
    outputs: np.ndarray | None = None
    ngrams: np.ndarray | None = None
    spelled: np.ndarray | None = None

    def finish(self, recipe: Settings, counts: np.ndarray, frozen: int = 0) -> None:
        """Leaves the result in `vectors` and `ngrams`.

        Args:
            frozen: The ids below it were centered and whitened without the others, which must line up.
        """
        vectors, share = self.vectors, recipe.output_share
        if self.spelled is not None:
            vectors *= 1 if recipe.word_share is None else recipe.word_share
            vectors += self.spelled
        if self.outputs is not None and self.outputs.shape != vectors.shape:
            self.outputs = None
        if share:
            if self.outputs is None:
                raise InputError(
                    "output_share needs an output vector for each word, as wide as its input vector."
                )
            for rows in _parts(vectors):
                vectors[rows] = (vectors[rows] + share * self.outputs[rows]) / (1 + share)
        if not (recipe.centered or recipe.whitening):
            return
        words = slice(RESERVED, frozen or None)
        weights = counts[words] ** 0.75 if recipe.whitening else None
        vectors -= mean_vector(vectors[words], weights)
        if self.ngrams is not None and self.spelled is not None:
            self.ngrams -= mean_vector(self.spelled[words], weights)
        self.spelled = None
        if weights is not None and recipe.whitening:
            matrix = whitener(vectors[words], weights, recipe.whitening)
            for table in (table for table in (vectors, self.ngrams) if table is not None):
                for rows in _parts(table):
                    table[rows] = table[rows] @ matrix


def _parts(table: np.ndarray) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(table), _ROWS_AT_ONCE)]


def ngram_settings(recipe: Settings) -> dict[str, Any]:
    """The keywords of `with_subwords`."""
    return recipe.only("min_n", "max_n", "buckets", "word_share").given()
