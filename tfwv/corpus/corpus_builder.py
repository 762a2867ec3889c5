"""The stages from pieces of input to a vocabulary and a stream of ids."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from tfwv.checks import check_whole
from tfwv.corpus.collocations import find_phrases, join_batches
from tfwv.corpus.pieces import Piece, gather
from tfwv.corpus.splitting import split_text, split_with
from tfwv.corpus.token_batch import Spool, TokenBatch, look_up
from tfwv.corpus.word_counts import frequent_words
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.scratch import ScratchArray
from tfwv.text import END, RESERVED, START, UNKNOWN, Phrases, PhraseSettings, Tokenizer, Vocabulary
from tfwv.threads import threaded_map


class CorpusOptions(TypedDict, total=False):
    """The keywords of every `Corpus.from_*`, which `Corpus` describes."""

    min_count: int
    max_vocab: int | None
    tokenizer: Any
    keep_case: bool
    markers: bool
    phrases: bool | PhraseSettings | Phrases | None
    vocabulary: Vocabulary | None
    extend: Vocabulary | None
    drop_unseen: bool
    memory: int
    work_dir: StrPath | None
    progress: Callable[[int], object] | None


@dataclass(frozen=True)
class CorpusBuilder:
    """Tokenizes into a spool, joins phrases, counts words, and then writes the ids."""

    min_count: int = 5
    max_vocab: int | None = None
    tokenizer: Any = "unicode"
    keep_case: bool = False
    markers: bool = True
    phrases: bool | PhraseSettings | Phrases | None = False
    vocabulary: Vocabulary | None = None
    extend: Vocabulary | None = None
    drop_unseen: bool = False
    memory: int = 512 << 20
    work_dir: StrPath | None = None
    progress: Callable[[int], object] | None = None

    def __post_init__(self) -> None:
        for name in ("min_count", "max_vocab", "memory"):
            if (value := getattr(self, name)) is not None:
                check_whole(name, value, most=np.inf)
        if self.vocabulary is not None and self.extend is not None:
            raise InputError("Give vocabulary= (keep its words) or extend= (add to them), not both.")
        if not isinstance(self.tokenizer, str) and not hasattr(self.tokenizer, "tokenize"):
            raise InputError(
                "The tokenizer must be 'unicode', 'whitespace' or a tensorflow-text tokenizer; for tokens "
                f"from a Python function, use Corpus.from_tokens. Received: {self.tokenizer!r}"
            )
        if not isinstance(self.phrases, bool | PhraseSettings | Phrases | None):
            raise InputError(f"phrases must be a bool, PhraseSettings or Phrases. Received: {self.phrases!r}")

    def build(self, pieces: Iterable[Piece], name: str) -> tuple[Vocabulary, ScratchArray, NDArray[np.int64]]:
        """Returns the vocabulary, the stream of ids, and the count of each id in the stream."""
        old = self.vocabulary or self.extend
        spool, tokenizer = self._tokenize(pieces, old, name)
        if not spool.tokens:
            raise InputError(f"The corpus is empty: there are no words in {name}.")
        phrases = old.phrases if old else self._find_phrases(spool)
        if phrases:
            spool = Spool(join_batches(spool, phrases), self.work_dir)

        vocabulary = self.vocabulary or self._choose_words(spool, tokenizer, phrases)
        ids, counts = ScratchArray(np.int32, self.work_dir), np.zeros(len(vocabulary), np.int64)
        for chunk in _encode(spool, vocabulary):
            ids.append(chunk)
            counts += np.bincount(chunk, minlength=len(counts))
        if self.vocabulary is None:
            self._check(vocabulary, counts, name)
            vocabulary.counts[UNKNOWN] += counts[UNKNOWN]
            vocabulary.counts[[START, END]] += counts[START]
            vocabulary.counts[[START, END]] *= self.markers
        return vocabulary, ids, counts

    def _tokenize(
        self, pieces: Iterable[Piece], old: Vocabulary | None, name: str
    ) -> tuple[Spool, Tokenizer]:
        is_custom = not isinstance(self.tokenizer, str | Tokenizer)
        if old:
            tokenizer = old.tokenizer
        elif isinstance(self.tokenizer, Tokenizer):
            tokenizer = self.tokenizer
        else:
            tokenizer = Tokenizer("custom" if is_custom else self.tokenizer, self.keep_case)
        has_text, has_lists = False, False

        def split(piece: Piece) -> TokenBatch:
            nonlocal has_text, has_lists
            if isinstance(piece, TokenBatch):
                has_lists = True
                return piece
            has_text = True
            if tokenizer.kind != "custom":
                return split_text(piece, tokenizer)
            if not is_custom:
                raise InputError(
                    "The vocabulary was made with a custom tokenizer. Pass it again as tokenizer=."
                )
            return split_with(piece, self.tokenizer)

        spool = Spool(threaded_map(split, gather(pieces)), self.work_dir)
        if has_text and has_lists:
            raise InputError(f"The column holds text in some of {name} and lists of tokens in others.")
        return spool, Tokenizer("given") if has_lists and not old else tokenizer

    def _find_phrases(self, spool: Spool) -> Phrases | None:
        settings = PhraseSettings(min_count=max(self.min_count, 5)) if self.phrases is True else self.phrases
        if isinstance(settings, PhraseSettings):
            return find_phrases(spool, settings, self.memory, self.work_dir)
        return settings or None

    def _choose_words(self, spool: Spool, tokenizer: Tokenizer, phrases: Phrases | None) -> Vocabulary:
        """The vocabulary, but for this corpus's share of the reserved ids' counts."""
        counts = frequent_words(spool, self.min_count, self.max_vocab, self.memory)
        if (old := self.extend) is None:
            return Vocabulary.from_words(counts, list(counts.values()), tokenizer, phrases)
        seen = np.zeros(len(old), np.int64)
        for tally in spool.tallies():
            np.add.at(seen, look_up(tally["word"], old.index), tally["count"].to_numpy())
        seen[:RESERVED] = 0
        kept = np.count_nonzero(seen) if self.drop_unseen else len(old) - RESERVED
        room = None if self.max_vocab is None else max(self.max_vocab - int(kept), 0)
        added = list(islice((word for word in counts if word not in old), room))
        new = Vocabulary([*old.words, *added], [*seen.tolist(), *(counts[word] for word in added)])
        return old.merged(new, self.drop_unseen)

    def _check(self, vocabulary: Vocabulary, counts: NDArray[np.int64], name: str) -> None:
        """Refuses a corpus that could teach nothing, and warns of one that could teach little."""
        tokens = int(counts[UNKNOWN] + counts[RESERVED:].sum())
        short = (
            f"lines of {name} hold one token, and words are learned from their neighbors on a line. "
            "Put each sentence on one line, with spaces between its words."
        )
        if tokens == counts[START]:
            raise InputError(f"All {short}")
        if counts[UNKNOWN] and len(vocabulary) - RESERVED < (self.max_vocab or np.inf):
            # In unsegmented text the punctuation alone would cover half of the tokens.
            marks = (i for i, word in enumerate(vocabulary.words[:100]) if not any(map(str.isalnum, word)))
            known = int(counts[RESERVED:].sum() - sum(counts[i] for i in marks))
            share = known / (known + int(counts[UNKNOWN]))
            rare = (
                f"Only {share:.0%} of the words in {name} ({tokens:,} tokens) are seen {self.min_count} "
                "times or more. Lower --min-count or add text; text with no spaces between its words, "
                "such as Chinese, must be segmented first."
            )
            if share < 0.1:
                raise InputError(rare)
            if share < 0.3:
                warnings.warn(rare, stacklevel=5)
        if tokens < 1.25 * counts[START]:
            warnings.warn(f"Most {short}", stacklevel=5)


def _encode(spool: Spool, vocabulary: Vocabulary) -> Iterator[NDArray[np.int32]]:
    """Yields the stream of ids, with `START` and `END` around each sentence that is not empty."""
    ended = True
    for batch in spool:
        ids = look_up(batch.words, vocabulary.index).take(batch.ids)
        is_end = ids == END
        after_end = np.concatenate([[ended], is_end])
        ended, after_end = bool(after_end[-1]), after_end[:-1]
        kept = ~(is_end & after_end)
        yield np.insert(ids[kept], np.flatnonzero(after_end[kept]), START)
    if not ended:
        yield np.array([END], np.int32)
