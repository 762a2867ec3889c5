"""Rotating one set of vectors onto another, and which words changed between them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from tfwv.errors import InputError
from tfwv.text import PADDING, RESERVED
from tfwv.vectors.deriving import derived
from tfwv.vectors.run import Table
from tfwv.vectors.search import unit
from tfwv.vectors.table import Key, VectorTable

_BANDS = 30
_SMALLEST_BAND = 25
_LEAST_SPREAD = 0.01
_HALF_TRUSTED = 20  # a few dozen occurrences can all come from one odd passage


@dataclass(frozen=True)
class Alignment[Vectors: VectorTable]:
    """The result of `WordVectors.align_to`.

    Attributes:
        vectors: The rotated vectors.
        rotation: The orthogonal matrix, [dim, dim].
        moved: Each shared word and how far it moved beyond the noise at its frequency, largest first.
        distances: Each shared word's plain cosine distance between the two spaces.
    """

    vectors: Vectors
    rotation: np.ndarray = field(repr=False)
    moved: list[tuple[str, float]] = field(repr=False)
    distances: dict[str, float] = field(repr=False)


def align(table: Table, other: VectorTable, anchors: Iterable[Key] | None) -> Alignment[Table]:
    """Orthogonal Procrustes (Schönemann 1966) on unit vectors."""
    if other.dim != table.dim:
        raise InputError(f"Aligned vectors need one dimension. Received: {table.dim} and {other.dim}")
    ids = np.array([other.vocabulary.index.get(word, PADDING) for word in table.words])
    ours = np.flatnonzero(ids)
    theirs, shared = ids[ours] - RESERVED, [table.words[row] for row in ours]
    new, old = fitted = unit(table.at(ours)), unit(other.at(theirs))
    if anchors is not None:
        found = [word for word in dict.fromkeys(anchors) if word in table and word in other]
        fitted = unit(table[found]), unit(other[found])
    if len(fitted[0]) < table.dim:
        what = "shared words" if anchors is None else "anchors that both sides have"
        raise InputError(f"Aligning needs at least {table.dim} {what}. Received: {len(fitted[0])}")
    left, _, right = np.linalg.svd(fitted[0].T @ fitted[1])
    rotation = left @ right
    aligned = derived(table, len(table), lambda rows: rows @ rotation if rows.shape[1] == table.dim else rows)

    distances = 1 - np.vecdot(new @ rotation, old)
    sides = (table.counts, ours), (other.counts, theirs)
    if counted := [1 / np.maximum(counts[rows], 1) for counts, rows in sides if np.ptp(counts)]:
        rarity = np.sum(counted, axis=0)
        change = _beyond_noise(distances, rarity) / (1 + _HALF_TRUSTED * rarity)
    else:  # a file has no counts, but lists the commonest words first
        change = _beyond_noise(distances, ours + theirs + 2)
    moved = [(shared[i], float(change[i])) for i in np.argsort(-change, kind="stable")]
    return Alignment(aligned, rotation, moved, dict(zip(shared, distances.tolist(), strict=True)))


def _beyond_noise(distances: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """Each distance less the median of words as rare, shrunk where their distances vary more.

    Most words keep their meaning, so the distances in a band of frequencies measure its noise.
    """
    if not len(distances):
        return distances
    order = np.argsort(rarity, kind="stable")
    bands = np.array_split(order, np.clip(len(order) // _SMALLEST_BAND, 1, _BANDS))
    centers = [np.log(np.median(rarity[band])) for band in bands]
    medians, uppers = np.transpose([np.quantile(distances[band], [0.5, 0.8]) for band in bands])
    spreads = np.maximum(uppers - medians, _LEAST_SPREAD)
    median, spread = (np.interp(np.log(rarity), centers, values) for values in (medians, spreads))
    return (distances - median) * spreads.min() / spread
