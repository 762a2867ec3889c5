"""Words and their vectors, and how a typed word finds its row."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tfwv.errors import InputError
from tfwv.io import values
from tfwv.settings.fields import MAX_DIM as MAX_DIM
from tfwv.text import RESERVED, Tokenizer, Vocabulary
from tfwv.text.phrases import DELIMITER
from tfwv.text.subwords import MAX_WORD_LENGTH, Subwords
from tfwv.vectors.row_means import row_means
from tfwv.vectors.search import inverse_norms

_FEW_UNSEEN = 3  # words: these are quicker one by one
_TEXTS_AT_ONCE = 10_000

Key = str | int | float | np.number
Table = TypeVar("Table", bound="VectorTable")


class UnknownWordError(InputError, KeyError):
    """A word with no vector. Close spellings are sought only when the message is read.

    >>> print(UnknownWordError("catt", known=["cat", "dog"]))
    'catt' is not in the vocabulary. Did you mean 'cat'?
    """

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
    if (key := values.as_key(word)) is None:
        raise InputError(f"A word must be a string or an integer key. Received: {word!r}")
    return key


def _matrix(name: str, array: ArrayLike, rows: int, dim: int | None = None) -> np.ndarray:
    matrix = np.asarray(array, np.float32)  # a memory map is not copied
    if matrix.ndim != 2 or len(matrix) != rows or dim not in (None, matrix.shape[1]):
        raise InputError(f"{name} must have shape [{rows}, {dim or 'dim'}]. Received: {list(matrix.shape)}")
    if not 1 <= matrix.shape[1] <= MAX_DIM:
        raise InputError(f"Vectors must have 1 to {MAX_DIM:,} dimensions. Received: {matrix.shape[1]:,}")
    return matrix


class VectorTable:
    """The lookup half of `WordVectors`.

    Args:
        words: Distinct words, commonest first. Whole numbers become their digits.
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
        self._hold(vocabulary, lower_case_fallback=tokenizer is None)
        self.vectors = _matrix("vectors", vectors, len(keys))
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
        neighbors: np.ndarray | None = None,
    ) -> Self:
        """Wrap a model's tables, without copying them.

        Args:
            vocabulary: The model's vocabulary.
            vectors: [ids, dim], reserved ids included, and already composed if there are subwords.
            output_vectors: [ids, any width], if the objective has one for each word.
            subwords: How words are cut into n-grams.
            subword_vectors: [buckets, dim]. An unseen word's vector is the mean of its n-grams' rows.
            lower_case_fallback: Whether a word that is not found is tried in lower case.
            neighbors: An item run's counts, for the item-kNN baseline.
        """
        table = cls.__new__(cls)
        table._hold(vocabulary, lower_case_fallback)
        table.neighbors = neighbors
        table.vectors = _matrix("vectors", vectors, len(vocabulary))[RESERVED:]
        if output_vectors is not None:
            table.output_vectors = _matrix("output_vectors", output_vectors, len(vocabulary))[RESERVED:]
        if (subwords is None) != (subword_vectors is None):
            raise InputError("subwords and subword_vectors must be given together.")
        if subwords is not None and subword_vectors is not None:
            table.subwords = subwords
            table.subword_vectors = _matrix("subword_vectors", subword_vectors, subwords.buckets, table.dim)
        return table

    @classmethod
    def from_function(
        cls,
        vocabulary: Vocabulary,
        compose: Callable[[np.ndarray], np.ndarray],
        subwords: Subwords | None,
        subword_vectors: np.ndarray | None,
    ) -> Self:
        """Vectors that `compose(rows)` works out as they are looked up, or all at once for a search."""
        table = cls.__new__(cls)
        table._hold(vocabulary, lower_case_fallback=False)
        table._compose, table.subwords, table.subword_vectors = compose, subwords, subword_vectors
        return table

    def _hold(self, vocabulary: Vocabulary, lower_case_fallback: bool) -> None:
        if len(vocabulary) == RESERVED:
            raise InputError("Word vectors need at least one word.")
        self.vocabulary = vocabulary
        self.words = list(vocabulary.words[RESERVED:])
        self.counts = vocabulary.counts[RESERVED:]
        self.lower_case_fallback = lower_case_fallback
        self._normalize = (
            vocabulary.tokenizer.lowering() if lower_case_fallback else vocabulary.tokenizer
        ).normalize
        self.output_vectors: np.ndarray | None = None
        self.subwords: Subwords | None = None
        self.subword_vectors: np.ndarray | None = None
        self.neighbors: np.ndarray | None = None
        #: After `with_subwords` or `with_attributes`: how near a held-out word's fit is to its vector.
        self.held_out_cosine: float | None = None
        self._compose: Callable[[np.ndarray], np.ndarray] | None = None

    @cached_property
    def vectors(self) -> np.ndarray:
        """[words, dim], float32."""
        vectors = self.at(range(len(self)))
        self._compose = None
        return vectors

    def at(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """The vectors of `rows`, [rows, dim], without composing any others."""
        places = np.asarray(rows, np.intp)
        return self._compose(places) if self._compose else self.vectors.take(places, axis=0)

    @cached_property
    def dim(self) -> int:
        return self.at([0]).shape[1]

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
        if type(words) is str:  # by far the commonest call
            found = self.vocabulary.index.get(words) or self.vocabulary.index.get(
                spelled := self.spell(words)
            )
            if not found:
                if (vector := self._unseen(spelled)) is None:
                    raise UnknownWordError(words, self.words)
                return vector
            return self.at([found - RESERVED])[0] if self._compose else self.vectors[found - RESERVED].copy()
        if isinstance(words, str | bytes) or not isinstance(words, Iterable):
            return self[as_key(words)]
        keys = list(map(as_key, words))
        rows = [self.find(key) for key in keys]
        if None not in rows:
            return self.at(rows)  # type: ignore[arg-type]
        vectors, has_vector = self._with_unseen(rows, list(map(self.spell, keys)))
        if not has_vector.all():
            raise UnknownWordError(keys[has_vector.argmin()], self.words)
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

    def _unseen(self, word: str) -> np.ndarray | None:
        """The mean of the rows of `word`'s n-grams, if it has any."""
        if self.subwords is None or self.subword_vectors is None or not 0 < len(word) <= MAX_WORD_LENGTH:
            return None
        ngrams = self.subwords.word_ids(word)
        return np.add.reduce(self.subword_vectors[ngrams]) / len(ngrams) if len(ngrams) else None

    def _with_unseen(self, rows: list[int | None], words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The vectors of `rows`, from the n-grams of `words` where there is no row; and which have one."""
        vectors, found = (
            self.at([row or 0 for row in rows]),
            np.array([row is not None for row in rows], bool),
        )
        if self.subwords is None or self.subword_vectors is None:
            return vectors, found
        unseen = [i for i in np.flatnonzero(~found).tolist() if 0 < len(words[i]) <= MAX_WORD_LENGTH]
        if len(unseen) <= _FEW_UNSEEN:
            for place in unseen:
                if (vector := self._unseen(words[place])) is not None:
                    vectors[place], found[place] = vector, True
        else:
            ngrams, offsets = self.subwords.ids([words[place] for place in unseen])
            vectors[unseen], found[unseen] = (
                row_means(self.subword_vectors, ngrams, offsets),
                np.diff(offsets) > 0,
            )
        return vectors, found

    def embed_texts(self, texts: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean vector of each text's words, [n, dim], and whether any of them had a vector, [n].

        With subwords, unknown words count too, but not unknown punctuation. Call `for_texts` first for
        means that compare well.

        Args:
            texts: Strings, or lists of tokens, in a list, an array, a Series or a DataFrame of one column.
                A missing one is empty.

        >>> VectorTable(["a", "b"], [[1, 0], [0, 1]]).embed_texts(["A b?", None])[0].tolist()
        [[0.5, 0.5], [0.0, 0.0]]
        """
        if isinstance(texts, str):
            raise InputError("embed_texts takes a list of texts. For one text, use embed_text.")
        sentences = values.sentences(texts)
        batches = iter(lambda: list(islice(sentences, _TEXTS_AT_ONCE)), [])
        means, known = zip(*(list(map(self._means, batches)) or [self._means([])]), strict=True)
        return np.concatenate(means), np.concatenate(known)

    def embed_text(self, text: str | Iterable[Key]) -> np.ndarray:
        """The mean vector of the words of one text or list of tokens, of which one must have a vector."""
        (mean,), (known,) = self.embed_texts([text])
        if not known:
            raise InputError(f"No word of {text!r:.100} is in the vocabulary.")
        return mean

    def _means(self, texts: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        sentences = list(map(self._words_of, texts))
        places: dict[str, int] = {}
        tokens = np.array([places.setdefault(word, len(places)) for word in chain(*sentences)], np.intp)
        words = [self._spelled(word) for word in places] if self.lower_case_fallback else list(places)
        rows = [found and found - RESERVED for found in map(self.vocabulary.index.get, words)]
        if self.subwords and None in rows:
            words = ["" if self.vocabulary.tokenizer.is_punctuation(word) else word for word in words]
        vectors, found = self._with_unseen(rows, words)
        used = np.flatnonzero(found[tokens])
        offsets = used.searchsorted(list(accumulate(map(len, sentences), initial=0)))
        return row_means(vectors, tokens[used], offsets), offsets[1:] > offsets[:-1]

    def _words_of(self, text: str | list[str]) -> list[str]:
        return self.vocabulary.tokens(text if isinstance(text, str) else list(map(self._spelled, text)))

    def _spelled(self, word: str) -> str:
        return word if word in self.vocabulary.index else self.spell(word)

    def by_id(self, rows: np.ndarray) -> np.ndarray:
        """A table with a row for each word, such as `vectors`, below zero rows for the reserved ids."""
        return np.pad(rows, ((RESERVED, 0), (0, 0)))
