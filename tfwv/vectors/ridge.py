"""One ridge regression from features, such as a word's n-grams or an item's attributes, to vectors."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from tfwv.vectors.tall import RowBlocks, by_blocks

_MOST_STEPS = 200


class Solution(NamedTuple):
    duals: np.ndarray
    fitted: np.ndarray


class Ridge:
    """Minimizes Σ |targets[i] - x[i] @ weights|² / noise[i] + Σ |weights[f]|² (1 + uses[f] / common).

    `x[i]` marks the features of row `i`, at length 1, and `uses[f]` is the number of rows with feature `f`.
    The solve is by conjugate gradients on the dual problem, which has an unknown for each row.

    Args:
        features, offsets: Row `i` has `features[offsets[i]:offsets[i + 1]]`, each below `size`. It is quicker
            if rows that share features are neighbors.
        noise: [rows], above 0. The larger it is, the more a row follows the others that share its features.
        common: Features in more rows than this are held back. They have the data to overcome it, and the
            solve takes several times fewer steps.
    """

    def __init__(
        self, features: np.ndarray, offsets: np.ndarray, size: int, noise: np.ndarray, common: float
    ) -> None:
        lengths, uses = np.diff(offsets), np.bincount(features, minlength=size)
        roots = ((1 + uses / common) ** -0.5).astype(np.float32)
        values = np.repeat(np.maximum(lengths, 1).astype(np.float32) ** -0.5, lengths) * roots[features]
        rows = scipy.sparse.csr_array((values, features, offsets.astype(np.int32)), (len(lengths), size))
        by_feature: Any = rows.T.tocsr()
        self._noise = noise.astype(np.float32)[:, None]
        squares = scipy.sparse.csr_array((values**2, rows.indices, rows.indptr), rows.shape)
        self._scale = 1 / (self._noise + squares.sum(1)[:, None])
        # Most features are in a single row. They only add to the diagonal, which spares most of the work.
        self._diagonal = self._noise + (squares @ (uses == 1).astype(np.float32))[:, None]
        # Numbered by their first rows, the others are read nearly in order.
        shared = np.flatnonzero(uses > 1)
        firsts = by_feature.indices[by_feature.indptr[shared]]
        ordered = by_feature[shared[np.argsort(firsts, kind="stable")]]
        self._gather, self._spread = RowBlocks(ordered), RowBlocks(ordered.T)
        by_feature.data *= np.repeat(roots, np.diff(by_feature.indptr))
        self._to_weights = RowBlocks(by_feature)

    def solve(self, targets: np.ndarray, given: np.ndarray, tolerance: float) -> Solution:
        """The fit to those cells of `targets`, [rows, dim], where `given` is true. It predicts the others.

        Args:
            tolerance: The residual at which to stop, as a share of the first.
        """
        residual, scale = np.array(targets, np.float32), given * self._scale
        duals, direction, image = np.zeros_like(residual), residual * scale, np.empty_like(residual)
        sums = np.empty((self._gather.rows, residual.shape[1]), np.float32)

        def multiply(rows: slice) -> np.floating:
            np.add(self._spread.block(rows) @ sums, self._diagonal[rows] * direction[rows], out=image[rows])
            return np.vdot(direction[rows], image[rows])

        def advance(rows: slice) -> np.floating:
            duals[rows] += length * direction[rows]
            residual[rows] -= length * image[rows]
            return np.vdot(residual[rows], np.multiply(residual[rows], scale[rows], out=image[rows]))

        def turn(rows: slice) -> None:
            np.add(image[rows], size / last * direction[rows], out=direction[rows])

        def finish(rows: slice) -> None:
            np.subtract(targets[rows] - residual[rows], self._noise[rows] * duals[rows], out=image[rows])

        size = first = np.vdot(residual, direction)
        for _ in range(_MOST_STEPS):
            if size <= first * tolerance**2:
                break
            self._gather.times(direction, out=sums)
            length = size / sum(by_blocks(multiply, len(duals)))
            size, last = sum(by_blocks(advance, len(duals))), size
            by_blocks(turn, len(duals))
        by_blocks(finish, len(duals))
        return Solution(duals, image)

    def weights(self, duals: np.ndarray) -> np.ndarray:
        """[size, dim], from a solution's `duals`."""
        return self._to_weights @ duals
