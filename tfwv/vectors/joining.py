"""One set of vectors from several models' vectors of the same words."""

from collections.abc import Sequence

import numpy as np

from tfwv.errors import InputError
from tfwv.vectors.frequencies import estimated_counts
from tfwv.vectors.search import unit
from tfwv.vectors.table import Table
from tfwv.vectors.tall import inner, principal_axes, serial_blas, turned, upright

_COUNT_EXPONENT = 0.6


def joined(tables: Sequence[Table], weights: Sequence[float], whitening: float = 0.25) -> Table:
    """The tables' directions side by side, cut down to the first one's dimension by their principal axes.

    Models that err differently are better together than either alone. The result is in a space of its own,
    with no output or n-gram vectors: `with_subwords` fits the latter.

    Args:
        weights: The length that each table's vectors are given.
        whitening: The power of its variance that each axis is divided by. At 0.5 all axes count alike.
    """
    first = tables[0]
    if any(table.words != first.words for table in tables):
        raise InputError("Vectors to be joined must have the same words, in the same order.")
    shares = np.maximum(estimated_counts(first.counts), 1)[:, None] ** _COUNT_EXPONENT
    shares = (shares / shares.sum()).astype(np.float32)

    def centered(vectors: np.ndarray) -> np.ndarray:
        return (vectors - inner(shares, vectors).astype(np.float32)) * vectors.any(1, keepdims=True)

    with serial_blas():
        parts = [
            unit(centered(unit(t.vectors))) * np.float32(w) for t, w in zip(tables, weights, strict=True)
        ]
        both = centered(np.hstack(parts))
        values, axes = (part[..., : first.dim] for part in principal_axes(both * np.sqrt(shares)))
        vectors = turned(
            both, np.pad(axes * values ** (-2 * whitening), ((0, 0), (0, first.dim - len(values))))
        )
    vectors *= upright(vectors)
    return first.from_vocabulary(
        first.vocabulary, first.by_id(vectors), lower_case_fallback=first.lower_case_fallback
    )
