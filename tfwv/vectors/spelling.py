"""N-gram vectors fitted to finished word vectors."""

import numpy as np

from tfwv.errors import InputError
from tfwv.text import RESERVED
from tfwv.text.subwords import Subwords
from tfwv.vectors.feature_fit import FeatureFit
from tfwv.vectors.frequencies import estimated_counts
from tfwv.vectors.ridge import Ridge
from tfwv.vectors.table import Table, require_finite

#: A word's own share follows the held-out cosine, from all of it where spelling predicts nothing.
_COSINES, _WORD_SHARES = (0, 0.02), (1, 0.15)
_BUCKETS_A_WORD = 3
_NOISE, _RARE = 0.4, 10  # a word's noise is _NOISE + _RARE / count: a rare one trusts its own vector less
_COMMON = 15
_TOLERANCE = 0.1


def with_subwords(
    table: Table, min_n: int = 3, max_n: int = 6, buckets: int | None = None, word_share: float | None = None
) -> Table:
    """See `WordVectors.with_subwords`."""
    if word_share is not None and not 0 <= word_share <= 1:
        raise InputError(f"word_share must be from 0 to 1. Received: {word_share!r}")
    if buckets is None:
        buckets = min(max(_BUCKETS_A_WORD * len(table), 20_000), Subwords.buckets)
    subwords = Subwords(min_n, max_n, buckets)
    require_finite(table.words, table.vectors)

    order = np.array(sorted(range(len(table)), key=table.words.__getitem__))  # neighbors share n-grams
    ngrams, offsets = subwords.ids([table.words[row] for row in order])
    noise = _NOISE + _RARE / np.maximum(estimated_counts(table.counts)[order], 1)
    fit = FeatureFit(Ridge(ngrams, offsets, buckets, noise, _COMMON), table.vectors[order], _TOLERANCE)
    if word_share is None:
        word_share = float(np.interp(fit.sure_cosine, _COSINES, _WORD_SHARES))
    vectors = np.zeros((len(table.vocabulary), table.dim), np.float32)
    vectors[order + RESERVED] = fit.vectors(word_share)
    subword_vectors, cosine = fit.feature_vectors(np.diff(offsets)), fit.held_out_cosine
    del fit  # several times the size of the vectors
    spelled = table.from_vocabulary(
        table.vocabulary,
        vectors,
        None if table.output_vectors is None else table.by_id(table.output_vectors),
        subwords,
        subword_vectors,
        lower_case_fallback=table.lower_case_fallback,
        neighbors=table.neighbors,
    )
    spelled.held_out_cosine = cosine
    return spelled
