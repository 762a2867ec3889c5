"""How well vectors recommend, beside the two baselines that need no training."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np

from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.items.held_out import HeldOut
from tfwv.items.knn import NEIGHBOR, count_neighbors, rank_by_neighbors
from tfwv.items.recommending import event_shares, find_items, most_popular, rank
from tfwv.vectors.queries import check_top
from tfwv.vectors.search import Ranking
from tfwv.vectors.table import VectorTable

_TITLES = {"knn": "item-kNN", "knn_last": "item-kNN, last item"}


@dataclass(frozen=True)
class RankScores:
    """Means over the queries, each 0 where the target is not among the first `top` items.

    Attributes:
        recall: 1 for a hit.
        ndcg: 1 / log2(1 + rank).
        mrr: 1 / rank.
        coverage: The share of the catalog that was recommended at all.
    """

    recall: float
    ndcg: float
    mrr: float
    coverage: float


@dataclass(frozen=True)
class ItemEvaluation:
    """The result of `WordVectors.evaluate_sessions`. It prints as a table.

    Attributes:
        top: How many items were recommended for each query.
        queries: How many sessions were asked about.
        unknown_targets: How many targets have no vector. They are misses for every method.
        baselines_from: `"training"`, or `"log"` if the vectors store no neighbors, and the baselines had only
            the part of the scored log that precedes its targets.
        vectors, knn, knn_last, popularity: The scores of `recommend`, of item-kNN given the whole history
            and given its last item, and of the most popular items.
    """

    top: int
    queries: int
    unknown_targets: int
    baselines_from: str
    vectors: RankScores
    knn: RankScores
    knn_last: RankScores
    popularity: RankScores

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def as_logs(self) -> dict[str, float]:
        """`recall`, `ndcg`, `mrr` and `coverage`, with `knn_recall` and `popularity_recall`."""
        baselines = {"knn_recall": self.knn.recall, "popularity_recall": self.popularity.recall}
        return asdict(self.vectors) | baselines

    def __str__(self) -> str:
        titles = (f"recall@{self.top}", f"NDCG@{self.top}", f"MRR@{self.top}", "coverage")
        lines = [" " * 20 + "".join(f"{title:>12}" for title in titles)]
        for name, scores in self.as_json().items():
            if isinstance(scores, dict):
                lines.append(f"{_TITLES.get(name, name):20}" + "".join(f"{x:12.4f}" for x in scores.values()))
        lines.append(f"{self.queries:,} sessions; {self.unknown_targets:,} unknown targets count as misses.")
        if self.baselines_from == "log":
            lines.append("The vectors store no neighbors, so item-kNN had only this log, less its targets.")
        return "\n".join(lines)


class SessionScorer:
    """Scores any number of vectors on the same held-out sessions.

    Args:
        held: The queries.
        training: What the vectors learned from, to count the baselines in. By default they come from the
            vectors' `neighbors`, or failing that from what precedes the targets of `held`.
        top: How many items to recommend.
    """

    def __init__(self, held: HeldOut, training: Corpus | None = None, top: int = 10) -> None:
        check_top(top, len(held.targets), top)
        self._held, self._training, self._top = held, training, top
        self._baselines: dict[str, dict[str, Any]] = {}

    def __call__(self, table: VectorTable) -> float:
        """The recall alone."""
        return self._score_vectors(table, *self._queries(table)).recall

    def evaluate(self, table: VectorTable) -> ItemEvaluation:
        histories, banned, targets = self._queries(table)
        if self._has_seen_the_targets(table):
            warnings.warn(
                "The vectors were trained on these very events, so the scores are too high. Score other "
                "sessions, or give one --split-at to both train and evaluate.",
                stacklevel=3,
            )
        if (key := table.vocabulary.fingerprint) not in self._baselines:
            self._baselines[key] = self._score_baselines(table, histories, banned, targets)
        scores = self._score_vectors(table, histories, banned, targets)
        return ItemEvaluation(
            self._top, len(targets), targets.count(None), vectors=scores, **self._baselines[key]
        )

    def _has_seen_the_targets(self, table: VectorTable) -> bool:
        """Whether the vectors' counts are those of the log, to within far less than a target a session."""
        logged = np.array([self._held.counts[word] for word in table.words])
        apart = np.abs(logged - table.counts)[table.counts > 0].sum()
        return bool(table.counts.max() > 1 and apart < self._held.sessions / 10)

    def _queries(self, table: VectorTable) -> tuple[list[list[int]], list[set[int]], list[int | None]]:
        histories = [find_items(table, history)[0] for history in self._held.histories]
        targets = [table.find(target) for target in self._held.targets]
        if not any(histories) and targets.count(None) == len(targets):
            raise InputError(
                f"No item of the sessions has a vector. They hold such as {self._held.targets[0]!r:.60}, and "
                f"the vectors such as {table.words[0]!r:.60}. Check --column."
            )
        return histories, list(map(set, histories)), targets

    def _score_vectors(self, table: VectorTable, histories: list, banned: list, targets: list) -> RankScores:
        return _scores((found for found, _ in rank(table, histories, self._top, banned)), targets, len(table))

    def _score_baselines(self, table: VectorTable, histories: list, banned: list, targets: list) -> dict:
        source, counts, neighbors = "training", table.counts, table.neighbors
        if self._training is not None and self._training.vocabulary.words == table.vocabulary.words:
            neighbors = count_neighbors(self._training)
        elif neighbors is None:
            source = "log"
            past = [find_items(table, session)[0] for session in self._held.past or self._held.histories]
            neighbors = _count_in(table, past)
            if counts.max() <= 1:  # a file of vectors has no counts
                counts = np.bincount(np.fromiter(chain.from_iterable(past), int), minlength=len(table))
        popular = most_popular(event_shares(counts), self._top, banned)

        def knn(given: Sequence[list[int]]) -> RankScores:
            found = rank_by_neighbors(neighbors, len(table), given, self._top, banned)
            filled = (
                list(dict([*near, *rest]).items())[: self._top]
                for near, rest in zip(found, popular, strict=True)
            )
            return _scores(filled, targets, len(table))

        return {
            "baselines_from": source,
            "knn": knn(histories),
            "knn_last": knn([history[-1:] for history in histories]),
            "popularity": _scores(popular, targets, len(table)),
        }


def evaluate_sessions(table: VectorTable, sessions: Any, top: int = 10, **log: Any) -> ItemEvaluation:
    """See `WordVectors.evaluate_sessions`."""
    held = HeldOut.read(sessions, keep_past=table.neighbors is None, **log)
    return SessionScorer(held, top=top).evaluate(table)


def _count_in(table: VectorTable, sessions: list[list[int]]) -> np.ndarray:
    items = [[table.words[row] for row in rows] for rows in sessions if len(rows) > 1]
    if not items:
        return np.empty(0, NEIGHBOR)
    return count_neighbors(Corpus.from_tokens(items, vocabulary=table.vocabulary))


def _scores(rankings: Iterable[Ranking], targets: Sequence[int | None], catalog: int) -> RankScores:
    hits: Counter[int] = Counter()
    shown: set[int] = set()
    for ranking, target in zip(rankings, targets, strict=True):
        rows = [row for row, _ in ranking]
        shown.update(rows)
        if target in rows:
            hits[1 + rows.index(target)] += 1
    ranks, shares = np.array(list(hits)), np.array(list(hits.values())) / len(targets)
    gains = np.ones(len(ranks)), 1 / np.log2(1 + ranks), 1 / ranks
    recall, ndcg, mrr = (float(shares @ gain) for gain in gains)
    return RankScores(recall, ndcg, mrr, len(shown) / catalog)
