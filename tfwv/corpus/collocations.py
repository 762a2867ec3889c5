"""Finding and joining phrases, on ids."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.corpus.key_sums import KeySums, Sums, run_starts
from tfwv.corpus.token_batch import Spool, TokenBatch, look_up
from tfwv.corpus.word_counts import frequent_words
from tfwv.io.paths import StrPath
from tfwv.text import END, RESERVED, Phrases, PhraseSettings, Vocabulary
from tfwv.text.phrases import DELIMITER
from tfwv.threads import threaded_map


def find_phrases(spool: Spool, settings: PhraseSettings, memory: int, work_dir: StrPath | None) -> Phrases:
    """The adjacent pairs that score above the threshold, best first. Punctuation joins no phrase."""
    counts = frequent_words(spool, settings.min_count, None, memory)
    counts = {word: count for word, count in counts.items() if any(map(str.isalnum, word))}
    words = Vocabulary.from_words(counts, list(counts.values()))

    def streams() -> Iterator[NDArray[np.int32]]:
        ids = np.array([END], np.int32)
        for batch in spool:
            ids = np.concatenate([ids[-1:], look_up(batch.words, words.index).take(batch.ids)])
            yield ids

    pairs = KeySums(memory, work_dir)
    for run in threaded_map(_count_pairs, streams()):
        pairs.add(*run)

    found: list[tuple[float, int, int]] = []
    for keys, together in pairs.totals():
        frequent = together >= settings.min_count
        first, second = np.divmod(keys[frequent], 1 << 32)
        scores = _score(together[frequent], words.counts[first], words.counts[second], spool.tokens, settings)
        good = scores > settings.cutoff
        found += zip((-scores[good]).tolist(), first[good].tolist(), second[good].tolist(), strict=True)
    return Phrases((words.words[first], words.words[second]) for _, first, second in sorted(found))


def _pair_keys(first: NDArray[np.int32], second: NDArray[np.int32]) -> NDArray[np.int64]:
    return first.astype(np.int64) << 32 | second


def _count_pairs(ids: NDArray[np.int32]) -> Sums:
    is_word = ids >= RESERVED
    keys = _pair_keys(ids[:-1], ids[1:])[is_word[:-1] & is_word[1:]]
    keys.sort()
    starts = run_starts(keys)
    return keys.take(starts), np.diff(starts, append=len(keys)).astype(np.float64)


def _score(
    together: NDArray[np.float64],
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    tokens: int,
    settings: PhraseSettings,
) -> NDArray[np.float64]:
    by_chance = first.astype(np.float64) * second / tokens
    if settings.scoring == "npmi":
        return np.log(together / by_chance) / -np.log(together / tokens)
    return (together - settings.min_count) / by_chance


def join_batches(batches: Iterable[TokenBatch], phrases: Phrases) -> Iterator[TokenBatch]:
    """`Phrases.join` on a stream of batches."""
    parts = Vocabulary.from_words(dict.fromkeys(chain.from_iterable(phrases.pairs)))
    first, second = np.array([[parts.index[a], parts.index[b]] for a, b in phrases.pairs], np.int32).T
    keys = pa.array(_pair_keys(first, second))
    spellings = pa.array([DELIMITER.join(pair) for pair in phrases.pairs], pa.large_string())
    opens, closes = np.zeros((2, len(parts)), bool)
    opens[first] = closes[second] = True

    waiting = pa.array([], pa.large_string())  # a batch's last token may pair with the next batch's first
    for batch in batches:
        words = pa.concat_arrays([batch.words, waiting])
        ids = np.concatenate([np.arange(len(batch.words), len(words), dtype=np.int32), batch.ids])
        part = look_up(words, parts.index)
        at = np.flatnonzero(opens[part].take(ids[:-1]) & closes[part].take(ids[1:]))
        phrase = pc.index_in(_pair_keys(part[ids[at]], part[ids[at + 1]]), keys).fill_null(-1).to_numpy()
        at, phrase = at[phrase >= 0], phrase[phrase >= 0]

        # In a run of overlapping pairs, joining from the left takes every other one.
        starts = run_starts(at - np.arange(len(at)))
        joins = (at - np.repeat(at[starts], np.diff(starts, append=len(at)))) % 2 == 0
        used, phrase = np.unique(phrase[joins], return_inverse=True)
        ids[at[joins]] = len(words) + phrase
        ids = np.delete(ids, at[joins] + 1)

        whole = len(ids) - int(len(ids) > 0 and ids[-1] < len(words))
        waiting = words.take(ids[whole:])
        yield TokenBatch(pa.concat_arrays([words, spellings.take(used)]), ids[:whole])
    yield TokenBatch(waiting, np.arange(len(waiting)))
