"""The words, their counts, and how text becomes them."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import Kind, destination, publish
from tfwv.text.phrases import Phrases
from tfwv.text.tokenizer import Tokenizer

PADDING, UNKNOWN, START, END = range(4)
RESERVED_WORDS = ("<pad>", "<unk>", "<start>", "<end>")
RESERVED = len(RESERVED_WORDS)
FILE_NAME = "vocabulary.json"


def _stands_alone(path: Path) -> bool:
    with path.open("rb") as file:
        is_ours = file.read(13) == b'{"tokenizer":'
    return is_ours and not any(map(Path.exists, map(path.with_name, _OWNERS)))


_OWNERS = ("run.json", "cooccurrences.json", "corpus.json")
_KIND = Kind("a vocabulary on its own", _stands_alone)


class Vocabulary:
    """Words and their counts; a word's id is its position.

    Args:
        words: `RESERVED_WORDS`, then distinct words in any order. `from_words` adds the former for you. No
            text maps to a reserved id: a token spelled `<unk>` is an ordinary word with an id of its own.
        counts: One for each of `words`. That of `UNKNOWN` is the number of tokens left out; those of `START`
            and `END` are the number of sentences, or 0 without markers.
        tokenizer: How text is cut into tokens.
        phrases: The pairs of tokens that are then joined, if any.

    >>> Vocabulary.from_words(["the", "cat"], [9, 2]).encode("The cat sat")
    [4, 5, 1]
    """

    def __init__(
        self,
        words: Iterable[str],
        counts: ArrayLike,
        tokenizer: Tokenizer = Tokenizer(),  # noqa: B008 (frozen)
        phrases: Phrases | None = None,
    ) -> None:
        self.words: tuple[str, ...] = tuple(words)
        self.counts: NDArray[np.int64] = np.array(counts, dtype=np.int64)
        self.tokenizer = tokenizer
        self.phrases = phrases
        if self.words[:RESERVED] != RESERVED_WORDS:
            raise InputError(
                f"A vocabulary begins with {RESERVED_WORDS}, which Vocabulary.from_words adds. "
                f"Received: {self.words[:RESERVED]}"
            )
        if self.counts.shape != (len(self.words),) or self.counts.min() < 0:
            raise InputError(
                f"A vocabulary of {len(self.words)} words needs as many counts, none negative. "
                f"Received: counts of shape {self.counts.shape}"
            )

    @classmethod
    def from_words(
        cls,
        words: Iterable[str],
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer = Tokenizer(),  # noqa: B008 (frozen)
        phrases: Phrases | None = None,
    ) -> Self:
        """Puts the reserved ids, with counts of 0, before ordinary `words`, whose counts default to 1."""
        words = tuple(words)
        counts = np.ones(len(words), np.int64) if counts is None else np.asarray(counts, np.int64)
        return cls(RESERVED_WORDS + words, np.pad(counts, (RESERVED, 0)), tokenizer, phrases)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self) - RESERVED:,} words, {self.tokenizer.kind} tokens>"

    @cached_property
    def index(self) -> dict[str, int]:
        """The id of each ordinary word."""
        index = dict(zip(self.words[RESERVED:], range(RESERVED, len(self)), strict=True))
        if len(index) != len(self) - RESERVED:
            twice = next(w for i, w in enumerate(self.words[RESERVED:], RESERVED) if index[w] != i)
            raise InputError(f"A vocabulary's words must be distinct. Received twice: {twice!r}")
        return index

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the words in order: equal fingerprints mean that ids mean the same."""
        return hashlib.sha256(json.dumps(self.words).encode()).hexdigest()[:32]

    def tokens(self, text: str | list[str]) -> list[str]:
        """The tokens of a sentence, unless it is a list of them already, with phrases joined."""
        tokens = self.tokenizer.tokenize(text) if isinstance(text, str) else text
        return self.phrases.join(tokens) if self.phrases else tokens

    def encode(self, text: str) -> list[int]:
        """The ids of a sentence, with `UNKNOWN` for other words and without markers."""
        return [self.index.get(token, UNKNOWN) for token in self.tokens(text)]

    def merged(self, new: "Vocabulary", drop_unseen: bool = False) -> "Vocabulary":
        """This vocabulary followed by the words that only `new` has, with the counts added.

        With `drop_unseen`, the words that `new` has not counted are left out, so ids shift.
        """
        ids = np.array([self.index.get(word, -1) for word in new.words[RESERVED:]], dtype=np.int64)
        ids = np.concatenate([np.arange(RESERVED), ids])
        added = ids < 0
        ids[added] = len(self) + np.arange(added.sum())
        counts = np.zeros(len(self) + added.sum(), np.int64)
        counts[ids] = new.counts
        keep = counts > 0 if drop_unseen else np.ones(len(counts), bool)
        keep[:RESERVED] = True
        counts[: len(self)] += self.counts
        counts[UNKNOWN] += counts[~keep].sum()
        words = self.words + tuple(compress(new.words, added))
        return Vocabulary(compress(words, keep), counts[keep], self.tokenizer, self.phrases)

    def get_config(self) -> dict[str, Any]:
        return {
            "tokenizer": self.tokenizer.get_config(),
            "phrases": None if self.phrases is None else self.phrases.get_config(),
            "words": list(self.words),
            "counts": self.counts.tolist(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        phrases = None if config["phrases"] is None else Phrases.from_config(config["phrases"])
        return cls(config["words"], config["counts"], Tokenizer.from_config(config["tokenizer"]), phrases)

    def save(self, folder: StrPath) -> None:
        """Writes `vocabulary.json` in `folder`. It replaces another, unless stored ids depend on that."""
        with publish(destination(folder) / FILE_NAME, _KIND, overwrite=True) as draft:
            draft.write_text(json.dumps(self.get_config()), encoding="ascii")

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        """Reads what `save` wrote, or the vocabulary of a run, a corpus or a count matrix."""
        path = Path(folder, FILE_NAME).expanduser()
        try:
            return cls.from_config(json.loads(path.read_bytes()))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
