"""Co-occurrence counts as `Settings` describe them."""

from typing import Any

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.settings import Settings


def counted(source: Corpus | CooccurrenceMatrix, recipe: Settings, **options: Any) -> CooccurrenceMatrix:
    """The counts of a corpus; a matrix is returned as it is. `options` go to `CooccurrenceMatrix.count`."""
    if isinstance(source, CooccurrenceMatrix):
        return source
    window = 0 if recipe.unordered else recipe.window
    options |= recipe.only("subsample").given()
    return CooccurrenceMatrix.count(source, window, recipe.context != "left", recipe.weighting, **options)


def counted_with(matrix: CooccurrenceMatrix, given: Settings) -> Settings:
    """`given`, and how `matrix` was counted, as far as it says. The two must agree."""
    found = Settings(
        window=matrix.window or None,
        unordered=matrix.window == 0 or None,
        weighting=matrix.weighting,
        subsample=None if given.model == "glove" else matrix.subsample,
        context="both" if matrix.symmetric else "left",
    )
    for name, value in found.given().items():
        if getattr(given, name) not in (None, value):
            raise InputError(f"The matrix was counted with {name} {value}. Received: {getattr(given, name)}")
    return given.changed(**found.given())
