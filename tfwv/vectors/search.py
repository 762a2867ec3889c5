"""Exact nearest rows by cosine, in tiles, so that memory stays bounded for any table and batch."""

from collections.abc import Sequence

import numpy as np

_QUERIES_A_TILE = 512
_SCORES_A_TILE = 2**22
_GROUP = 32


def inverse_norms(vectors: np.ndarray) -> np.ndarray:
    """One over the length of each vector, and 0 for a zero vector, whose cosines are then 0."""
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * inverse_norms(vectors)[..., None]


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's `k` highest scores, highest first."""
    if k == 1:
        return scores.argmax(axis=1)[:, None]
    count, width = scores.shape
    groups = width // _GROUP
    if groups < 4 * k:
        columns = np.argpartition(scores, -k, axis=1)[:, -k:] if k < width else np.indices(scores.shape)[1]
        columns.sort(axis=1)
        order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
        return np.take_along_axis(columns, order, 1)
    # The k best lie in the k groups with the highest maxima, and a maximum costs far less than a selection.
    grouped = groups * _GROUP
    maxima = scores[:, :grouped].reshape(count, _GROUP, groups).max(axis=1)
    members = best(maxima, k)[:, None, :] + np.arange(0, grouped, groups)[:, None]
    rest = np.broadcast_to(np.arange(grouped, width), (count, width - grouped))
    columns = np.sort(np.concatenate([members.reshape(count, -1), rest], axis=1), axis=1)
    return np.take_along_axis(columns, best(np.take_along_axis(scores, columns, 1), k), 1)


def nearest(
    table: np.ndarray, scale: np.ndarray, queries: np.ndarray, k: int, excluded: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """The `k` rows of `table` nearest to each query, and their cosines; both [queries, min(k, rows)].

    Args:
        table: [rows, dim], at least one row.
        scale: `inverse_norms(table)`, which spares a normalized copy of the table.
        queries: [queries, dim], at least one.
        k: How many rows to return for each query.
        excluded: For each query, the rows to score as minus infinity.
    """
    queries = unit(queries)
    parts = [slice(start, start + _QUERIES_A_TILE) for start in range(0, len(queries), _QUERIES_A_TILE)]
    found = [_nearest_in_tiles(table, scale, queries[part], k, excluded[part]) for part in parts]
    rows, scores = zip(*found, strict=True)
    return np.concatenate(rows), np.concatenate(scores)


def _nearest_in_tiles(
    table: np.ndarray, scale: np.ndarray, queries: np.ndarray, k: int, excluded: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    banned_query = np.repeat(np.arange(len(queries)), [len(rows) for rows in excluded])
    banned_row = np.array([row for rows in excluded for row in rows], np.int64)
    height = min(len(table), _SCORES_A_TILE // len(queries))
    buffer = np.empty(len(queries) * height, np.float32)
    rows, cosines = [], []
    for start in range(0, len(table), height):
        tile, tile_scale = table[start : start + height], scale[start : start + height]
        scores = buffer[: len(queries) * len(tile)].reshape(len(queries), len(tile))
        if len(queries) > table.shape[1]:  # scale whichever is smaller
            np.matmul(queries, (tile * tile_scale[:, None]).T, out=scores)
        else:
            np.matmul(queries, tile.T, out=scores)
            scores *= tile_scale
        here = (banned_row >= start) & (banned_row < start + height)
        scores[banned_query[here], banned_row[here] - start] = -np.inf
        columns = best(scores, k)
        rows.append(columns + start)
        cosines.append(np.take_along_axis(scores, columns, 1))
    finalists, final_scores = np.concatenate(rows, axis=1), np.concatenate(cosines, axis=1)
    winners = best(final_scores, k)
    return np.take_along_axis(finalists, winners, 1), np.take_along_axis(final_scores, winners, 1)
