"""Exact nearest rows by cosine, in tiles, so that memory stays bounded for any table and batch."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

_TINY = np.finfo(np.float32).tiny
_BATCH = 32  # fewer queries than this are scored directly
_GROUP = 32
_QUERIES_A_TILE = 1024
_SCORES_A_TILE = 2**20  # stays in the processor's cache
_MAXIMA_AT_ONCE = 2**25

Ranking = list[tuple[int, float]]


def inverse_norms(vectors: np.ndarray) -> np.ndarray:
    """One over the length of each vector, and 0 for a zero vector, whose cosines are then 0."""
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors at length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), _TINY)[..., None]


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the `k` highest of 1-D `scores`, highest first, and earliest first among equals."""
    places = np.arange(len(scores)) if len(scores) <= k else (scores >= _floor(scores, k)).nonzero()[0]
    return places[(-scores[places]).argsort(kind="stable")[:k]]


def _floor(scores: np.ndarray, k: int) -> float:
    """A value that at least `k` scores reach. Maxima of groups give one far sooner than a selection does."""
    if len(scores) >= 16 * k * _GROUP:
        scores = scores[: len(scores) // _GROUP * _GROUP].reshape(_GROUP, -1).max(axis=0)
    return np.partition(scores, -k)[-k]


def nearest(
    table: np.ndarray, scale: np.ndarray, queries: np.ndarray, k: int, excluded: Sequence[set[int]]
) -> Iterator[Ranking]:
    """For each query, the `k` nearest rows of `table` (fewer if it runs out) and their cosines.

    Args:
        table: [rows, dim].
        scale: `inverse_norms(table)`, which spares a normalized copy of the table.
        queries: Unit vectors, [queries, dim].
        k: How many rows to return for each query.
        excluded: For each query, the rows to leave out.
    """
    # The k best rows lie in the k groups with the highest maxima, so a batch keeps only those maxima, and
    # scores the winning groups again. This size balances the cost of the two steps.
    group = max(1, min(math.isqrt(len(table) // (_GROUP * k)), _GROUP)) if len(queries) >= _BATCH else 1
    step = max(1, min(_MAXIMA_AT_ONCE * group // len(table), _QUERIES_A_TILE))
    parts = (queries[start : start + step] for start in range(0, len(queries), step))
    maxima = chain.from_iterable(_group_maxima(table, scale, part, group) for part in parts)
    for query, highs, banned in zip(queries, maxima, excluded, strict=True):
        for depth in (k + min(len(banned), _GROUP), k + len(banned)):  # few banned rows are near the top
            rows = best(highs, depth)
            if group == 1:
                cosines = highs[rows]
            else:
                rows = (np.sort(rows)[:, None] * group + np.arange(group)).ravel()
                rows = rows[rows < len(table)]
                cosines = table[rows] @ query * scale[rows]
                order = best(cosines, depth)
                rows, cosines = rows[order], cosines[order]
            if len(found := without(rows, cosines, banned, k)) == k:
                break
        yield found


def without(rows: np.ndarray, scores: np.ndarray, banned: set[int], k: int) -> Ranking:
    """The first `k` of `rows` that are not `banned`, with their scores."""
    return [pair for pair in zip(rows.tolist(), scores.tolist(), strict=True) if pair[0] not in banned][:k]


def _group_maxima(table: np.ndarray, scale: np.ndarray, queries: np.ndarray, group: int) -> np.ndarray:
    """Each query's highest cosine in every `group` consecutive rows, [queries, groups]."""
    if group == 1:
        cosines = queries @ table.T
        cosines *= scale
        return cosines
    height = _SCORES_A_TILE // len(queries) // group * group
    tile = np.empty((height, len(queries)), np.float32)
    maxima = np.empty((len(queries), -(-len(table) // group)), np.float32)
    for start in range(0, len(table), height):
        rows = table[start : start + height] * scale[start : start + height, None]
        groups = -(-len(rows) // group)
        np.matmul(rows, queries.T, out=tile[: len(rows)])
        tile[len(rows) : groups * group] = -np.inf
        highs = tile[: groups * group].reshape(groups, group, -1).max(axis=1)
        maxima[:, start // group :][:, :groups] = highs.T
    return maxima
