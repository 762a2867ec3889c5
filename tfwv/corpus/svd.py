"""Word vectors in closed form: a truncated SVD of the co-occurrence counts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfwv.checks import check_number, check_whole
from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.tiled_matrix import Floats, Margins, TiledMatrix
from tfwv.io.paths import StrPath
from tfwv.vectors.table import MAX_DIM
from tfwv.vectors.tall import inner, principal_axes, serial_blas, turned


class Factors(NamedTuple):
    """Each is [ids, dim]. Their products approximate the transformed counts."""

    vectors: Floats
    output_vectors: Floats


def factorize(
    matrix: CooccurrenceMatrix,
    dim: int = 100,
    *,
    count_exponent: float = 0.5,
    context_exponent: float = 0.5,
    singular_exponent: float = 0.5,
    centered: bool = True,
    passes: int = 6,
    seed: int = 0,
    memory: int = 1 << 29,
    work_dir: StrPath | None = None,
    progress: Callable[[float], object] | None = None,
) -> Factors:
    """The top singular vectors of sqrt(X_ij / sqrt(X_i X_j)) (Stratos, Collins and Hsu 2015)."""
    check_whole("dim", dim, most=MAX_DIM)
    check_whole("passes", passes, most=1000)
    check_whole("seed", seed, least=0)
    check_number("count_exponent", count_exponent, above=0)
    check_number("context_exponent", context_exponent, least=0)
    check_number("singular_exponent", singular_exponent, least=0)
    margins = Margins.of(matrix)
    row_scale, column_scale = (
        (np.where(sums > 0, sums, 1) ** -(count_exponent * context_exponent)).astype(np.float32)
        for sums in (margins.row_sums, margins.column_sums)
    )

    def transform(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Floats:
        return values.astype(np.float32) ** count_exponent * row_scale.take(rows) * column_scale.take(columns)

    tiles = TiledMatrix(matrix, margins, transform, memory, work_dir)
    size, width = len(matrix.vocabulary), dim + max(dim // 4, 28)
    with serial_blas():
        if size <= 2 * width:
            basis = np.eye(size, dtype=np.float32)
        else:
            basis = np.random.default_rng(seed).standard_normal((size, width), np.float32)
            for done in range(passes):
                basis = tiles.times(basis, transposed=(passes - done) % 2 == 1)
                values, axes = principal_axes(basis)
                basis = turned(basis, axes / values)
                if progress:
                    progress((done + 1) / (passes + 1))
        image = tiles.times(basis)
        values, axes = (part[..., : dim + centered] for part in principal_axes(image))
        left, right = axes * values ** (singular_exponent - 1), axes * values ** (1 - singular_exponent)
        if centered and len(values) > 1:
            mean = inner(np.sqrt(margins.row_sums[:, None], dtype=np.float32), image) @ left
            others = np.linalg.svd(mean)[2][1:].T
            left, right = left @ others, right @ others
        padding = ((0, 0), (0, dim - left.shape[1]))
        vectors, outputs = turned(image, np.pad(left, padding)), turned(basis, np.pad(right, padding))
    signs = np.where(vectors.max(0) >= -vectors.min(0), 1, -1).astype(np.float32)
    vectors *= signs
    outputs *= signs
    if progress:
        progress(1.0)
    return Factors(vectors, outputs)
