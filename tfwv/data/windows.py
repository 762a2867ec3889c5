"""Blocks of consecutive words with their context: what skip-gram, CBOW and the language model train on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tfwv.checks import check_number, check_whole
from tfwv.corpus.corpus import Corpus
from tfwv.data.feed import PIECE, Arrays, Feed, rows_for, sample_bound
from tfwv.text import END, PADDING, START, UNKNOWN, Vocabulary

BLOCK = 32  # center words a block
MAX_WINDOW = 1000


def windows(
    corpus: Corpus,
    window: int | None = None,
    *,
    subsample: float | None = None,
    batch_size: int | None = None,
    keep_unknown: bool | None = None,
    seed: int = 0,
) -> tf.data.Dataset:
    """One epoch of the corpus as shuffled blocks, subsampled and shuffled afresh each time.

    `fit` replaces each `None` with the model's own default. Elsewhere they mean skip-gram's.

    Args:
        window: Context words on each side of a center.
        subsample: word2vec's threshold for dropping frequent words; 0 keeps all.
        batch_size: Center words a step, rounded up to whole blocks. By default 4,096, or the model's
            `usual_batch`; less for a corpus that would then have few steps.
        keep_unknown: Whether words outside the vocabulary hold their place, as `UNKNOWN`.

    Returns:
        Batches of int32 tensors: `centers` [blocks, 32]; `ids` [blocks, 32 + 2 * window], the same words
        with their context; and `sentences`, like `ids`, equal within a sentence. Empty places are 0.
    """
    return WindowFeed(corpus, window, subsample, batch_size, keep_unknown, seed).dataset()


@dataclass
class WindowFeed(Feed):
    USUAL_ROWS = 128

    corpus: Corpus
    window: int | None = None
    subsample: float | None = None
    batch_size: int | None = None
    keep_unknown: bool | None = None
    seed: int = 0
    usual_batch: int | None = None

    def __post_init__(self) -> None:
        self.width = check_whole("window", 5 if self.window is None else self.window, most=MAX_WINDOW)
        self.threshold = check_number(
            "subsample", 1e-3 if self.subsample is None else self.subsample, least=0
        )
        if self.batch_size is not None:
            check_whole("batch_size", self.batch_size, most=2**20)
        check_whole("seed", self.seed, least=0)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.corpus.vocabulary

    @property
    def records(self) -> int:
        return self.corpus.size

    @cached_property
    def chances(self) -> np.ndarray:
        """The chance that an occurrence of each id is kept."""
        counts = self.corpus.counts.astype(np.float64)
        used = np.ones(len(counts), bool)
        used[PADDING], used[UNKNOWN] = False, bool(self.keep_unknown)
        used[[START, END]] = self.corpus.markers
        if not self.threshold:
            return used.astype(np.float32)
        ratio = self.threshold * counts[used].sum() / np.maximum(counts, 1)
        return (used * np.minimum(1, np.sqrt(ratio) + ratio)).astype(np.float32)

    @cached_property
    def centers(self) -> float:
        """The expected number of center words in an epoch."""
        return float((self.chances * self.corpus.counts).sum())

    @cached_property
    def rows(self) -> int:
        if self.batch_size is not None:
            return math.ceil(self.batch_size / BLOCK)
        usual = math.ceil(self.usual_batch / BLOCK) if self.usual_batch else self.USUAL_ROWS
        return rows_for(self.centers / BLOCK, least=2, most=usual)

    @property
    def element_spec(self) -> dict[str, tf.TensorSpec]:
        span = tf.TensorSpec([self.rows, BLOCK + 2 * self.width], tf.int32)
        return {"centers": tf.TensorSpec([self.rows, BLOCK], tf.int32), "ids": span, "sentences": span}

    def capacity(self, pool: int) -> int:
        pieces = self.pools[pool]
        return sample_bound(self.chances.take(self._read(pieces, 0))) // BLOCK + len(pieces)

    def sample(self, pool: int, draw: int) -> Arrays:
        random = np.random.default_rng([self.seed, draw, pool, 2])
        # A piece's first and last words take their context from margins, wide enough to outlast subsampling.
        margin = min(4 * PIECE, 32 + math.ceil(3 * self.width * self.records / max(self.centers, 1)))
        text = self._read(self.pools[pool], margin)
        row_starts = np.arange(len(text)) * text.shape[1]
        kept = np.flatnonzero(random.random(text.shape, np.float32) < self.chances.take(text))
        breaks = text == START
        breaks[:, 0] = True
        sentences = np.cumsum(breaks, dtype=np.int32).take(kept)
        ids = text.take(kept)

        first = np.searchsorted(kept, row_starts + margin)
        stop = np.searchsorted(kept, row_starts + margin + PIECE)
        starts = first[:, None] + np.arange(0, PIECE, BLOCK)
        left = stop[:, None] - starts
        starts, left = starts[left > 0], left[left > 0]

        def spans(values: np.ndarray) -> np.ndarray:
            padded = np.pad(values, (self.width, BLOCK + self.width))
            return sliding_window_view(padded, BLOCK + 2 * self.width)[starts]

        ids = spans(ids)
        centers = ids[:, self.width : -self.width] * (np.arange(BLOCK) < left[:, None])
        return {"centers": centers, "ids": ids, "sentences": spans(sentences)}

    def _read(self, pieces: range, margin: int) -> np.ndarray:
        text = np.zeros((len(pieces), PIECE + 2 * margin), np.int32)
        for row, start in zip(text, pieces, strict=True):
            ids = self.corpus.read(max(start - margin, 0), min(start + PIECE + margin, self.records))
            row[max(margin - start, 0) :][: len(ids)] = ids
        return text
