"""Counting co-occurrences one center word after another, so that each thread fills rows of its own."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfwv.checks import check_choice, check_number, check_whole
from tfwv.corpus.corpus import Corpus
from tfwv.corpus.key_sums import KeySums, Sums, sum_by_key
from tfwv.corpus.spans import PIECE, Span, Spans
from tfwv.io.paths import StrPath
from tfwv.text import RESERVED
from tfwv.threads import threaded_map

Cells = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]

#: In an unordered sentence, a word is paired with this many on either side once they are shuffled.
UNORDERED_WINDOW = 32
_PAIRS = 1 << 18  # that one thread takes at once
_BYTES_AN_ID = 32


def count_cells(
    corpus: Corpus,
    window: int,
    symmetric: bool,
    weighting: str,
    subsample: float,
    memory: int,
    work_dir: StrPath | None,
    progress: Callable[[float], object] | None,
) -> Iterator[Cells]:
    """Yields the cells in row-major order; if `symmetric`, only those with row ≤ column."""
    unordered = check_whole("window", window, least=0, most=2**16 - 1) == 0
    by_distance = check_choice("weighting", weighting, ("distance", "flat")) == "distance"
    keep = _keep_chances(corpus, subsample) if check_number("subsample", subsample, least=0) else None
    window = window or UNORDERED_WINDOW
    distances = np.abs(np.arange(-window, window + 1 if symmetric else 1))
    profile = (distances > 0) / (np.maximum(distances, 1) if by_distance and not unordered else 1)
    size, bits = len(corpus.vocabulary), len(corpus.vocabulary).bit_length()
    spans = Spans(
        corpus, window, min(memory // _BYTES_AN_ID, 2**30), unordered, unordered and by_distance, keep
    )

    def counted(span: Span, since: float, until: float) -> Iterator[Sums]:
        counter = _SpanCounter(span, window, profile, symmetric, size)
        for done, sums in enumerate(threaded_map(counter.count, counter.bands), 1):
            yield sums
            if progress:
                progress(since + (until - since) * done / len(counter.bands))

    def totals() -> Iterator[Sums]:
        spilled, since = None, 0.0
        for span, until in spans:
            if (since, until) == (0, 1):  # the only span
                yield from counted(span, since, until)
                return
            spilled = spilled or KeySums(memory, work_dir)
            for sums in counted(span, since, until):
                spilled.add(*sums)
            since = until
            del span
        yield from spilled.totals() if spilled else ()

    for keys, values in totals():
        yield (keys >> bits).astype(np.int32), (keys & ((1 << bits) - 1)).astype(np.int32), values


def _keep_chances(corpus: Corpus, subsample: float) -> NDArray[np.float32]:
    """word2vec's rule."""
    ratios = subsample * corpus.counts[RESERVED:].sum() / np.maximum(corpus.counts, 1)
    return (np.sqrt(ratios) + ratios).astype(np.float32)


class _SpanCounter:
    """Args:
    profile: The weight of each place in a window, from `window` places left of the center.
    """

    def __init__(self, span: Span, window: int, profile: np.ndarray, symmetric: bool, size: int) -> None:
        self._span, self._window, self._profile = span, window, profile
        self._symmetric, self._size = symmetric, size
        self._centers = centers = span.ids[window : len(span.ids) - window]
        self._block = max(_PAIRS, size) // len(profile) + 1
        self._weights = np.tile(profile, min(2 * self._block, len(centers)))
        counts = np.zeros(size, np.int64)
        self._places = []  # for each piece, the places of its centers, by id
        for places, piece_counts in threaded_map(self._sorted, range(0, len(centers), max(PIECE, size))):
            self._places.append(places)
            counts += piece_counts
        # A band of ids is one frequent word, or rarer ones with less than two blocks of centers in all.
        blocks = np.cumsum(counts) // self._block
        frequent = np.flatnonzero(counts > self._block)
        edges = np.unique([1, *np.flatnonzero(np.diff(blocks)) + 1, *frequent, *frequent + 1, size])
        cuts = np.array([centers.take(places).searchsorted(edges) for places in self._places]).T.tolist()
        self.bands = list(zip(pairwise(edges.tolist()), pairwise(cuts), strict=False))

    def _sorted(self, start: int) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        ids = self._centers[start : start + max(PIECE, self._size)]
        places = np.flatnonzero(ids)
        keys = ids.take(places).astype(np.int64) << 32 | places + start
        keys.sort()
        return keys.astype(np.int32), np.bincount(keys >> 32, minlength=self._size)

    def count(self, band: Any) -> Sums:
        (first, stop), (starts, stops) = band
        places = np.concatenate([each[a:b] for each, a, b in zip(self._places, starts, stops, strict=True)])
        bits = self._size.bit_length()
        if (stop - first) * self._size > 2 * len(places) * len(self._profile):
            rows, columns, weights = self._pairs(places)
            kept = np.flatnonzero(columns >= (rows[:, None] if self._symmetric else 1))
            keys = rows.take(kept // len(self._profile)).astype(np.int64) << bits | columns.take(kept)
            return sum_by_key(keys, weights.take(kept))
        # These rows are so full that adding into all their cells is quicker than sorting.
        cells = np.zeros((stop - first, self._size))
        for start in range(0, len(places), 2 * self._block):
            rows, columns, weights = self._pairs(places[start : start + 2 * self._block])
            keys = (rows - first).astype(np.int64)[:, None] * self._size + columns
            cells += np.bincount(keys.ravel(), weights, cells.size).reshape(cells.shape)
        wanted = np.arange(self._size) >= (np.arange(first, stop)[:, None] if self._symmetric else 1)
        filled = np.flatnonzero(wanted & (cells > 0))
        rows = filled // self._size
        return (rows + first) << bits | filled - rows * self._size, cells.take(filled)

    def _pairs(self, places: NDArray[np.int32]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centers at `places`, their windows with padding for the center, and a weight for each pair."""
        windows = _windows(self._span.ids, places, len(self._profile))
        centers = windows[:, self._window].copy()
        windows[:, self._window] = 0
        if self._span.factors is None:
            return centers, windows, self._weights[: windows.size]
        factors = _windows(self._span.factors, places, len(self._profile))
        return centers, windows, (factors * factors[:, self._window, None] * self._profile).ravel()


def _windows(array: np.ndarray, starts: NDArray[np.int32], width: int) -> np.ndarray:
    """[starts, width]. Taking each window as one opaque item is quicker than `sliding_window_view`."""
    items: np.ndarray = np.ndarray(
        len(array) - width + 1, f"V{width * array.itemsize}", array, 0, array.strides
    )
    return items[starts].view(array.dtype).reshape(-1, width)
