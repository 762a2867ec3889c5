"""A large sparse matrix cut into tiles, for products on every core and from disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.io.paths import StrPath
from tfwv.io.scratch import ScratchArray
from tfwv.threads import threaded_map

Floats = NDArray[np.float32]

_CHUNK = 1 << 19  # cells read at once
_BANDS = 24  # enough to keep many cores busy; each more costs a pass over the result
_BAND_CELLS = (1 << 16, 1 << 23)  # the least that is worth a thread, and the most that one holds at once
_BYTES_TO_TILE = 48  # a cell
_DENSE = 0.15  # the share of filled cells from which BLAS beats a sparse product


@dataclass(frozen=True)
class Margins:
    """For each id: the sums of its row and its column, and how many stored cells are in each."""

    row_sums: NDArray[np.float64]
    column_sums: NDArray[np.float64]
    row_cells: NDArray[np.int64]
    column_cells: NDArray[np.int64]

    @classmethod
    def of(cls, matrix: CooccurrenceMatrix, with_diagonal: bool = True) -> "Margins":
        size = len(matrix.vocabulary)
        step = max(_CHUNK, size)

        def tally(start: int) -> NDArray[np.float64]:
            rows, columns, values = matrix.read(start, start + step)
            values[rows == columns] *= with_diagonal / (2 if matrix.symmetric else 1)
            sides = rows.astype(np.intp), columns.astype(np.intp)
            return np.array([np.bincount(ids, weights, size) for weights in (values, None) for ids in sides])

        totals = sum(threaded_map(tally, range(0, matrix.size, step)), np.zeros((4, size)))
        if matrix.symmetric:
            totals[:2] = totals[0] + totals[1]
        return cls(totals[0], totals[1], totals[2].astype(np.int64), totals[3].astype(np.int64))


class TiledMatrix:
    """`matrix` with `transform(rows, columns, values)` in place of each cell's value.

    The ids are cut into bands with about as many cells each. Frequent words come first, so their bands are
    narrow and stay in the processor's cache, and their tiles are full enough to multiply as dense arrays.
    One thread sums each band of a product, in a fixed order, so any number of threads gives the same bytes.

    Args:
        diagonal: [ids], added to the transformed diagonal.
        memory: The bytes of tiles to keep in memory. The rest is read from `work_dir` for each product.
    """

    def __init__(
        self,
        matrix: CooccurrenceMatrix,
        margins: Margins,
        transform: Callable[..., Floats],
        diagonal: Floats | None,
        memory: int,
        work_dir: StrPath | None,
    ) -> None:
        self.symmetric, self._diagonal = matrix.symmetric, diagonal
        self._room, self._work_dir, self._lock = memory, work_dir, Lock()
        self._spilled: ScratchArray | None = None
        cells = np.cumsum(margins.row_cells + margins.column_cells)
        step = int(np.clip(cells[-1] / _BANDS, *_BAND_CELLS))
        cuts = np.unique([0, *cells.searchsorted(np.arange(step, cells[-1] - step // 2, step)), len(cells)])
        self.bands = [slice(start, stop) for start, stop in pairwise(cuts.tolist())]
        starts = np.concatenate([[0], np.cumsum(margins.row_cells)])

        def tiles_of(band: slice) -> list[Callable[[], Any] | None]:
            rows, columns, counts = matrix.read(starts[band.start], starts[band.stop])
            values = transform(rows, columns, counts)
            if matrix.symmetric:
                values[rows == columns] /= 2  # the diagonal is in the triangle and in its mirror image
            offsets = (starts[band.start : band.stop + 1] - starts[band.start]).astype(np.int32)
            strip = scipy.sparse.csr_array((values, columns, offsets), (len(offsets) - 1, len(cells))).tocsc()
            return [self._keep(strip[:, other]) for other in self.bands]

        self._tiles = list(threaded_map(tiles_of, self.bands, max(memory // (_BYTES_TO_TILE * step), 2)))

    def times(self, dense: Floats, rows: int, transposed: bool = False) -> Floats:
        """The first `rows` rows of the matrix, or of its transpose, times `dense`.

        `dense` may have fewer rows than the matrix has columns. Both numbers are ends of `bands`.
        """
        product = np.zeros((rows, dense.shape[1]), np.float32)

        def fill(here: int) -> None:
            total = product[self.bands[here]]
            for there, band in enumerate(self._up_to(len(dense))):
                if there == here and self._diagonal is not None:
                    total += self._diagonal[band, None] * dense[band]
                if (self.symmetric or not transposed) and (tile := self._tiles[here][there]):
                    total += tile() @ dense[band]
                if (self.symmetric or transposed) and (tile := self._tiles[there][here]):
                    total += tile().T @ dense[band]

        list(threaded_map(fill, reversed(range(len(self._up_to(rows))))))
        return product

    def _up_to(self, stop: int) -> list[slice]:
        return [band for band in self.bands if band.stop <= stop]

    def _keep(self, tile: Any) -> Callable[[], Any] | None:
        """A function that gives the tile back, or None for an empty one."""
        if not tile.nnz:
            return None
        shape = tile.shape
        if tile.nnz >= _DENSE * shape[0] * shape[1]:
            return self._store(tile.T.toarray().ravel(), then=lambda values: values.reshape(shape[::-1]).T)
        build = partial(scipy.sparse.csc_array, shape=shape)
        return self._store(tile.data, tile.indices, tile.indptr, then=lambda *arrays: build(arrays))

    def _store(self, *arrays: NDArray[Any], then: Callable[..., Any]) -> Callable[[], Any]:
        with self._lock:
            self._room -= sum(array.nbytes for array in arrays)
            if self._room >= 0:
                tile = then(*arrays)
                return lambda: tile
            file = self._spilled = self._spilled or ScratchArray(np.uint8, self._work_dir)
            places = [(file.append(array.view(np.uint8)), array.dtype) for array in arrays]
        return lambda: then(*(file.read(*span).view(dtype) for span, dtype in places))
