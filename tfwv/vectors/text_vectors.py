"""Word vectors whose plain mean is a good vector for a text."""

import numpy as np

from tfwv.checks import check_number
from tfwv.text import RESERVED
from tfwv.text.subwords import Subwords
from tfwv.vectors.frequencies import estimated_counts
from tfwv.vectors.row_means import row_means
from tfwv.vectors.search import unit
from tfwv.vectors.table import Table
from tfwv.vectors.whitening import mean_vector, whitener

_COMMON = 1e-4  # the share of a corpus above which a word's weight falls
_FITTED_WORDS = 100_000  # the commonest decide the whitening
_PREFIXES = Subwords(4, 6, 2**15)  # a word's first three are "<" and 3, 4 and 5 characters
_ROWS_AT_ONCE = 2**14
_UNKNOWN_WEIGHT = 0.7


def for_texts(table: Table, spelling: float = 1.0) -> Table:
    """Whitens the vectors, adds a random code of each word's stem, and weights each word by its rarity.

    Vectors put `guitar` as near to `piano` as to `guitars`, and give all numbers and rare names much the same
    direction. The codes, of length `spelling` against 1, tell them apart, as matching words would.
    """
    check_number("spelling", spelling, least=0)
    counts = np.maximum(estimated_counts(table.counts), 1)
    shares = counts / counts.sum()
    fitted = np.argsort(-counts, kind="stable")[:_FITTED_WORDS]
    mean, stretch = _whitening(table.at(fitted), np.sqrt(shares[fitted]))
    codes = np.random.default_rng(0).standard_normal((_PREFIXES.buckets, table.dim), np.float32)

    weights = np.sqrt(_COMMON / (_COMMON + shares), dtype=np.float32)
    rows = np.zeros((RESERVED + len(table), table.dim), np.float32)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = range(start, min(start + _ROWS_AT_ONCE, len(table)))
        stems = unit(_stem_codes(table.words[start : part.stop], codes))
        meanings = unit((table.at(part) - mean) @ stretch)
        rows[RESERVED:][part] = unit(meanings + spelling * stems) * weights[part, None]

    ngrams = None
    if table.subwords is not None and table.subword_vectors is not None:
        sample = table.subwords.ids([table.words[row] for row in fitted[-1000:]])
        ngrams = _ngram_rows(table.subword_vectors, sample, mean, stretch, spelling)
    return table.from_vocabulary(
        table.vocabulary, rows, None, table.subwords, ngrams, lower_case_fallback=table.lower_case_fallback
    )


def _whitening(vectors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = mean_vector(vectors, weights) * (len(vectors) > vectors.shape[1])  # or it is most of each vector
    return mean, whitener(vectors - mean, weights, 0.5)


def _stem_codes(words: list[str], codes: np.ndarray) -> np.ndarray:
    """The mean of the codes of each word's first 3, 4 and 5 characters."""
    prefixes, offsets = _PREFIXES.ids([word.lower()[:5].ljust(5) for word in words])
    return codes[prefixes[offsets[:-1, None] + np.arange(3)]].mean(axis=1)


def _ngram_rows(
    ngrams: np.ndarray,
    sample: tuple[np.ndarray, np.ndarray],
    mean: np.ndarray,
    stretch: np.ndarray,
    spelling: float,
) -> np.ndarray:
    """Whitened rows plus codes, scaled so that words like those of `sample` count nearly as known ones."""
    lengths = np.linalg.norm((row_means(ngrams, *sample) - mean) @ stretch, axis=1)
    scale = _UNKNOWN_WEIGHT / np.hypot(1, spelling)
    stretch = stretch * np.float32(scale / max(np.median(lengths), 1e-6))
    rows = np.random.default_rng(1).standard_normal(ngrams.shape, np.float32)
    rows *= spelling * scale * np.sqrt(np.median(np.diff(sample[1])) / ngrams.shape[1])
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        rows[start : start + _ROWS_AT_ONCE] += (ngrams[start : start + _ROWS_AT_ONCE] - mean) @ stretch
    return rows
