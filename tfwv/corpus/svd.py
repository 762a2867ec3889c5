"""Word vectors in closed form: a truncated SVD of the co-occurrence counts."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.tiled_matrix import Floats, Margins, TiledMatrix
from tfwv.io.paths import StrPath
from tfwv.settings import Settings, resolve
from tfwv.vectors.tall import inner, principal_axes, serial_blas, turned, upright

#: The first products may use only this share of the bands. The frequent words there settle the directions,
#: at a small part of the cost.
_WARM_UP = (0.4, 0.4, 0.4, 0.6, 0.8)
_CELLS = 8_000_000  # by default, the full passes read about this many


class Factors(NamedTuple):
    """Each is [ids, dim]. A center's vector times a context's output vector approximates their cell."""

    vectors: Floats
    output_vectors: Floats


def factorize(
    matrix: CooccurrenceMatrix,
    dim: int | None = None,
    *,
    memory: int = 1 << 29,
    work_dir: StrPath | None = None,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> Factors:
    """The top singular vectors of (X_ij / (X_i X_j) ** context_exponent) ** count_exponent.

    With both exponents at 0.5 this is the matrix of Stratos, Collins and Hsu (2015). The result has the same
    bytes on any number of threads. An id with no cells gets zeros, as do dimensions beyond the matrix's rank.

    Args:
        dim, **settings: As for `--model svd`: `seed`, the two exponents, and these.
            `singular_exponent` is the power of the singular values in the vectors; the output vectors have
            the rest. `centered` leaves out the direction of the mean vector. `diagonal` replaces a word's
            transformed cell with itself: the larger, the more words that occur together count as alike.
            `passes` is the number of whole products before the last, by default from 6 for a small matrix
            down to 1 for one of over 4 million cells.
        memory: The bytes of the matrix to hold. The rest is read from `work_dir` in each pass.
        progress: Called with the share of the work that is done.

    >>> from tfwv import Corpus
    >>> corpus = Corpus.from_texts(["red wine", "white wine", "fast car"], min_count=1)
    >>> factorize(CooccurrenceMatrix.count(corpus), dim=3).vectors.shape
    (9, 3)
    """
    recipe: Any = resolve(Settings(model="svd", dim=dim, **settings))
    dim, diagonal, centered = int(recipe.dim), recipe.diagonal, recipe.centered
    power, singular_exponent = recipe.count_exponent, recipe.singular_exponent
    passes = recipe.passes or min(max(_CELLS // matrix.size, 1), len(_WARM_UP) + 1)
    shares = [*_WARM_UP[: max(len(_WARM_UP) + 1 - passes, 0)], *[1] * passes]
    report = progress or (lambda share: None)

    margins = Margins.of(matrix, with_diagonal=diagonal is None)
    row_scale, column_scale = (
        (np.where(sums > 0, sums, np.inf) ** -(power * recipe.context_exponent)).astype(np.float32)
        for sums in (margins.row_sums, margins.column_sums)
    )

    def transform(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Floats:
        cells = values.astype(np.float32) ** power * row_scale.take(rows) * column_scale.take(columns)
        return cells if diagonal is None else cells * (rows != columns)

    added = None if not diagonal else np.float32(diagonal) * (margins.row_cells + margins.column_cells > 0)
    with serial_blas():
        tiles = TiledMatrix(matrix, margins, transform, added, memory, work_dir)
        basis = _basis(tiles, dim + max(dim // 8, 12), shares, recipe.seed, report)
        image = tiles.times(basis, len(basis))
        del tiles
        values, axes = (part[..., : dim + centered] for part in principal_axes(image))
        left, right = axes * values ** (singular_exponent - 1), axes * values ** (1 - singular_exponent)
        if centered and len(values) > 1:
            # This is nearly the first direction, but is fair to groups of words that never meet.
            mean = inner(np.sqrt(margins.row_sums[:, None]).astype(np.float32), image) @ left
            others = _at_right_angles(mean[0])
            left, right = left @ others, right @ others
        padding = ((0, 0), (0, dim - left.shape[1]))
        vectors = turned(image, np.pad(left, padding))
        del image
        signs = upright(vectors)
        vectors *= signs
        outputs = turned(basis, np.pad(right, padding) * signs)
    report(1.0)
    return Factors(vectors, outputs)


def _basis(
    tiles: TiledMatrix, width: int, shares: list[float], seed: int, report: Callable[[float], object]
) -> Floats:
    """Orthonormal columns that nearly span the top right singular vectors, by subspace iteration."""
    stops = np.array([band.stop for band in tiles.bands])
    if stops[-1] <= 2 * width:
        return np.eye(stops[-1], dtype=np.float32)
    rng, least = np.random.default_rng(seed), stops[stops.searchsorted(2 * width)]
    sizes = [max(stops[math.ceil(share * len(stops)) - 1], least) for share in shares]
    costs = np.cumsum(np.square([*shares, 1]))
    basis = rng.standard_normal((sizes[0], width), np.float32)
    for step, size in enumerate(sizes):
        known = len(basis)
        basis = tiles.times(basis, size, transposed=(len(sizes) - step) % 2 == 1)
        if size > known:  # a little noise, lest rare words that keep to themselves stay at zero
            noise = rng.random((size - known, basis.shape[1]), np.float32) - np.float32(0.5)
            basis[known:] += noise * np.float32(0.1 / math.sqrt(size))
        values, axes = principal_axes(basis)
        basis = turned(basis, axes / values, out=basis if len(values) == basis.shape[1] else None)
        report(costs[step] / costs[-1])
    return basis


def _at_right_angles(direction: np.ndarray) -> np.ndarray:
    """[n, n - 1]: the axes after the first, turned just enough to be at right angles to `direction`."""
    return np.linalg.qr(direction[:, None], "complete")[0][:, 1:]
