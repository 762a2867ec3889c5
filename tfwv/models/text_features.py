"""`TextBag.features` for texts that are in Python, where Arrow and NumPy take half TensorFlow's time."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tfwv.corpus.splitting import split_text
from tfwv.corpus.token_batch import TokenBatch, look_up
from tfwv.io.arrays import string_array, to_numpy
from tfwv.io.values import sentences
from tfwv.nn.text.text_bag import TextBag
from tfwv.text import END, Tokenizer
from tfwv.text.subwords import MAX_WORD_LENGTH
from tfwv.threads import threaded_map

_PIECE = 1 << 21  # characters
_FEW = 2000  # characters: fewer are tokenized sooner without Arrow


class Features(NamedTuple):
    """The rows of some texts, end to end, and how many each text has."""

    rows: np.ndarray
    lengths: np.ndarray


def text_list(texts: Any) -> list[str]:
    """Any sequence of texts, or of lists of tokens, as strings. A missing one is empty."""
    return [text if isinstance(text, str) else " ".join(text) for text in sentences(texts)]


def map_pieces[Result](function: Callable[[list[str]], Result], texts: list[str]) -> Iterator[Result]:
    """`function` of each run of `texts`, on all cores. There is always one run."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 100) // _PIECE
    cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(texts)]
    return (threaded_map if len(cuts) > 2 else map)(function, (texts[a:b] for a, b in pairwise(cuts)))


def count_words(texts: list[str], tokenizer: Tokenizer) -> Counter[str]:
    def tally(piece: list[str]) -> tuple[pa.Array, np.ndarray]:
        batch = _split(piece, tokenizer)
        return batch.words, np.bincount(batch.ids, minlength=len(batch.words))

    words, tallies = zip(*map_pieces(tally, texts), strict=True)
    distinct = pa.concat_arrays(words).dictionary_encode("encode")
    totals = np.bincount(to_numpy(distinct.indices), np.concatenate(tallies)).astype(int).tolist()
    counts = Counter(dict(zip(distinct.dictionary.to_pylist(), totals, strict=True)))
    del counts[None]  # the ends of texts
    return counts


def features(bag: TextBag, texts: list[str]) -> Features:
    """What `bag.features` gives, but in the order of the rows."""
    vocabulary = bag.vocabulary
    if vocabulary.phrases or sum(map(len, texts)) < _FEW:
        lists = [vocabulary.tokens(_encoded(text).decode()) for text in texts]
        batch = TokenBatch.from_sentences(
            string_array(chain(*lists)), np.cumsum([*map(len, lists)], dtype=int)
        )
    else:
        batch = _split(texts, vocabulary.tokenizer)
    ids = look_up(batch.words, vocabulary.index).astype(np.int64).take(batch.ids)
    is_end = ids == END
    owners = (np.cumsum(is_end) - is_end) << 32
    keys = [owners | ids]
    if bag.bigrams:
        keys.append(owners | bag.bigram_rows(np.roll(ids, 1), ids))
    if bag.subwords:
        words = [word or "" for word in batch.words.to_pylist()]
        ngrams, offsets = bag.subwords.ids([word[: MAX_WORD_LENGTH + 1] for word in words])
        counts = (np.diff(offsets) * [0 < len(word) <= MAX_WORD_LENGTH for word in words])[batch.ids]
        rows = ngrams[ranges(offsets[batch.ids], counts)] + (len(vocabulary) + bag.bigrams)
        keys.append(np.repeat(owners, counts) | rows)
    ordered = np.sort(np.concatenate(keys))
    distinct = ordered[np.diff(ordered, prepend=-1) != 0]
    return Features(
        distinct.astype(np.int32), np.diff(distinct.searchsorted(np.arange(len(texts) + 1) << 32))
    )


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers of each range, end to end."""
    places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    places += np.arange(len(places))
    return places


def _split(texts: list[str], tokenizer: Tokenizer) -> TokenBatch:
    return split_text(
        _encoded("\n".join([*(text.replace("\n", " ") for text in texts), ""]) or "\n"), tokenizer
    )


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # half a surrogate pair, as from JSON that was cut
