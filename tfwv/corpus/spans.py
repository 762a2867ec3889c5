"""A corpus as long arrays of ids in which a window needs no check: padding lies between the sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfwv.corpus.corpus import Corpus
from tfwv.text import RESERVED, START
from tfwv.text.subwords import HASH_START, mix
from tfwv.threads import threaded_map

PIECE = 1 << 19  # ids that one thread takes at once


class Span(NamedTuple):
    """Ids, and a factor for each, or None for all 1. A pair weighs the product of its two factors."""

    ids: NDArray[np.int32]
    factors: NDArray[np.float32] | None

    @classmethod
    def joined(cls, spans: list["Span"]) -> "Span":
        factors = [span.factors for span in spans if span.factors is not None]
        return cls(np.concatenate([span.ids for span in spans]), np.concatenate(factors) if factors else None)

    def last(self, length: int) -> "Span":
        return Span(
            self.ids[-length:].copy(), None if self.factors is None else self.factors[-length:].copy()
        )


@dataclass(frozen=True)
class Spans:
    """Each id that is counted is a center of one span. The first and last `window` ids are only context.

    Attributes:
        length: About how many ids a span holds.
        shuffled: Whether each sentence is put in an order that does not depend on the one it had.
        shared: Whether each center's pairs share a weight of 1, however long its sentence is.
        keep: The chance of keeping each id of the vocabulary, or None for all 1.
    """

    corpus: Corpus
    window: int
    length: int
    shuffled: bool
    shared: bool
    keep: NDArray[np.float32] | None

    def __iter__(self) -> Iterator[tuple[Span, float]]:
        """Yields each span with the share of the corpus that has been read."""
        size, weighted = self.corpus.size, self.corpus.weighted or self.shared
        step = max(min(PIECE, self.length) * size // (size + self.window * self.corpus.sentences), 1)
        starts = range(0, size, step)
        edge = Span(np.zeros(self.window, np.int32), np.zeros(self.window, np.float32) if weighted else None)
        held = [edge]
        for start, piece in zip(starts, threaded_map(lambda at: self._piece(at, step), starts), strict=True):
            held.append(piece)
            if start == starts[-1]:
                held.append(edge)
            elif sum(len(span.ids) for span in held) < self.length + 2 * self.window:
                continue
            span = Span.joined(held)
            held = [span.last(2 * self.window)]
            yield span, min((start + step) / size, 1)
            del span

    def _piece(self, start: int, length: int) -> Span:
        corpus, stop = self.corpus, start + length
        if self.shuffled:
            start, stop = self._next_sentence(start, length), self._next_sentence(stop, length)
        ids = corpus.read(start, stop)
        kept = ids >= (START if corpus.markers and not self.shuffled else RESERVED)
        if self.keep is not None:
            kept &= np.random.default_rng(start).random(len(ids), np.float32) < self.keep.take(ids)
        places = np.flatnonzero(kept)
        lengths = np.diff(places.searchsorted(np.flatnonzero(ids == START)), prepend=0, append=len(places))
        sentences = np.repeat(np.arange(len(lengths)), lengths)
        if self.shuffled:
            hashes = mix(mix(HASH_START, sentences + start), ids[places])
            places = places[np.argsort(sentences << 32 | hashes, kind="stable")]
        padded = np.arange(len(places)) + self.window * sentences
        spread = np.zeros(len(places) + self.window * (len(lengths) - 1), np.int32)
        spread[padded] = ids.take(places)
        if not (corpus.weighted or self.shared):
            return Span(spread, None)
        weights = corpus.read_weights(start, stop).take(places) / corpus.mean_weight if corpus.weighted else 1
        if self.shared:
            weights = weights / np.clip(lengths - 1, 1, 2 * self.window)[sentences]
        factors = np.zeros(len(spread), np.float32)
        factors[padded] = np.sqrt(weights)
        return Span(spread, factors)

    def _next_sentence(self, place: int, within: int) -> int:
        """Where the first sentence from `place` on starts, or `place` if none does soon."""
        ahead = self.corpus.read(place, place + within) == START
        return place + (int(ahead.argmax()) if ahead.any() else len(ahead) * (len(ahead) < within))
