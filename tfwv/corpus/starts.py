"""Where training by gradients starts: the directions of the SVD's vectors."""

from typing import Any, NamedTuple

import numpy as np

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus
from tfwv.corpus.counted import counted
from tfwv.corpus.svd import Factors, factorize
from tfwv.corpus.tiled_matrix import Floats
from tfwv.io.paths import StrPath
from tfwv.settings import Settings, resolve
from tfwv.vectors.search import unit
from tfwv.vectors.tall import serial_blas

_PLACES, _RUN = 2000, 50  # the fit reads this many runs of this many cells


class GloVeStart(NamedTuple):
    """Two tables, [ids, dim], and their biases, [ids]."""

    vectors: Floats
    output_vectors: Floats
    row_bias: Floats
    column_bias: Floats


def window_start(corpus: Corpus, settings: Settings, work_dir: StrPath | None = None) -> Factors:
    """Input and output vectors of length 1.

    Args:
        settings: A model's `dim`, `seed`, `window` and `unordered`.
    """
    recipe = resolve(settings.only("dim", "seed", "window", "unordered").changed(model="svd"), warns=False)
    return _directions(counted(corpus, recipe, work_dir=work_dir), recipe, work_dir)


def glove_start(
    matrix: CooccurrenceMatrix, settings: Settings, work_dir: StrPath | None = None
) -> GloVeStart:
    """Fits log X_ij = a cos(i, j) + b log(count_i count_j) + c, under GloVe's weights, to a sample of cells.

    Args:
        settings: GloVe's `dim`, `seed`, `x_max` and `alpha`.
    """
    recipe: Any = resolve(settings.only("dim", "seed", "x_max", "alpha").changed(model="glove"))
    vectors, outputs = _directions(matrix, recipe, work_dir)
    rows, columns, counts = _sample(matrix)
    logs = np.log(np.maximum(matrix.vocabulary.counts, 1))
    terms = np.stack(
        [np.vecdot(vectors[rows], outputs[columns]), logs[rows] + logs[columns], np.ones(len(rows))]
    )
    roots = np.minimum(counts / recipe.x_max, 1) ** (recipe.alpha / 2)
    with serial_blas():
        slope, by_count, level = np.linalg.lstsq((terms * roots).T, np.log(counts) * roots)[0]
    length = np.float32(np.sqrt(np.clip(slope, 0.1, 10)))
    bias = (by_count * logs + level / 2).astype(np.float32)
    return GloVeStart(vectors * length, outputs * length, bias, bias.copy())


def _directions(matrix: CooccurrenceMatrix, recipe: Settings, work_dir: StrPath | None) -> Factors:
    factors = factorize(matrix, recipe.dim, singular_exponent=0.5, seed=recipe.seed, work_dir=work_dir)
    return Factors(*map(unit, factors))


def _sample(matrix: CooccurrenceMatrix) -> tuple[np.ndarray, ...]:
    starts = range(0, matrix.size, max(matrix.size // _PLACES, _RUN))
    return tuple(
        map(np.concatenate, zip(*(matrix.read(start, start + _RUN) for start in starts), strict=True))
    )
