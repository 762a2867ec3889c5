"""Algebra on tall arrays, [words, a few hundred], on every core and with the same bytes on any number.

BLAS's own threads change the order of its sums, so it is held to one and given fixed blocks of rows.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tfwv.threads import threaded_map

_ROWS = 2048


def serial_blas() -> AbstractContextManager:
    """The context in which the functions here are reproducible."""
    return threadpool_limits(1, "blas")


def by_blocks[Result](function: Callable[[slice], Result], rows: int) -> list[Result]:
    return list(threaded_map(function, (slice(start, start + _ROWS) for start in range(0, rows, _ROWS))))


def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left.T @ right`, summed in float64."""
    return np.add.reduce(by_blocks(lambda rows: left[rows].T @ right[rows], len(left)), 0, np.float64)


def turned(tall: np.ndarray, small: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`tall @ small`, in float32. `out` may be `tall` itself."""
    small = small.astype(np.float32)
    result = np.empty((len(tall), small.shape[1]), np.float32) if out is None else out
    by_blocks(lambda rows: np.matmul(tall[rows], small, out=result[rows]), len(tall))
    return result


def principal_axes(tall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, largest first, and right singular vectors, less those lost in rounding."""
    squares, axes = np.linalg.eigh(inner(tall, tall))
    kept = np.flatnonzero(squares > 1e-6 * squares.max(initial=0))[::-1]
    return np.sqrt(squares[kept]), axes[:, kept]


def upright(tall: np.ndarray) -> np.ndarray:
    """The sign that makes each column's largest cell positive. An eigensolver's signs are arbitrary."""
    return np.where(tall.max(0) >= -tall.min(0), 1, -1).astype(np.float32)


class RowBlocks:
    """A sparse array, cut once into the blocks of rows that `by_blocks` uses."""

    def __init__(self, sparse: Any) -> None:
        sparse = sparse.tocsr()
        self.rows = sparse.shape[0]
        self._blocks = [sparse[start : start + _ROWS] for start in range(0, self.rows, _ROWS)]

    def block(self, rows: slice) -> Any:
        return self._blocks[rows.start // _ROWS]

    def times(self, dense: np.ndarray, out: np.ndarray) -> np.ndarray:
        by_blocks(lambda rows: np.copyto(out[rows], self.block(rows) @ dense), self.rows)
        return out

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        return self.times(dense, np.empty((self.rows, dense.shape[1]), np.float32))
