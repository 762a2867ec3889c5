"""The means of groups of a table's rows."""

from itertools import pairwise

import numpy as np

_FEW = 256  # groups: a loop over these is quicker than importing SciPy


def row_means(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The mean of `table[rows[a:b]]` for each two neighboring `offsets`, and zeros for an empty group.

    Only the rows named are read. That rules out `take`, which copies the whole of a map that is not aligned.
    """
    if len(offsets) <= _FEW:
        means = np.zeros((len(offsets) - 1, table.shape[1]), np.float32)
        for mean, (start, stop) in zip(means, pairwise(offsets.tolist()), strict=True):
            if stop > start:
                mean[:] = np.add.reduce(table[rows[start:stop]]) / (stop - start)
        return means
    import scipy.sparse

    if not table.flags.aligned:
        distinct, rows = np.unique(rows, return_inverse=True)
        table = table[distinct]
    sizes = np.diff(offsets)
    shares = np.repeat(1 / np.maximum(sizes, 1, dtype=np.float32), sizes)
    return scipy.sparse.csr_array((shares, rows, offsets), (len(sizes), len(table))) @ table
