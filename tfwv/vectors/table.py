"""Words and their vectors, and how a typed word finds its row."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tfwv.errors import InputError
from tfwv.text import RESERVED, Tokenizer, Vocabulary
from tfwv.text.phrases import DELIMITER
from tfwv.text.subwords import MAX_WORD_LENGTH, Subwords
from tfwv.vectors.search import inverse_norms

MAX_DIM = 10_000

Key = str | int | np.integer


class UnknownWordError(InputError, KeyError):
    """A word with no vector. Close spellings are sought only when the message is read."""

    def __init__(self, word: str, known: Sequence[str] = ()) -> None:
        super().__init__(word)
        self.word = word
        self._known = known

    @cached_property
    def suggestions(self) -> list[str]:
        typed = self.word.lower()
        similar = {  # a cheap sieve before difflib; the commonest spelling of each word stays
            lower: word
            for word in reversed(self._known)
            if abs(len(word) - len(typed)) <= 2
            and ((lower := word.lower())[:2] == typed[:2] or lower[-2:] == typed[-2:])
        }
        return [similar[match] for match in difflib.get_close_matches(typed, similar, n=3, cutoff=0.7)]

    def __str__(self) -> str:
        hint = f" Did you mean {', '.join(map(repr, self.suggestions))}?" if self.suggestions else ""
        return f"{self.word[:100]!r} is not in the vocabulary.{hint}"


def require_finite(words: Sequence[str], vectors: np.ndarray, scale: np.ndarray | None = None) -> None:
    """Refuse NaN and infinity. Only rows whose `scale`, their inverse norm, is 0 can hold them."""
    suspects = np.flatnonzero((inverse_norms(vectors) if scale is None else scale) == 0)
    broken = suspects[~np.isfinite(vectors[suspects]).all(axis=1)]
    if len(broken):
        raise InputError(f"The vector of {words[broken[0]]!r} is not finite: it holds NaN or infinity.")


def as_key(word: object) -> str:
    if type(word) is str:
        return word
    if isinstance(word, bool) or not isinstance(word, str | int | np.integer):
        raise InputError(f"A word must be a string or an integer key. Received: {type(word).__name__}")
    return str(word)


def _matrix(name: str, array: ArrayLike, rows: int, dim: int | None = None) -> np.ndarray:
    matrix = np.asarray(array, np.float32)  # a memory map is not copied
    if matrix.ndim != 2 or len(matrix) != rows or dim not in (None, matrix.shape[1]):
        raise InputError(f"{name} must have shape [{rows}, {dim or 'dim'}]. Received: {list(matrix.shape)}")
    if not 1 <= matrix.shape[1] <= MAX_DIM:
        raise InputError(f"Vectors must have 1 to {MAX_DIM:,} dimensions. Received: {matrix.shape[1]:,}")
    return matrix


def _means(table: np.ndarray, groups: Sequence[Sequence[int] | np.ndarray]) -> np.ndarray:
    """The mean of each group of rows, and zeros for an empty one."""
    means = np.zeros((len(groups), table.shape[1]), np.float32)
    for place, rows in enumerate(groups):
        if len(rows):
            means[place] = np.add.reduce(table.take(rows, axis=0)) / len(rows)
    return means


class VectorTable:
    """The lookup half of `WordVectors`.

    Args:
        words: Distinct words, commonest first. Integers become their digits.
        vectors: [words, dim].
        counts: How often each word occurred; 1 by default.
        tokenizer: How typed words and texts are read. By default a word is tried as it is and then in
            lower case, and texts are split as by the Unicode tokenizer.
    """

    def __init__(
        self,
        words: Iterable[Key],
        vectors: ArrayLike,
        counts: ArrayLike | None = None,
        *,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        keys = list(map(as_key, words))
        vocabulary = Vocabulary.from_words(keys, counts, tokenizer or Tokenizer(keep_case=True))
        self._hold(vocabulary, vectors, lower_case_fallback=tokenizer is None)
        vocabulary.index  # noqa: B018 - building it refuses a repeated word

    @classmethod
    def from_vocabulary(
        cls,
        vocabulary: Vocabulary,
        vectors: ArrayLike,
        output_vectors: ArrayLike | None = None,
        subwords: Subwords | None = None,
        subword_vectors: ArrayLike | None = None,
        *,
        lower_case_fallback: bool = False,
    ) -> Self:
        """Wrap a model's tables, without copying them.

        Args:
            vocabulary: The model's vocabulary.
            vectors: [ids, dim], reserved ids included, and already composed if there are subwords.
            output_vectors: [ids, any width], if the objective has one for each word.
            subwords: How words are cut into n-grams.
            subword_vectors: [buckets, dim]. An unseen word's vector is the mean of its n-grams' rows.
            lower_case_fallback: Whether a word that is not found is tried in lower case.
        """
        table = cls.__new__(cls)
        table._hold(vocabulary, _matrix("vectors", vectors, len(vocabulary))[RESERVED:], lower_case_fallback)
        if output_vectors is not None:
            table.output_vectors = _matrix("output_vectors", output_vectors, len(vocabulary))[RESERVED:]
        if (subwords is None) != (subword_vectors is None):
            raise InputError("subwords and subword_vectors must be given together.")
        if subwords is not None and subword_vectors is not None:
            table.subwords = subwords
            table.subword_vectors = _matrix("subword_vectors", subword_vectors, subwords.buckets, table.dim)
        return table

    def _hold(self, vocabulary: Vocabulary, vectors: ArrayLike, lower_case_fallback: bool) -> None:
        if len(vocabulary) == RESERVED:
            raise InputError("Word vectors need at least one word.")
        self.vocabulary = vocabulary
        self.words = list(vocabulary.words[RESERVED:])
        self.counts = vocabulary.counts[RESERVED:]
        self.vectors = _matrix("vectors", vectors, len(self.words))
        self.lower_case_fallback = lower_case_fallback
        self._normalize = (
            vocabulary.tokenizer.lowering() if lower_case_fallback else vocabulary.tokenizer
        ).normalize
        self.output_vectors: np.ndarray | None = None
        self.subwords: Subwords | None = None
        self.subword_vectors: np.ndarray | None = None

    @property
    def dim(self) -> int:
        return self.vectors.shape[1]

    @cached_property
    def scale(self) -> np.ndarray:
        """One over each vector's length, worked out on first use."""
        scale = inverse_norms(self.vectors)
        require_finite(self.words, self.vectors, scale)
        return scale

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: Key) -> bool:
        """Whether `word` is in the vocabulary. With subwords, other words have vectors too."""
        return self.find(word) is not None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def __getitem__(self, words: Key | Iterable[Key]) -> np.ndarray:
        """The vector of a word, or [n, dim] for several. An integer is a key, never a row number."""
        if type(words) is str and (found := self.vocabulary.index.get(words)):  # by far the commonest call
            return self.vectors[found - RESERVED].copy()
        if isinstance(words, str | bytes) or not isinstance(words, Iterable):
            return self[[as_key(words)]][0]
        keys = list(map(as_key, words))
        rows = [self.find(key) for key in keys]
        if None not in rows:
            return self.vectors.take(np.array(rows, np.intp), axis=0)
        vectors = self.vectors.take([row or 0 for row in rows], axis=0)
        unseen = [place for place, row in enumerate(rows) if row is None]
        vectors[unseen] = self._from_subwords([keys[place] for place in unseen])
        return vectors

    def spell(self, word: str) -> str:
        """`word` as training would have spelled it: "New York" may become "new_york"."""
        word = self._normalize(word)
        return word.replace(" ", DELIMITER) if self.vocabulary.phrases else word

    def find(self, word: Key) -> int | None:
        """The row of `word` as it is typed, or else as `spell` gives it; None if there is neither."""
        index, key = self.vocabulary.index, as_key(word)
        found = index.get(key) or index.get(self.spell(key))
        return None if found is None else found - RESERVED

    def row(self, word: Key) -> int:
        """As `find`, but raises `UnknownWordError`."""
        row = self.find(word)
        if row is None:
            raise UnknownWordError(str(word), self.words)
        return row

    def _from_subwords(self, words: list[str]) -> np.ndarray:
        if self.subwords is None or self.subword_vectors is None:
            raise UnknownWordError(words[0], self.words)
        spelled = list(map(self.spell, words))
        for word, spelling in zip(words, spelled, strict=True):
            if not max(self.subwords.min_n - 2, 1) <= len(spelling) <= MAX_WORD_LENGTH:
                raise UnknownWordError(word, self.words)
        buckets, offsets = self.subwords.ids(spelled)
        return _means(self.subword_vectors, [buckets[a:b] for a, b in pairwise(offsets.tolist())])

    def embed_texts(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """The mean vector of each text's known words, [n, dim], and whether it had any, [n]."""
        if isinstance(texts, str):
            raise InputError("embed_texts takes a list of texts. For one text, use embed_text.")
        rows = [self._rows_of_text(text) for text in texts]
        return _means(self.vectors, rows), np.array([bool(found) for found in rows], bool)

    def embed_text(self, text: str) -> np.ndarray:
        """The mean vector of the known words of `text`, which must have one."""
        (mean,), (known,) = self.embed_texts([text])
        if not known:
            raise InputError(f"No word of {text[:100]!r} is in the vocabulary.")
        return mean

    def _rows_of_text(self, text: str) -> list[int]:
        if self.lower_case_fallback:
            rows = map(self.find, self.vocabulary.tokenizer.tokenize(text))
            return [row for row in rows if row is not None]
        return [word_id - RESERVED for word_id in self.vocabulary.encode(text) if word_id >= RESERVED]

    def by_id(self, rows: np.ndarray) -> np.ndarray:
        """A table with a row for each word, such as `vectors`, below zero rows for the reserved ids."""
        return np.pad(rows, ((RESERVED, 0), (0, 0)))
