"""Pairs of words that are read as one, such as `new_york`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from tfwv.checks import check_choice, check_whole
from tfwv.errors import InputError

DELIMITER = "_"
_DEFAULT_THRESHOLDS = {"word2vec": 100.0, "npmi": 0.5}


@dataclass(frozen=True)
class PhraseSettings:
    """Which adjacent pairs `a b` of a corpus of `N` tokens become phrases.

    Args:
        scoring: `"word2vec"` is `(n_ab - min_count) * N / (n_a * n_b)` (Mikolov et al. 2013). `"npmi"` is
            `log(p_ab / (p_a * p_b)) / -log(p_ab)`, from -1 to 1 (Bouma 2009).
        threshold: The score to exceed. By default 100 for `"word2vec"` and 0.5 for `"npmi"`.
        min_count: Rarer pairs are never joined.

    >>> PhraseSettings("npmi").cutoff
    0.5
    """

    scoring: str = "word2vec"
    threshold: float | None = None
    min_count: int = 5

    def __post_init__(self) -> None:
        check_choice("scoring", self.scoring, _DEFAULT_THRESHOLDS)
        check_whole("min_count", self.min_count)
        if self.scoring == "npmi" and not -1 <= self.cutoff < 1:
            raise InputError(f"An NPMI threshold must be at least -1 and below 1. Received: {self.threshold}")

    @property
    def cutoff(self) -> float:
        """The threshold in force."""
        return _DEFAULT_THRESHOLDS[self.scoring] if self.threshold is None else self.threshold


class Phrases:
    """A set of word pairs to join, from left to right; a token joins at most one phrase.

    >>> Phrases([("new", "york"), ("york", "city")]).join(["new", "york", "city"])
    ['new_york', 'city']
    """

    def __init__(self, pairs: Iterable[Sequence[str]]) -> None:
        self.pairs: tuple[tuple[str, str], ...] = tuple(dict.fromkeys((a, b) for a, b in pairs))

    @cached_property
    def _known(self) -> frozenset[tuple[str, str]]:
        return frozenset(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Phrases) and self._known == other._known

    def __repr__(self) -> str:
        return f"<Phrases: {len(self):,} pairs>"

    def join(self, tokens: Iterable[str]) -> list[str]:
        """Returns the tokens of one sentence with its phrases joined."""
        joined: list[str] = []
        last_is_free = False
        for token in tokens:
            if last_is_free and (joined[-1], token) in self._known:
                joined[-1] += DELIMITER + token
                last_is_free = False
            else:
                joined.append(token)
                last_is_free = True
        return joined

    def get_config(self) -> dict[str, Any]:
        return {"pairs": [list(pair) for pair in self.pairs]}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(config["pairs"])
