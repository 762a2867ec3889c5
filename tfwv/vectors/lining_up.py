"""A table whose rows follow the ids of somebody else's vocabulary."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.text import RESERVED, Vocabulary
from tfwv.vectors.table import UnknownWordError, VectorTable, as_key

_MOST_UNUSED_IDS = 1_000_000


def line_up(vectors: VectorTable, vocabulary: Any) -> tuple[np.ndarray, list[str]]:
    """A row for each id of `vocabulary`, and the words that have no vector. They and unused ids get zeros."""
    words, size = _words_by_id(vocabulary)
    if not words:
        raise InputError("The vocabulary has no words.")
    table, missing = np.zeros((size, vectors.dim), np.float32), []
    for row, word in words.items():
        try:
            table[row] = vectors[word.decode() if isinstance(word, bytes) else as_key(word)]
        except UnknownWordError as error:
            missing.append(error.word)
    if missing:
        warnings.warn(
            f"{len(missing):,} of {len(words):,} words have no vector and get zeros, such as "
            f"{missing[:5]}. The layer's missing_words lists them.",
            stacklevel=3,
        )
    return table, missing


def _words_by_id(vocabulary: Any) -> tuple[dict[int, Any], int]:
    """The ordinary words, and the number of ids."""
    if isinstance(vocabulary, Vocabulary):
        words, reserved = list(vocabulary.words), RESERVED
    elif hasattr(vocabulary, "get_vocabulary"):
        words = vocabulary.get_vocabulary()
        reserved = len(words) - len(vocabulary.get_vocabulary(include_special_tokens=False))
    elif (
        isinstance(vocabulary, str | bytes | set | frozenset | Counter)
        or getattr(vocabulary, "ndim", 1) != 1
        or not isinstance(vocabulary, Iterable)
    ):
        raise InputError(
            "vocabulary must give each word an id: a list in the order of the ids, a dict from words to ids "
            f"or from ids to words, or a Keras lookup layer. Received: {type(vocabulary).__name__}"
        )
    elif hasattr(vocabulary, "items") and (isinstance(vocabulary, Mapping) or not _is_listed(vocabulary)):
        by_id = _from_pairs(list(vocabulary.items()))
        return by_id, max(by_id) + 1
    else:
        words = list(vocabulary.numpy() if hasattr(vocabulary, "numpy") else vocabulary)
        reserved = 2 if words[:2] == ["", "[UNK]"] else int(words[:1] == ["[UNK]"])  # from get_vocabulary()
    return dict(enumerate(words[reserved:], reserved)), len(words)


def _is_listed(series: Any) -> bool:
    """Whether a Series is indexed by position, so that its values are the words."""
    return list(series.index) == list(range(len(series)))


def _from_pairs(pairs: list[tuple[Any, Any]]) -> dict[int, Any]:
    if all(isinstance(value, Integral) for _, value in pairs):
        pairs = [(row, word) for word, row in pairs]
    by_id = dict(pairs)
    most = len(pairs) + _MOST_UNUSED_IDS
    if (
        not pairs
        or len(by_id) < len(pairs)
        or not all(isinstance(row, Integral) and 0 <= int(row) < most for row in by_id)
    ):
        raise InputError(
            f"A vocabulary needs a different id from 0 to {most:,} for each word. Received: {pairs[:3]}, ..."
        )
    return by_id
