"""Continuing old vectors with ones that were made from new text alone, such as an SVD's."""

import numpy as np
from numpy.typing import NDArray

from tfwv.errors import InputError
from tfwv.text import RESERVED
from tfwv.vectors.frequencies import estimated_counts
from tfwv.vectors.search import unit
from tfwv.vectors.table import Table, VectorTable
from tfwv.vectors.tall import inner, serial_blas, turned


def continued(old: VectorTable, new: Table, counts: NDArray[np.int64], freeze: bool = False) -> Table:
    """`new`, turned and scaled into the space of `old`, with each shared word between its two vectors.

    A word moves by the new text's share of all its occurrences, so one that the text lacks stays exactly
    where it was. If `old` has n-gram vectors they are kept.

    Args:
        new: Vectors of the new text, read with `extend=old.vocabulary`. The result has their words.
        counts: How often each id of `new` is in the new text: `corpus.counts`.
        freeze: Whether all old words keep their vectors exactly.
    """
    if old.dim != new.dim:
        raise InputError(f"The old vectors have {old.dim} dimensions, and the new ones {new.dim}.")
    found = np.array([old.vocabulary.index.get(word, 0) for word in new.words]) - RESERVED
    new_rows = np.flatnonzero(found >= 0)
    old_rows = found[new_rows]
    seen = counts[RESERVED:][new_rows] * new.vectors[new_rows].any(1)
    before = estimated_counts(old.counts)[old_rows] * old.vectors[old_rows].any(1)
    shares = seen / np.maximum(seen + before, 1)
    trust = np.sqrt(before * shares)  # a word is as good an anchor as the less sure of its two vectors
    moves = (shares * (not freeze)).astype(np.float32)[:, None]

    with serial_blas():
        anchors = new.vectors[new_rows], old.vectors[old_rows]
        rotation = _rotation(*anchors, trust, new.vectors, old.vectors)

        def blended(new_table: np.ndarray, old_table: np.ndarray) -> np.ndarray:
            kept = old_table[old_rows]
            table = turned(new_table, rotation * _stretch(new_table[new_rows], kept, trust))
            table[new_rows] = np.where(moves > 0, kept + moves * (table[new_rows] - kept), kept)
            return new.by_id(table)

        vectors, outputs = blended(new.vectors, old.vectors), None
        both = new.output_vectors, old.output_vectors
        if both[0] is not None and both[1] is not None and both[0].shape[1] == both[1].shape[1] == new.dim:
            outputs = blended(both[0], both[1])
        subwords, ngrams = old.subwords, old.subword_vectors
        if ngrams is None and new.subword_vectors is not None:
            subwords, ngrams = new.subwords, turned(new.subword_vectors, rotation * _stretch(*anchors, trust))
    return new.from_vocabulary(
        new.vocabulary, vectors, outputs, subwords, ngrams, lower_case_fallback=new.lower_case_fallback
    )


def _rotation(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, new: np.ndarray, old: np.ndarray
) -> np.ndarray:
    """The orthogonal matrix that best turns the directions of `source` to those of `target`.

    Few anchors leave directions open. Those that `new` uses most then go where `old` has the most room, so
    that new words do not land on old ones that they never met.
    """
    if not weights.any():
        return np.eye(source.shape[1])
    weighted = unit(source) * weights[:, None].astype(np.float32)
    left, strengths, right = np.linalg.svd(inner(weighted, unit(target)))
    if (free := strengths <= 1e-5 * strengths[0]).any():
        for axes, table, order in ((left, new, -1), (right.T, old, 1)):
            by_use = np.linalg.eigh(axes[:, free].T @ inner(table, table) @ axes[:, free])[1]
            axes[:, free] = axes[:, free] @ by_use[:, ::order]
    return left @ right


def _stretch(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> float:
    """What makes the rows of `source` as long as those of `target`, on average."""
    have, want = (weights @ np.linalg.norm(rows, axis=1) for rows in (source, target))
    return want / have if have and want else 1.0
