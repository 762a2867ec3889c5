"""Similarities, neighbors and analogies."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.vectors.search import Ranking, best, nearest, unit, without
from tfwv.vectors.table import Key, VectorTable

MAX_RESULTS = 50_000_000  # queries × top in one call

Term = Key | np.ndarray
Terms = Term | Iterable[Term]
Neighbors = list[tuple[str, float]]


def _is_vector(term: object) -> bool:
    return isinstance(term, np.ndarray) and term.dtype.kind == "f" and term.ndim == 1


def _listed(terms: Terms) -> list:
    if isinstance(terms, (str, bytes)) or not isinstance(terms, Iterable):
        return [terms]
    items = list(terms)
    return [np.array(items)] if items and isinstance(items[0], float | np.floating) else items


def check_top(top: int, queries: int, words: int) -> None:
    check_whole("top", top, most=math.inf)
    if queries * min(top, words) > MAX_RESULTS:
        raise InputError(f"A call returns at most {MAX_RESULTS:,} neighbors. Received: {queries:,} × {top:,}")


class VectorQueries(VectorTable):
    """The query half of `WordVectors`. Wherever a word is asked for, a vector of floats will do."""

    def similarity(self, first: Term, second: Term) -> float:
        """The cosine of two words.

        >>> VectorQueries(["cat", "car"], [[3, 4], [1, 0]]).similarity("cat", "car")
        0.6
        """
        a, b = self._vector(first), self._vector(second)
        lengths = math.sqrt(float(a.dot(a)) * float(b.dot(b)))
        return float(a.dot(b)) / lengths if lengths else 0.0

    def most_similar(
        self, positive: Terms = (), *, negative: Terms = (), top: int = 10, among: Iterable[Key] | None = None
    ) -> Neighbors:
        """The `top` (word, cosine) pairs nearest to the `positive` unit vectors minus the `negative` ones.

        The words of the query are left out. `among` limits the answer to the given candidates.

        >>> VectorQueries(["cat", "dog", "car"], [[0, 1], [0, 2], [1, 0]]).most_similar("cat")
        [('dog', 1.0), ('car', 0.0)]
        """
        plus, minus = _listed(positive), _listed(negative)
        if not plus and not minus:
            raise InputError("most_similar needs at least one positive or negative word.")
        terms = plus + minus
        query = self._directions(terms)
        if minus or len(plus) > 1:
            query = unit(np.array([[1] * len(plus) + [-1] * len(minus)], np.float32) @ query)
        return self._search(query, [self._rows_among(terms)], top, among)[0]

    def most_similar_batch(
        self, queries: Iterable[Term], *, top: int = 10, among: Iterable[Key] | None = None
    ) -> list[Neighbors]:
        """`most_similar` for each word or vector of `queries`, in one pass over the table.

        >>> vectors = VectorQueries(["cat", "dog", "car"], [[0, 1], [0, 2], [1, 0]])
        >>> vectors.most_similar_batch(["cat", "dog"], top=1)
        [[('dog', 1.0)], [('cat', 1.0)]]
        """
        terms = _listed(queries)
        return self._search(self._directions(terms), [self._rows_among([t]) for t in terms], top, among)

    def analogy(self, a: Term, b: Term, c: Term, *, top: int = 10, method: str = "add") -> Neighbors:
        """Complete "a is to b as c is to ...", by 3CosAdd (`"add"`) or 3CosMul (`"mul"`).

        Both are defined in Levy and Goldberg 2014. Returns the `top` (word, score) pairs.

        >>> table = {"man": [1, 0], "king": [1, 1], "woman": [-1, 0], "queen": [-1, 1], "car": [0, -1]}
        >>> VectorQueries(table, list(table.values())).analogy("man", "king", "woman")[0][0]
        'queen'
        """
        if method == "add":
            return self.most_similar([b, c], negative=[a], top=top)
        if method != "mul":
            raise InputError(f"method must be 'add' (3CosAdd) or 'mul' (3CosMul). Received: {method!r}")
        check_top(top, 1, len(self))
        to_a, to_b, to_c = (1 + self._directions([a, b, c]) @ self.vectors.T * self.scale) / 2
        scores = to_b * to_c / (to_a + 1e-6)
        given = self._rows_among([a, b, c])
        rows = best(scores, top + len(given))
        return self._named(without(rows, scores[rows], given, top))

    def odd_one_out(self, words: Iterable[Key]) -> Key:
        """The word furthest from the mean direction of them all.

        >>> VectorQueries(["cat", "dog", "car"], [[0, 1], [0, 2], [1, 0]]).odd_one_out(["cat", "car", "dog"])
        'car'
        """
        listed = _listed(words)
        if len(listed) < 3:
            raise InputError(f"An odd one out needs at least 3 words. Received: {len(listed)}")
        directions = self._directions(listed)
        return listed[(directions @ directions.sum(axis=0)).argmin()]

    def _vector(self, term: Any) -> np.ndarray:
        vector = term.astype(np.float32) if _is_vector(term) else self[term]
        if vector.shape != (self.dim,):
            raise InputError(f"A query vector must have shape [{self.dim}]. Received: {[*vector.shape]}")
        if not math.isfinite(vector.dot(vector)):
            raise InputError("A query vector must be finite. Received: NaN or infinity")
        return vector

    def _directions(self, terms: Sequence[Term]) -> np.ndarray:
        return unit(np.array([self._vector(term) for term in terms], np.float32).reshape(-1, self.dim))

    def _rows_among(self, terms: Sequence) -> set[int]:
        rows = (self.find(term) for term in terms if not _is_vector(term))
        return {row for row in rows if row is not None}

    def _search(
        self, queries: np.ndarray, excluded: list[set[int]], top: int, among: Iterable[Key] | None
    ) -> list[Neighbors]:
        check_top(top, len(queries), len(self))
        if np.count_nonzero(np.vecdot(queries, queries)) < len(queries):
            raise InputError("The query is a zero vector, which has no neighbors.")
        if among is None:
            return [self._named(found) for found in nearest(self.vectors, self.scale, queries, top, excluded)]
        places = {row: place for place, row in enumerate(dict.fromkeys(map(self.row, _listed(among))))}
        if not places:
            raise InputError("among needs at least one candidate.")
        rows = list(places)
        excluded = [{places[row] for row in banned if row in places} for banned in excluded]
        answers = nearest(self.vectors[rows], self.scale[rows], queries, top, excluded)
        return [self._named([(rows[place], score) for place, score in found]) for found in answers]

    def _named(self, ranking: Ranking) -> Neighbors:
        return [(self.words[row], score) for row, score in ranking]
