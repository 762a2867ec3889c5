"""Item-kNN, the baseline that item vectors must beat: an item's neighbors are read off the counts."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import scipy.sparse

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus
from tfwv.io.paths import StrPath
from tfwv.items.recommending import recency_weights
from tfwv.text import RESERVED
from tfwv.vectors.search import Ranking, best, without
from tfwv.vectors.table import VectorTable

#: An item and a neighbor, as rows of the vectors, and their count over the root of their two totals.
NEIGHBOR = np.dtype([("item", "<i4"), ("neighbor", "<i4"), ("similarity", "<f4")])
WINDOW = 10
_MOST, _FEWEST, _IN_ALL = 200, 20, 1 << 24  # neighbors kept
_CHUNK = 1 << 21
_QUERIES = 1024


def count_neighbors(corpus: Corpus, work_dir: StrPath | None = None) -> np.ndarray:
    """`find_neighbors` for the sessions of `corpus`."""
    return find_neighbors(CooccurrenceMatrix.count(corpus, window=WINDOW, work_dir=work_dir))


def find_neighbors(matrix: CooccurrenceMatrix) -> np.ndarray:
    """Each item's 200 most similar items, or as few as 20 in a large catalog, as `NEIGHBOR` records."""
    size = len(matrix.vocabulary) - RESERVED
    totals = np.zeros(size)
    for first, second, counts in _pairs(matrix):
        totals += np.bincount(first, counts, size) + np.bincount(second, counts, size)
    scale, nearest = (np.maximum(totals, 1e-9) ** -0.5).astype(np.float32), _Nearest(size)
    for first, second, counts in _pairs(matrix):
        similarities = counts.astype(np.float32) * scale.take(first) * scale.take(second)
        nearest.add(first, second, similarities)
        nearest.add(second, first, similarities)
    return nearest.records()


def merge_neighbors(old: VectorTable, new: VectorTable, counts: np.ndarray) -> np.ndarray | None:
    """The neighbors of a run that continues `old`, as if the two logs had been counted together.

    Args:
        new: Its vectors, with the neighbors of the new log alone.
        counts: How often each id is in the new log. Counts of events stand in for the totals of pairs.
    """
    if old.neighbors is None or new.neighbors is None:
        return new.neighbors
    rows = np.array([new.vocabulary.index.get(word, 0) for word in old.words]) - RESERVED
    kept, totals = np.flatnonzero(rows >= 0), np.maximum(new.counts, 1)
    shares = np.sqrt(old.counts[kept] / totals[rows[kept]], dtype=np.float32)
    before = scipy.sparse.csr_array((shares, (rows[kept], kept)), (len(new), len(old)))
    now = scipy.sparse.diags_array(np.sqrt(counts[RESERVED:] / totals, dtype=np.float32))
    cells = (
        before @ _matrix(old.neighbors, len(old)) @ before.T + now @ _matrix(new.neighbors, len(new)) @ now
    )
    nearest = _Nearest(len(new))
    nearest.add(*(cells := cells.tocoo()).coords, cells.data)
    return nearest.records()


class _Nearest:
    """Keeps each item's most similar neighbors, in bounded memory.

    A cell is one integer, with the bits of (item, similarity, neighbor): positive floats sort as their bits
    do, and sorting integers is several times quicker than argsort. From 65,536 items the floats lose digits.
    """

    def __init__(self, size: int) -> None:
        self._size, self._most = size, min(max(_IN_ALL // size, _FEWEST), _MOST)
        self._id_bits = size.bit_length()
        self._lost_bits = max(2 * self._id_bits - 32, 0)
        self._item_shift = self._id_bits + 31 - self._lost_bits
        self._parts, self._pending = [np.empty(0, np.int64)], 0

    def add(self, items: np.ndarray, neighbors: np.ndarray, similarities: np.ndarray) -> None:
        keys = items.astype(np.int64) << (31 - self._lost_bits)
        keys |= similarities.view(np.int32) >> self._lost_bits
        keys <<= self._id_bits
        keys |= neighbors
        self._parts.append(keys)
        self._pending += len(keys)
        if self._pending > _IN_ALL:
            self._prune()

    def records(self) -> np.ndarray:
        keys = self._prune()
        records = np.empty(len(keys), NEIGHBOR)
        records["item"], records["neighbor"] = keys >> self._item_shift, keys & ((1 << self._id_bits) - 1)
        bits = (keys >> self._id_bits << self._lost_bits).astype(np.int32) & (2**31 - 1)
        records["similarity"] = bits.view(np.float32)
        return records

    def _prune(self) -> np.ndarray:
        keys, self._parts = np.concatenate(self._parts), []
        keys.sort()
        lengths = np.diff(keys.searchsorted(np.arange(self._size + 1) << self._item_shift))
        kept = np.minimum(lengths, self._most)
        keys = keys[np.repeat(np.tile([False, True], self._size), np.c_[lengths - kept, kept].ravel())]
        self._parts, self._pending = [keys], 0
        return keys


def _pairs(matrix: CooccurrenceMatrix) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The counts of two different items, each pair once."""
    for start in range(0, matrix.size, _CHUNK):
        rows, columns, counts = matrix.read(start, start + _CHUNK)
        wanted = (rows != columns) & (np.minimum(rows, columns) >= RESERVED)
        yield rows[wanted] - RESERVED, columns[wanted] - RESERVED, counts[wanted]


def _matrix(neighbors: np.ndarray, size: int) -> Any:
    """The similarities among the first `size` rows."""
    cells = neighbors[np.maximum(neighbors["item"], neighbors["neighbor"]) < size]
    return scipy.sparse.csr_array((cells["similarity"], (cells["item"], cells["neighbor"])), (size, size))


def rank_by_neighbors(
    neighbors: np.ndarray, size: int, histories: Sequence[list[int]], top: int, banned: Sequence[set[int]]
) -> Iterator[Ranking]:
    """For each history, the `top` rows below `size` by their similarities to it, weighted by recency."""
    similar = _matrix(neighbors, size)
    for start in range(0, len(histories), _QUERIES):
        part = histories[start : start + _QUERIES]
        ends = np.cumsum([0, *map(len, part)])
        weights = np.concatenate([recency_weights(len(history)) for history in part])
        rows = np.fromiter(chain.from_iterable(part), np.int64)
        scores = scipy.sparse.csr_array((weights, rows, ends), (len(part), size)) @ similar
        for (a, b), out in zip(pairwise(scores.indptr), banned[start : start + _QUERIES], strict=True):
            places = a + best(scores.data[a:b], top + len(out))
            yield without(scores.indices[places], scores.data[places], out, top)
