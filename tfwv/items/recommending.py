"""From a history of items to the items that are likely to follow."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tfwv.errors import InputError
from tfwv.io.values import as_key
from tfwv.text import RESERVED
from tfwv.vectors.queries import check_top
from tfwv.vectors.search import Ranking, best, nearest, unit, without
from tfwv.vectors.table import Key, VectorTable

# Both were chosen with the `items` preset. A power beat a geometric decay, which forgets long histories.
RECENCY = 1.5
POPULARITY = 0.1
_FEW = 64  # exclusions that are cheaper to pass over than to cut from the table

Items = Iterable[Key]

_appeals: WeakKeyDictionary[VectorTable, np.ndarray] = WeakKeyDictionary()


class Recommendations(list[tuple[str, float]]):
    """The (item, score) pairs for one history, best first.

    Attributes:
        fallback: Whether the history had no item with a vector. The pairs are then the most popular items,
            each with its share of the events.
        unknown: The items of the history that were skipped.
    """

    def __init__(self, pairs: Iterable[tuple[str, float]], fallback: bool, unknown: list[str]) -> None:
        super().__init__(pairs)
        self.fallback, self.unknown = fallback, unknown


def recommend(
    table: VectorTable,
    histories: Iterable[Items],
    top: int = 10,
    exclude: Items | Iterable[Items] = (),
    among: Items | Iterable[Items] | None = None,
) -> list[Recommendations]:
    """See `WordVectors.recommend`."""
    found = [find_items(table, history) for history in _lists(histories)]
    check_top(top, len(found), len(table))
    rows = [known for known, _ in found]
    for_all, for_each = _filter(table, "exclude", exclude, len(rows))
    banned = [{*history, *more} for history, more in zip(rows, for_each or repeat(()), strict=False)]
    candidates, own_candidates = (None, None) if among is None else _filter(table, "among", among, len(rows))
    if own_candidates is not None:
        parts = [
            rank(table, [history], top, [out], np.setdiff1d(own, for_all))
            for history, out, own in zip(rows, banned, own_candidates, strict=True)
        ]
        answers = list(chain.from_iterable(parts))
    else:
        if candidates is not None and not len(candidates):
            raise InputError("among needs at least one item that has a vector.")
        if candidates is not None or len(for_all) > _FEW:
            kept = np.zeros(len(table), bool)
            kept[slice(None) if candidates is None else candidates] = True
            kept[for_all] = False
            candidates = np.flatnonzero(kept)
        else:
            banned = [out.union(for_all.tolist()) for out in banned]
        answers = rank(table, rows, top, banned, candidates)
    if fallbacks := sum(fallback for _, fallback in answers):
        warnings.warn(
            f"{fallbacks:,} of {len(rows):,} histories have no known item, and fall back to popular items.",
            stacklevel=3,
        )
    return [
        Recommendations(((table.words[row], score) for row, score in ranking), fallback, unknown)
        for (ranking, fallback), (_, unknown) in zip(answers, found, strict=True)
    ]


def rank(
    table: VectorTable,
    histories: Sequence[list[int]],
    top: int,
    banned: Sequence[set[int]],
    candidates: np.ndarray | None = None,
) -> list[tuple[Ranking, bool]]:
    """The best rows for each history of rows, and whether they are merely the most popular.

    `candidates` are rows in rising order.
    """
    weights = recency_weights(max(map(len, histories), default=0))
    queries = np.zeros((len(histories), table.dim), np.float32)
    for query, rows in zip(queries, histories, strict=True):
        query[:] = (weights[len(weights) - len(rows) :] * table.scale.take(rows)) @ table.vectors.take(
            rows, 0
        )
    fallback = np.count_nonzero(queries, axis=1) == 0

    vectors, scale = table.vectors, appeals(table)
    shares = event_shares(table.counts) if fallback.any() else scale
    if candidates is not None:
        if not len(candidates):
            return [([], lost) for lost in fallback.tolist()]
        vectors, scale, shares = vectors.take(candidates, 0), scale[candidates], shares[candidates]
        banned = [_places(rows, candidates) for rows in banned]
    known = [out for out, lost in zip(banned, fallback, strict=True) if not lost]
    nearby = nearest(vectors, scale, unit(queries[~fallback]), top, known)
    popular = iter(
        most_popular(shares, top, [out for out, lost in zip(banned, fallback, strict=True) if lost])
    )
    rankings = [next(popular if lost else nearby) for lost in fallback]
    if candidates is not None:
        rankings = [[(int(candidates[place]), score) for place, score in found] for found in rankings]
    return list(zip(rankings, fallback.tolist(), strict=True))


def recency_weights(length: int) -> np.ndarray:
    """The weight of each item of a history, oldest first."""
    return np.arange(length, 0, -1, dtype=np.float32) ** -RECENCY


def appeals(table: VectorTable) -> np.ndarray:
    """`table.scale`, times 1 for the most popular item and a little less for the rest.

    An item that was never seen has had no chance to be popular, and counts as an average one.
    """
    if table not in _appeals:  # working it out takes half as long as a search
        seen = table.counts > 0
        counts = np.where(seen, table.counts, table.counts[seen].mean() if seen.any() else 1)
        _appeals[table] = (table.scale * (counts / counts.max()) ** POPULARITY).astype(np.float32)
    return _appeals[table]


def event_shares(counts: np.ndarray) -> np.ndarray:
    return (counts / max(counts.sum(), 1)).astype(np.float32)


def most_popular(shares: np.ndarray, top: int, banned: Sequence[set[int]]) -> list[Ranking]:
    """For each set of `banned` rows, the others with the largest `shares`."""
    if not banned:
        return []
    rows = best(shares, top + max(map(len, banned)))
    return [without(head := rows[: top + len(out)], shares[head], out, top) for out in banned]


def find_items(table: VectorTable, items: Iterable[Any]) -> tuple[list[int], list[str]]:
    """The rows of the items that have one, and the keys of the rest. Padding is neither."""
    index, rows, unknown = table.vocabulary.index, [], []
    for item in items.tolist() if isinstance(items, np.ndarray) else items:
        if key := item if type(item) is str else as_key(item):
            if (row := found - RESERVED if (found := index.get(key)) else table.find(key)) is None:
                unknown.append(key)
            else:
                rows.append(row)
    return rows, unknown


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _plain(values: Any) -> Any:
    """Tensors and Arrow arrays as lists or arrays, whose elements are plain values."""
    for method in ("to_pylist", "to_list", "numpy"):
        if hasattr(values, method):
            return getattr(values, method)()
    return values


def _lists(histories: Any) -> list[Iterable[Any]]:
    is_list = _is_list(histories) and not isinstance(histories, Mapping) and not hasattr(histories, "columns")
    listed: list = list(_plain(histories)) if is_list else [None]
    if not all(map(_is_list, listed)):
        raise InputError(
            "recommend takes a list of histories, each a list of items: recommend([['a', 'b']]) for one. "
            f"Received: {histories!r:.60}"
        )
    return listed


def _filter(table: VectorTable, name: str, items: Any, count: int) -> tuple[np.ndarray, list | None]:
    """The rows of `items` if they are for all histories; else none, and the rows for each."""
    listed = list(_plain(items)) if _is_list(items) else [items]
    if not (listed and _is_list(listed[0])):
        return np.array(find_items(table, listed)[0], np.intp), None
    if len(listed) != count or not all(map(_is_list, listed)):
        raise InputError(
            f"{name} takes a list of items, or one such list for each of the {count:,} histories. "
            f"Received: {len(listed):,}"
        )
    return np.empty(0, np.intp), [find_items(table, own)[0] for own in listed]


def _places(rows: set[int], candidates: np.ndarray) -> set[int]:
    wanted = np.fromiter(rows, np.intp, len(rows))
    places = candidates.searchsorted(wanted).clip(max=len(candidates) - 1)
    return set(places[candidates[places] == wanted].tolist())
