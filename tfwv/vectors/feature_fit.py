"""Vectors as their features predict them, in the space and at the lengths of the true ones."""

import math

import numpy as np

from tfwv.errors import InputError
from tfwv.vectors.ridge import Ridge
from tfwv.vectors.search import unit
from tfwv.vectors.tall import by_blocks, inner, serial_blas, turned

_CHECKED_DIMS = 16
_HELD_OUT = 10  # one row in this many
_CELLS_AT_ONCE = 10_000_000  # a solve holds about six arrays of this size


class FeatureFit:
    """Fits `ridge` to what sets each vector's direction apart from the mean direction.

    Args:
        vectors: [rows, dim]. A row of zeros is unknown: it takes no part, and is only predicted.
        tolerance: For `Ridge.solve`.

    Attributes:
        held_out_cosine: The mean cosine of a row's true direction with the one that a fit without that row
            gives it, both less the mean. It is estimated on one row in 10 and in 16 random dimensions, and
            is None with fewer rows.
        sure_cosine: That, less 2.5 times the error that chance gives it.
    """

    def __init__(self, ridge: Ridge, vectors: np.ndarray, tolerance: float) -> None:
        self._ridge, self._vectors = ridge, vectors
        rows, dim = vectors.shape
        lengths = np.sqrt(np.vecdot(vectors, vectors))
        self._known = known = lengths > 0
        if not known.any():
            raise InputError("There is nothing to fit: all the vectors are zero.")
        held = known & (np.cumsum(known) % _HELD_OUT == 0)
        self._length = np.median(lengths[known])
        self._lengths = np.where(known, lengths, self._length)[:, None]
        with serial_blas():
            self._mean = (inner(known[:, None] / self._lengths, vectors)[0] / known.sum()).astype(np.float32)
            # The check rides along as more columns, in which the held-out rows are not given.
            checked = np.linalg.qr(np.random.default_rng(0).standard_normal((dim, _CHECKED_DIMS)))[0]
            targets = np.empty((rows, dim + checked.shape[1]), np.float32)
            spreads = np.concatenate(by_blocks(lambda at: self._center(at, targets[at, :dim]), rows))
            targets[:, dim:] = turned(targets[:, :dim], checked)
            given = np.repeat(known[:, None], targets.shape[1], 1)
            given[held, dim:] = False
            duals, fitted = np.empty_like(targets), np.empty_like(targets)
            step = math.ceil(targets.shape[1] / math.ceil(targets.size / _CELLS_AT_ONCE))
            for start in range(0, targets.shape[1], step):
                part = np.s_[:, start : start + step]
                duals[part], fitted[part] = ridge.solve(targets[part], given[part], tolerance)
        self._targets, self._duals, self._fitted = targets[:, :dim], duals[:, :dim], fitted[:, :dim]
        self._spread = np.median(spreads[known])
        self._spreads = np.where(known, spreads, self._spread)[:, None]
        cosines = np.vecdot(unit(fitted[held, dim:]), unit(targets[held, dim:]))
        self.held_out_cosine = float(cosines.mean()) if held.any() else None
        self.sure_cosine = (self.held_out_cosine or 0) - 2.5 / math.sqrt(max(fitted[held, dim:].size, 1))

    def _center(self, rows: slice, out: np.ndarray) -> np.ndarray:
        apart = (self._vectors[rows] / self._lengths[rows] - self._mean) * self._known[rows, None]
        out[:] = unit(apart)
        return np.sqrt(np.vecdot(apart, apart))

    def vectors(self, own_share: float) -> np.ndarray:
        """Each row's fitted vector with `own_share` of its true one. At 1, known rows stay exactly."""
        result = np.empty(self._vectors.shape, np.float32)

        def blend(rows: slice) -> None:
            shares = np.float32(own_share) * self._known[rows, None]
            apart = unit(self._fitted[rows] + shares * (self._targets[rows] - self._fitted[rows]))
            mixed = self._lengths[rows] * (self._mean + self._spreads[rows] * apart)
            result[rows] = np.where(shares == 1, self._vectors[rows], mixed)

        by_blocks(blend, len(result))
        return result

    def feature_vectors(self, sizes: np.ndarray) -> np.ndarray:
        """[features, dim], such that the mean over a new row's features is its vector.

        Args:
            sizes: How many features each row has.
        """
        means = np.sqrt(np.vecdot(self._fitted, self._fitted) / np.maximum(sizes, 1))
        scale = self._length * self._spread / (np.median(means[self._known]) or 1)
        table = self._ridge.weights(self._duals * np.float32(scale))
        offset = self._length * self._mean
        by_blocks(lambda rows: np.add(table[rows], offset, out=table[rows]), len(table))
        return table
