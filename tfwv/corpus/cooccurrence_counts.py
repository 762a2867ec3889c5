"""Counting co-occurrences by sorting: each pair in a window becomes one integer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tfwv.checks import check_choice, check_whole
from tfwv.corpus.corpus import Corpus
from tfwv.corpus.key_sums import KeySums, Sums, sum_runs
from tfwv.io.paths import StrPath
from tfwv.text import RESERVED, START
from tfwv.threads import threaded_map

Cells = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]

_BLOCK = 1 << 15  # items that stay in the processor's cache from one NumPy call to the next


@dataclass(frozen=True)
class _Span:
    """Consecutive ids and their sentence numbers. The first `history` are only context."""

    ids: NDArray[np.int32]
    sentences: NDArray[np.int64]
    history: int


def count_cells(
    corpus: Corpus, window: int, symmetric: bool, weighting: str, memory: int, work_dir: StrPath | None
) -> Iterator[Cells]:
    """Yields the cells in row-major order; if `symmetric`, only those with row ≤ column."""
    id_bits = len(corpus.vocabulary).bit_length()
    check_whole("window", window, most=(1 << min(63 - 2 * id_bits, 16)) - 1)
    check_choice("weighting", weighting, ("distance", "flat"))
    distance_bits = int(window).bit_length()
    weights = np.ones(window + 1)
    if weighting == "distance":
        weights[1:] /= np.arange(1, window + 1)

    def count(span: _Span) -> Sums:
        keys = _pair_keys(span, window, symmetric, id_bits, distance_bits)
        keys.sort()
        return _sum_weights(keys, weights, distance_bits)

    # A pair takes 8 bytes and at worst 8 more for its sum, in each thread and in the result being written.
    span_length = max(memory // 3 // (16 * window + 32), 1)
    sums = KeySums(memory, work_dir)
    for run in threaded_map(count, _spans(corpus, span_length, window)):
        sums.add(*run)
        del run
    for keys, values in sums.totals():
        rows, columns = (keys >> id_bits).astype(np.int32), (keys & ((1 << id_bits) - 1)).astype(np.int32)
        if symmetric:
            values[rows == columns] *= 2  # each of the two is the other's context
        yield rows, columns, values


def _spans(corpus: Corpus, length: int, window: int) -> Iterator[_Span]:
    span = _Span(np.empty(0, np.int32), np.empty(0, np.int64), 0)
    sentence = 0
    for start in range(0, corpus.size, length):
        ids = corpus.read(start, start + length)
        sentences = sentence + np.cumsum(ids == START)
        sentence = int(sentences[-1])
        kept = ids >= (START if corpus.markers else RESERVED)
        span = _Span(
            np.concatenate([span.ids[-window:], ids[kept]]),
            np.concatenate([span.sentences[-window:], sentences[kept]]),
            min(len(span.ids), window),
        )
        yield span


def _pair_keys(
    span: _Span, window: int, symmetric: bool, id_bits: int, distance_bits: int
) -> NDArray[np.int64]:
    """The bits (row, column, distance) for each center and each context on its left."""
    as_column = span.ids.astype(np.int64) << distance_bits
    as_row = as_column << id_bits
    keys, size = np.empty(len(span.ids) * window, np.int64), 0
    for start in range(span.history, len(span.ids), _BLOCK):
        stop = min(start + _BLOCK, len(span.ids))
        for distance in range(1, min(window, stop - 1) + 1):
            center = slice(max(start, distance), stop)
            context = slice(center.start - distance, stop - distance)
            block = as_row[center] | as_column[context]
            if symmetric:
                np.minimum(block, as_row[context] | as_column[center], out=block)
            if span.sentences[context.start] != span.sentences[stop - 1]:
                block = block[span.sentences[center] == span.sentences[context]]
                if not len(block):
                    break  # every sentence here is shorter than this distance
            np.bitwise_or(block, distance, out=keys[size : size + len(block)])
            size += len(block)
    return keys[:size]


def _sum_weights(keys: NDArray[np.int64], weights: NDArray[np.float64], distance_bits: int) -> Sums:
    """The cells of sorted `keys`, which they overwrite, and their summed weights."""
    values, size, mask = np.empty(len(keys)), 0, (1 << distance_bits) - 1
    for start in range(0, len(keys), 2 * _BLOCK):
        block = keys[start : start + 2 * _BLOCK]
        cells, sums = sum_runs(block >> distance_bits, weights.take(block & mask))
        if size and keys[size - 1] == cells[0]:
            size -= 1
            sums[0] += values[size]
        keys[size : size + len(cells)], values[size : size + len(cells)] = cells, sums
        size += len(cells)
    return keys[:size], values[:size]
