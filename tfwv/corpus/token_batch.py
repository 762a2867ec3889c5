"""Tokenized text before there is a vocabulary: batches that each carry their own list of words."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.io.arrays import string_array, to_arrow, to_numpy
from tfwv.io.paths import StrPath
from tfwv.io.scratch import ScratchArray
from tfwv.text import END, UNKNOWN

SENTENCE_END = pa.nulls(1, pa.large_string())


@dataclass(frozen=True)
class TokenBatch:
    """The tokens `words[ids]`. A null word ends a sentence; without one it runs on into the next batch.

    Strings are only ever handled once a batch, in `words`, which may hold a word more than once.
    """

    words: pa.LargeStringArray
    ids: NDArray[Any]
    weights: NDArray[np.float32] | None = None

    @classmethod
    def from_sentences(cls, tokens: pa.LargeStringArray, ends: NDArray[Any]) -> Self:
        """The `tokens` that are not empty, with a sentence ending before each position in `ends`."""
        filled = to_numpy(pc.and_kleene(tokens.is_valid(), pc.not_equal(tokens, string_array([""])[0])))
        if not filled.all():
            tokens, ends = tokens.filter(to_arrow(filled)), np.concatenate([[0], filled.cumsum()])[ends]
        encoded = tokens.dictionary_encode()
        ids = np.insert(to_numpy(encoded.indices), ends, len(encoded.dictionary))
        return cls(pa.concat_arrays([encoded.dictionary, SENTENCE_END]), ids)

    @classmethod
    def joined(cls, batches: list[Self]) -> Self:
        words = pa.concat_arrays([batch.words for batch in batches]).dictionary_encode("encode")
        starts = np.cumsum([0, *(len(batch.words) for batch in batches[:-1])])
        ids = [to_numpy(words.indices)[start:].take(b.ids) for start, b in zip(starts, batches, strict=True)]
        weights = [batch.weights for batch in batches if batch.weights is not None]
        return cls(words.dictionary, np.concatenate(ids), np.concatenate(weights) if weights else None)


def look_up(words: pa.LargeStringArray, index: Mapping[str, int]) -> NDArray[np.int32]:
    """The vocabulary's id for each word of a batch, with `END` for null."""
    ids = np.fromiter(map(index.get, words.to_pylist(), repeat(UNKNOWN)), np.int32, len(words))
    ids[to_numpy(words.is_null())] = END
    return ids


class Spool:
    """Batches kept on disk, since the input can be read only once and the vocabulary is known only after."""

    def __init__(self, batches: Iterable[TokenBatch], work_dir: StrPath | None) -> None:
        self._ids = ScratchArray(np.int32, work_dir)
        self._tallies = ScratchArray(np.uint8, work_dir)
        self._weights = ScratchArray(np.float32, work_dir)
        self._spans = []
        self.tokens = 0
        for batch in batches:
            counts = np.bincount(batch.ids, minlength=len(batch.words))
            counts[to_numpy(batch.words.is_null())] = 0
            self.tokens += int(counts.sum())
            tally = pa.record_batch([batch.words, to_arrow(counts)], names=["word", "count"])
            self._schema = tally.schema
            stored = np.frombuffer(tally.serialize(), np.uint8)
            if batch.weights is not None:
                self._weights.append(batch.weights)
            self._spans.append((self._tallies.append(stored), self._ids.append(batch.ids)))

    def tallies(self) -> Iterator[pa.RecordBatch]:
        """Each batch's `word` and `count` columns; a sentence end has a count of 0."""
        for span, _ in self._spans:
            yield pa.ipc.read_record_batch(pa.py_buffer(self._tallies.read(*span)), self._schema)

    def __iter__(self) -> Iterator[TokenBatch]:
        for tally, (_, span) in zip(self.tallies(), self._spans, strict=True):
            weights = self._weights.read(*span) if self._weights.size else None
            yield TokenBatch(tally["word"], self._ids.read(*span), weights)
