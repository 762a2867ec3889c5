"""How often each word occurred, for vectors whose file does not say."""

import numpy as np
from numpy.typing import NDArray

_RAREST = 5  # the usual min-count


def estimated_counts(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """`counts`, or if they are a file's placeholders, those that Zipf's law gives words in this order.

    >>> estimated_counts(np.array([1, 1, 1])).tolist()
    [15.0, 7.5, 5.0]
    """
    if counts.max() > 1:
        return counts.astype(np.float64)
    return _RAREST * len(counts) / np.arange(1, len(counts) + 1)
