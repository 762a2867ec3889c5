"""Counting co-occurrences one center word after another, so that each thread fills rows of its own."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from tfwv.checks import check_choice, check_number, check_whole
from tfwv.corpus.corpus import Corpus
from tfwv.corpus.key_sums import KeySums, Sums, sum_by_key
from tfwv.corpus.spans import PIECE, Span, Spans
from tfwv.io.paths import StrPath
from tfwv.settings.following import keep_chances
from tfwv.text import RESERVED, START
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
    keep = None
    if check_number("subsample", subsample, least=0):
        total = int(corpus.counts[RESERVED:].sum())
        keep = keep_chances(corpus.counts, subsample, total).astype(np.float32)
    window = window or UNORDERED_WINDOW
    if window >= UNORDERED_WINDOW:  # every place in a window costs, filled or not
        window = min(window, _longest_sentence(corpus))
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


def _longest_sentence(corpus: Corpus) -> int:
    longest, last = 1, 0
    for start in range(0, corpus.size, PIECE):
        starts = np.append(last, start + np.flatnonzero(corpus.read(start, start + PIECE) == START))
        longest, last = int(np.diff(starts).max(initial=longest)), int(starts[-1])
    return max(longest, corpus.size - last)


class _SpanCounter:
    """Counts a span in bands of center ids. A band is one frequent word, or several rarer ones.

    Args:
        profile: The weight of each place in a window, from `window` places left of the center.
        size: The number of ids in the vocabulary.
    """

    def __init__(self, span: Span, window: int, profile: np.ndarray, symmetric: bool, size: int) -> None:
        self._span, self._window, self._profile = span, window, profile
        self._symmetric, self._size = symmetric, size
        centers = span.ids[window : len(span.ids) - window]
        block = max(_PAIRS, size) // len(profile) + 1
        self._step = 2 * block  # the most centers that a band of several words has
        self._weights = np.tile(profile, min(self._step, len(centers)))
        starts = range(0, len(centers), PIECE)
        counts = sum(
            threaded_map(lambda start: np.bincount(centers[start : start + PIECE], minlength=size), starts),
            np.zeros(size, np.int64),
        )
        filled, frequent = np.flatnonzero(np.diff(np.cumsum(counts) // block)), np.flatnonzero(counts > block)
        self._edges = edges = np.unique([0, 1, *filled + 1, *frequent, *frequent + 1, size])
        self.bands = range(1, len(edges) - 1)  # band 0 is the padding
        bits = (PIECE - 1).bit_length()
        firsts = np.arange(len(edges)) << bits
        firsts = firsts.astype(np.promote_types(np.min_scalar_type(firsts[-1]), np.uint32))
        band_keys = np.repeat(firsts[:-1], np.diff(edges))

        def by_band(start: int) -> tuple[NDArray[np.int32], list[int]]:
            keys = band_keys.take(centers[start : start + PIECE])
            keys |= np.arange(len(keys), dtype=keys.dtype)
            keys.sort()
            cuts = keys.searchsorted(firsts)
            return (keys[cuts[1] :] & (1 << bits) - 1).astype(np.int32) + start, (cuts - cuts[1]).tolist()

        self._places = list(threaded_map(by_band, starts))

    def count(self, band: int) -> Sums:
        """The band's cells, each as the bits of its row and its column, and their values."""
        first, stop = self._edges[band : band + 2].tolist()
        pieces = (places[cuts[band] : cuts[band + 1]] for places, cuts in self._places)
        places = np.concatenate([np.empty(0, np.int32), *pieces])
        size, width, least = self._size, len(self._profile), first if self._symmetric else 1
        if (stop - first) * size > 2 * len(places) * width:
            rows, columns, weights = self._pairs(places)
            kept = np.flatnonzero(columns >= least)
            keys = rows.take(kept // width).astype(np.int64) << size.bit_length() | columns.take(kept)
            keys, values = sum_by_key(keys, weights.take(kept))
        else:  # these rows are so full that adding into all their cells is quicker than sorting
            cells = np.zeros((stop - first) * size)
            for start in range(0, len(places), self._step):
                rows, columns, weights = self._pairs(places[start : start + self._step])
                if stop - first > 1:
                    columns += np.repeat((rows - first) * size, width).reshape(columns.shape)
                cells += np.bincount(columns.ravel(), weights, len(cells))
            cells.reshape(-1, size)[:, :least] = 0
            kept = np.flatnonzero(cells > 0)
            rows = kept // size
            keys, values = (rows + first) << size.bit_length() | kept - rows * size, cells.take(kept)
        if not self._symmetric:
            return keys, values
        upper = keys >> size.bit_length() <= keys & (1 << size.bit_length()) - 1
        return keys[upper], values[upper]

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
