"""The stages from pieces of input to a vocabulary and a stream of ids."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from tfwv.checks import check_whole
from tfwv.corpus.collocations import find_phrases, join_batches
from tfwv.corpus.inheriting import (
    check_phrases,
    check_tokenizer,
    chosen_tokenizer,
    conflict,
    is_word_list,
    markers_of,
)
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
    keep_case: bool | None
    token_pattern: str | None
    markers: bool | None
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
    tokenizer: Any = None
    keep_case: bool | None = None
    token_pattern: str | None = None
    markers: bool | None = None
    phrases: bool | PhraseSettings | Phrases | None = None
    vocabulary: Vocabulary | None = None
    extend: Vocabulary | None = None
    drop_unseen: bool = False
    memory: int = 512 << 20
    work_dir: StrPath | None = None
    progress: Callable[[int], object] | None = None
    is_log: bool = False
    earlier: Vocabulary | None = None  # that of the corpus whose tokens are read again

    @classmethod
    def of(cls, options: Mapping[str, Any], is_log: bool = False) -> Self:
        """None stands for an option's default."""
        if unknown := options.keys() - CorpusOptions.__annotations__:
            raise TypeError(f"Corpus got an unexpected keyword argument {min(unknown)!r}")
        return cls(**{name: value for name, value in options.items() if value is not None}, is_log=is_log)

    def __post_init__(self) -> None:
        for name in ("min_count", "max_vocab", "memory"):
            if (value := getattr(self, name)) is not None:
                check_whole(name, value, most=np.inf)
        if self.vocabulary is not None and self.extend is not None:
            raise InputError("Give vocabulary= (keep its words) or extend= (add to them), not both.")
        if not isinstance(self.tokenizer, str | None) and not hasattr(self.tokenizer, "tokenize"):
            raise InputError(
                "The tokenizer must be a name, a Tokenizer or a tensorflow-text tokenizer; for tokens "
                f"from a Python function, use Corpus.from_tokens. Received: {self.tokenizer!r}"
            )
        if not isinstance(self.phrases, bool | PhraseSettings | Phrases | None):
            raise InputError(f"phrases must be a bool, PhraseSettings or Phrases. Received: {self.phrases!r}")
        if self.is_log and self.phrases:
            raise InputError("--phrases joins words of a text, and does not apply to the items of a log.")
        if old := self._old:
            check_tokenizer(old.tokenizer, self._chosen_tokenizer(old.tokenizer))
            if self._has_history:
                check_phrases(old.phrases, self.phrases)
            if self.earlier:
                check_tokenizer(old.tokenizer, self.earlier.tokenizer)
                check_phrases(old.phrases, self.earlier.phrases or False)
            made = markers_of(self.vocabulary or self.extend)
            if None not in (made, self.markers) and made != self.markers:
                raise conflict("markers", made, self.markers)

    def _chosen_tokenizer(self, default: Tokenizer) -> Tokenizer:
        return chosen_tokenizer(default, self.tokenizer, self.keep_case, self.token_pattern)

    @property
    def _has_history(self) -> bool:
        """Whether the phrases, and the kind of tokens, are settled before any text is read."""
        return bool(self.vocabulary or self.earlier or (self.extend and not is_word_list(self.extend)))

    @property
    def _old(self) -> Vocabulary | None:
        return self.vocabulary or self.extend or self.earlier

    @property
    def _is_custom(self) -> bool:
        return not isinstance(self.tokenizer, str | Tokenizer | None)

    def build(
        self, pieces: Iterable[Piece], name: str
    ) -> tuple[Vocabulary, ScratchArray, NDArray[np.int64], bool, ScratchArray | None, int]:
        """Returns the arguments of `Corpus`."""
        old = self._old
        spool, tokenizer = self._tokenize(pieces, name)
        if not spool.tokens:
            raise InputError(f"The corpus is empty: there are no words in {name}.")
        phrases = old.phrases if old and self._has_history else self._find_phrases(spool)
        if phrases and not self.earlier and not self.is_log:
            spool = Spool(join_batches(spool, phrases), self.work_dir)

        vocabulary = self.vocabulary or self._choose_words(spool, tokenizer, phrases)
        ids, weights = ScratchArray(np.int32, self.work_dir), ScratchArray(np.float32, self.work_dir)
        counts = np.zeros(len(vocabulary), np.int64)
        for chunk, chunk_weights in _encode(spool, vocabulary):
            ids.append(chunk)
            counts += np.bincount(chunk, minlength=len(counts))
            if chunk_weights is not None:
                weights.append(chunk_weights)
        markers = next(m for m in (self.markers, markers_of(old), not self.is_log) if m is not None)
        if self.vocabulary is None:
            self._check(vocabulary, counts, name)
            vocabulary.counts[UNKNOWN] += counts[UNKNOWN]
            vocabulary.counts[[START, END]] += counts[START] * markers
        return vocabulary, ids, counts, markers, weights if weights.size else None, self.min_count

    def _tokenize(self, pieces: Iterable[Piece], name: str) -> tuple[Spool, Tokenizer]:
        old = self._old
        tokenizer = old.tokenizer if old else self._chosen_tokenizer(Tokenizer())
        has_text, has_lists = False, False

        def split(piece: Piece) -> TokenBatch:
            nonlocal has_text, has_lists
            if isinstance(piece, TokenBatch):
                has_lists = True
                return piece
            has_text = True
            if tokenizer.kind != "custom":
                return split_text(piece, tokenizer)
            if not self._is_custom:
                raise InputError(
                    "The vocabulary was made with a custom tokenizer. Pass it again as tokenizer=."
                )
            return split_with(piece, self.tokenizer)

        spool = Spool(_mapped(split, gather(pieces)), self.work_dir)
        if has_text and has_lists:
            raise InputError(f"The column holds text in some of {name} and lists of tokens in others.")
        return spool, Tokenizer("given") if has_lists and not self._has_history else tokenizer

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
        merged = old.merged(new, self.drop_unseen)
        return Vocabulary(merged.words, merged.counts, tokenizer, phrases)

    def _check(self, vocabulary: Vocabulary, counts: NDArray[np.int64], name: str) -> None:
        """Refuses a corpus that could teach nothing, and warns of one that could teach little."""
        tokens = int(counts[UNKNOWN] + counts[RESERVED:].sum())
        short = (
            f"lines of {name} hold one token, and words are learned from their neighbors on a line. "
            "Put each sentence on one line, with spaces between its words; a log of events needs --group-by."
        )
        if self.is_log:
            short = f"sessions of {name} hold one event, and so teach nothing. Check --group-by and --gap."
        if tokens < 1.02 * counts[START]:
            raise InputError(f"{'All' if tokens == counts[START] else 'Nearly all'} {short}")
        if counts[UNKNOWN] and len(vocabulary) - RESERVED < (self.max_vocab or np.inf):
            # In unsegmented text the punctuation alone would cover half of the tokens.
            marks = (i for i, word in enumerate(vocabulary.words[:100]) if not any(map(str.isalnum, word)))
            known = int(counts[RESERVED:].sum() - sum(counts[i] for i in marks if i >= RESERVED))
            share = known / (known + int(counts[UNKNOWN]))
            rare = (
                f"Only {share:.0%} of the words in {name} ({tokens:,} tokens) are seen {self.min_count} "
                "times or more. Lower --min-count or add text; text with no spaces between its words, "
                "such as Chinese, must be segmented first, or read with --tokenizer cjk."
            )
            if self.is_log:
                rare = (
                    f"Only {share:.0%} of the events in {name} are of items seen {self.min_count} times "
                    "or more. Check --column, or lower --min-count."
                )
            if share < 0.1:
                raise InputError(rare)
            if share < 0.3:
                warnings.warn(rare, stacklevel=5)
        if tokens < 1.25 * counts[START]:
            warnings.warn(f"Most {short}", stacklevel=5)


def _mapped(function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
    """`threaded_map`, but for a single item: counting the cores takes longer than reading a small corpus."""
    first = list(islice(rest := iter(items), 2))
    return threaded_map(function, chain(first, rest), most) if len(first) > 1 else map(function, first)


def _encode(spool: Spool, vocabulary: Vocabulary) -> Iterator[tuple[NDArray[np.int32], Any]]:
    """Yields the ids and any weights, with `START` and `END` around each sentence that is not empty."""

    def looked_up(batch: TokenBatch) -> tuple[NDArray[np.int32], Any]:
        return look_up(batch.words, vocabulary.index).take(batch.ids), batch.weights

    ended, weights = True, None
    for ids, weights in _mapped(looked_up, spool, most=4):  # looking words up holds Python's lock
        is_end = ids == END
        after_end = np.concatenate([[ended], is_end])
        ended, after_end = bool(after_end[-1]), after_end[:-1]
        kept = ~(is_end & after_end)
        starts = np.flatnonzero(after_end[kept])
        yield (
            np.insert(ids[kept], starts, START),
            None if weights is None else np.insert(weights[kept], starts, 1),
        )
    if not ended:
        yield np.array([END], np.int32), None if weights is None else np.ones(1)
