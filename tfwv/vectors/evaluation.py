"""Analogy accuracy and the correlation on pairs of words or of sentences, by gensim's conventions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np

from tfwv.checks import check_whole
from tfwv.vectors.evaluation_files import Analogies, WordPairs
from tfwv.vectors.search import unit
from tfwv.vectors.table import VectorTable

ANALOGY_WORDS = 30_000
PAIR_WORDS = 300_000
_COSINES_AT_ONCE = 2**27

Question = list[list[int]]  # for a, b, c and the answer: the rows of that word in any case


@dataclass(frozen=True)
class Evaluation:
    """The result of one evaluation file, or of a section of one.

    Attributes:
        name: The file's name without suffixes, or the section's.
        metric: `"accuracy"` for analogies, `"spearman"` for pairs of words or sentences.
        score: Over the covered items; NaN if there are too few.
        covered: How many items had all their words in the vocabulary; for sentences, one on each side.
        total: How many items there are.
        sections: The parts of an analogy file.

    >>> Evaluation("men", "spearman", score=0.7, covered=2700, total=3000).coverage
    0.9
    """

    name: str
    metric: str
    score: float
    covered: int
    total: int
    sections: tuple["Evaluation", ...] = ()

    @property
    def coverage(self) -> float:
        return self.covered / self.total

    def __str__(self) -> str:
        score = "n/a" if np.isnan(self.score) else f"{self.score:.4f}"
        coverage = f"{self.coverage:.1%} ({self.covered:,} of {self.total:,})"
        return f"{self.name}: {self.metric} {score}, coverage {coverage}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "score": None if np.isnan(self.score) else self.score,
            "coverage": self.coverage,
            "sections": [section.as_json() for section in self.sections],
        }


def evaluate(table: VectorTable, items: Analogies | WordPairs, limit: int | None = None) -> Evaluation:
    """Score `table` on its `limit` commonest words, in any case where the exact key is missing."""
    if limit is not None:
        check_whole("limit", limit, most=np.inf)
    if isinstance(items, Analogies):
        return _score_analogies(table, items, limit or ANALOGY_WORDS)
    if _are_sentences(table, items):
        return _score_sentences(table, items)
    return _score_pairs(table, items, limit or PAIR_WORDS)


def _case_variants(table: VectorTable, words: set[str], limit: int) -> dict[str, list[int]]:
    """For each of `words` that has any, its own row and then those that differ from it only by case.

    Capitals would make `maße` a variant of `masse`, so they count only for a word with no other variant.
    """
    spellings = {word: (word, table.spell(word)) for word in words}
    wanted = {spelling.upper() for both in spellings.values() for spelling in both}
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(map(str.upper, table.words[:limit])):
        if key in wanted:
            rows.setdefault(key, []).append(row)
    found = {}
    for word, both in spellings.items():
        near = {row: table.words[row] for spelling in both for row in rows.get(spelling.upper(), ())}
        same = [row for row, key in near.items() if key.lower() in map(str.lower, both)]
        if near:
            found[word] = sorted(same or near, key=lambda row: (table.words[row] != word, row))
    return found


def _score_analogies(table: VectorTable, analogies: Analogies, limit: int) -> Evaluation:
    words = {word for questions in analogies.sections.values() for question in questions for word in question}
    rows = _case_variants(table, words, limit)
    covered = {
        name: [
            [rows[word] for word in question] for question in questions if all(w in rows for w in question)
        ]
        for name, questions in analogies.sections.items()
    }
    correct = _answered_correctly(table, [q for questions in covered.values() for q in questions], limit)
    parts = np.split(correct, np.cumsum([len(questions) for questions in covered.values()])[:-1])
    sections = tuple(
        Evaluation(name, "accuracy", _mean(part), len(part), len(questions))
        for (name, questions), part in zip(analogies.sections.items(), parts, strict=True)
    )
    total = sum(section.total for section in sections)
    return Evaluation(analogies.name, "accuracy", _mean(correct), len(correct), total, sections)


def _answered_correctly(table: VectorTable, questions: list[Question], limit: int) -> np.ndarray:
    candidates = unit(table.at(range(min(limit, len(table)))))
    step = max(_COSINES_AT_ONCE // (3 * len(candidates)), 1)
    parts = (_check_answers(candidates, questions[i : i + step]) for i in range(0, len(questions), step))
    return np.fromiter(chain.from_iterable(parts), bool)


def _check_answers(candidates: np.ndarray, questions: list[Question]) -> Iterator[bool]:
    """3CosAdd is a sum of three cosines, and questions share words: multiply once a word, not a question."""
    rows = list({variants[0] for question in questions for variants in question[:3]})
    cosines = dict(zip(rows, candidates[rows] @ candidates.T, strict=True))
    scores = np.empty(len(candidates), np.float32)
    for (a, b), group in groupby(questions, lambda question: question[:2]):
        offset = cosines[b[0]] - cosines[a[0]]
        offset[a + b] = -np.inf
        for _, _, c, answer in group:
            np.add(offset, cosines[c[0]], out=scores)
            scores[c] = -np.inf
            best = int(scores.argmax())
            yield best in answer and scores[best] > -np.inf


def _mean(correct: np.ndarray) -> float:
    return float(correct.mean()) if len(correct) else float("nan")


def _score_pairs(table: VectorTable, pairs: WordPairs, limit: int) -> Evaluation:
    rows = _case_variants(table, {word for pair in pairs.pairs for word in pair}, limit)
    covered = [i for i, pair in enumerate(pairs.pairs) if all(word in rows for word in pair)]
    first, second = (unit(table.at([rows[pairs.pairs[i][j]][0] for i in covered])) for j in range(2))
    score = _spearman(np.array(pairs.ratings)[covered], np.einsum("ij,ij->i", first, second))
    return Evaluation(pairs.name, "spearman", score, len(covered), len(pairs.pairs))


def _are_sentences(table: VectorTable, pairs: WordPairs) -> bool:
    """Lists of words hold some phrases too, but hardly of three words on average."""
    texts = list(chain.from_iterable(pairs.pairs[:1000]))
    tokenizer = table.vocabulary.tokenizer
    cut = tokenizer.tokenize if tokenizer.kind == "cjk" else str.split
    return sum(len(cut(text)) for text in texts) >= 3 * len(texts) > 0


def _score_sentences(table: VectorTable, pairs: WordPairs) -> Evaluation:
    (first, has_first), (second, has_second) = map(table.embed_texts, zip(*pairs.pairs, strict=True))
    covered = has_first & has_second
    score = _spearman(np.array(pairs.ratings)[covered], np.vecdot(unit(first), unit(second))[covered])
    return Evaluation(pairs.name, "spearman", score, int(covered.sum()), len(pairs.pairs))


def _spearman(ratings: np.ndarray, cosines: np.ndarray) -> float:
    """Written out because importing scipy.stats takes longer than a whole evaluation."""
    if len(ratings) < 2 or np.ptp(ratings) == 0 or np.ptp(cosines) == 0:
        return float("nan")
    return float(np.corrcoef(_ranks(ratings), _ranks(cosines))[0, 1])


def _ranks(values: np.ndarray) -> np.ndarray:
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]
