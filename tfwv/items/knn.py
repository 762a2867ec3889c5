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
    most = _kept(size)
    totals = np.zeros(size)
    for items, _, counts in _pairs(matrix):
        totals += np.bincount(items, counts, size)
    scale = (np.maximum(totals, 1e-9) ** -0.5).astype(np.float32)

    kept: list[np.ndarray] = []
    floors, pending = np.zeros(size, np.float32), 0
    for items, neighbors, counts in _pairs(matrix):
        similarities = counts * (scale.take(items) * scale.take(neighbors))
        high = np.flatnonzero(similarities > floors.take(items))
        kept.append(np.rec.fromarrays([items[high], neighbors[high], similarities[high]], NEIGHBOR))
        if (pending := pending + len(high)) > _IN_ALL // 2:
            kept, pending = _pruned(kept, floors, most), 0
    return np.concatenate(_pruned(kept, floors, most)).view(NEIGHBOR, np.ndarray)


def merge_neighbors(old: VectorTable, new: VectorTable, counts: np.ndarray) -> np.ndarray | None:
    """The neighbors of a run that continues `old`, as if the two logs had been counted together.

    Args:
        new: Its vectors, with the neighbors of the new log alone.
        counts: How often each id is in the new log. Counts of events stand in for the totals of pairs.
    """
    if old.neighbors is None or new.neighbors is None:
        return new.neighbors
    rows = np.array([new.vocabulary.index.get(word, 0) for word in old.words]) - RESERVED
    kept, shape = np.flatnonzero(rows >= 0), (len(new), len(old))
    moved = scipy.sparse.csr_array((np.sqrt(old.counts[kept], dtype=np.float32), (rows[kept], kept)), shape)
    fresh = scipy.sparse.diags_array(np.sqrt(counts[RESERVED:], dtype=np.float32))
    cells = (
        moved @ _matrix(old.neighbors, len(old)) @ moved.T + fresh @ _matrix(new.neighbors, len(new)) @ fresh
    ).tocoo()
    scale = np.maximum(new.counts, 1) ** -0.5
    merged = np.rec.fromarrays(
        [cells.row, cells.col, cells.data * scale[cells.row] * scale[cells.col]], NEIGHBOR
    )
    return _pruned([merged], np.zeros(len(new), np.float32), _kept(len(new)))[0].view(NEIGHBOR, np.ndarray)


def _kept(size: int) -> int:
    return min(max(_IN_ALL // size, _FEWEST), _MOST)


def _matrix(neighbors: np.ndarray, size: int) -> Any:
    """The similarities among the first `size` rows."""
    cells = neighbors[np.maximum(neighbors["item"], neighbors["neighbor"]) < size]
    return scipy.sparse.csr_array((cells["similarity"], (cells["item"], cells["neighbor"])), (size, size))


def _pairs(matrix: CooccurrenceMatrix) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The counts of two different items, in both directions."""
    for start in range(0, matrix.size, _CHUNK):
        rows, columns, values = matrix.read(start, start + _CHUNK)
        wanted = np.flatnonzero((rows != columns) & (np.minimum(rows, columns) >= RESERVED))
        rows, columns, counts = rows[wanted] - RESERVED, columns[wanted] - RESERVED, values[wanted]
        yield rows, columns, counts.astype(np.float32)
        yield columns, rows, counts.astype(np.float32)


def _pruned(parts: list[np.ndarray], floors: np.ndarray, most: int) -> list[np.ndarray]:
    """Raises the floor of each item to the similarity of its `most`-th neighbor, and drops those below."""
    # Positive floats sort as their bits do, and sorting plain integers is several times quicker than argsort.
    keys = np.concatenate([part["item"] for part in parts], dtype=np.int64)
    lengths = np.bincount(keys, minlength=len(floors))
    keys <<= 32
    keys |= np.concatenate([part["similarity"] for part in parts]).view(np.int32)
    keys.sort()
    full = lengths > most
    floors[full] = keys[lengths.cumsum()[full] - most].astype(np.int32).view(np.float32)
    return [part.take(np.flatnonzero(part["similarity"] >= floors.take(part["item"]))) for part in parts]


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
