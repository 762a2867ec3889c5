"""Batches of co-occurrence cells: what GloVe trains on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.checks import check_number, check_whole
from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus
from tfwv.data.feed import PIECE, Arrays, Feed, rows_for, sample_bound
from tfwv.text import Vocabulary


def cooccurrences(
    source: Corpus | CooccurrenceMatrix,
    window: int = 15,
    *,
    x_max: float = 10.0,
    alpha: float = 0.75,
    batch_size: int | None = None,
    seed: int = 0,
    **counting: Any,
) -> tf.data.Dataset:
    """One epoch of cells, sampled and shuffled afresh each time.

    Most cells weigh next to nothing in GloVe's loss. So a cell is kept with a chance equal to its weight,
    min(1, (count / x_max) ** alpha), and `GloVe` divides by that chance, which leaves the loss unbiased.

    Args:
        source: A corpus to count, or a matrix that was counted before.
        window, **counting: For `CooccurrenceMatrix.count`.
        x_max, alpha: Best equal to the model's. An `alpha` of 0 keeps every cell.
        batch_size: Cells a step. By default 8,192, or less for a matrix that would then have few steps.

    Returns:
        Batches of `rows` and `columns` (int32), `counts` and `chances` (float32), each [batch_size].
        Empty places are 0.
    """
    if isinstance(source, Corpus):
        source = CooccurrenceMatrix.count(source, window, **counting)
    return CellFeed(source, x_max, alpha, batch_size, seed).dataset()


@dataclass
class CellFeed(Feed):
    USUAL_ROWS = 8192

    matrix: CooccurrenceMatrix
    x_max: float
    alpha: float
    batch_size: int | None
    seed: int

    def __post_init__(self) -> None:
        check_number("x_max", self.x_max, above=0)
        check_number("alpha", self.alpha, least=0)
        if self.batch_size is not None:
            check_whole("batch_size", self.batch_size, most=2**20)
        check_whole("seed", self.seed, least=0)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.matrix.vocabulary

    @property
    def records(self) -> int:
        return self.matrix.size

    @cached_property
    def rows(self) -> int:
        return self.batch_size or rows_for(sum(self._capacities), least=64, most=self.USUAL_ROWS)

    @property
    def element_spec(self) -> dict[str, tf.TensorSpec]:
        ids, values = tf.TensorSpec([self.rows], tf.int32), tf.TensorSpec([self.rows], tf.float32)
        return {"rows": ids, "columns": ids, "counts": values, "chances": values}

    @cached_property
    def _capacities(self) -> list[int]:
        copies = 2 if self.matrix.symmetric else 1
        return [copies * sample_bound(self._read(pieces)[-1]) for pieces in self.pools]

    def capacity(self, pool: int) -> int:
        return self._capacities[pool]

    def sample(self, pool: int, draw: int) -> Arrays:
        cells = self._read(self.pools[pool])
        # A cell's turns come evenly from a random phase, so its share of them is exact, not just on average.
        phases = np.random.default_rng([self.seed, pool, 2]).integers(
            2**32, size=len(cells[-1]), dtype=np.uint32
        )
        strides = (cells[-1] * np.float32(2**32 - 2**8)).astype(np.uint32)
        kept = np.flatnonzero((phases + strides * np.uint32(draw) < strides) | (cells[-1] == 1))
        rows, columns, counts, chances = (array.take(kept) for array in cells)
        sample = {"rows": rows, "columns": columns, "counts": counts, "chances": chances}
        if not self.matrix.symmetric:
            return sample
        mirrored = sample | {"rows": columns, "columns": rows}  # only one triangle is stored
        off_diagonal = rows != columns
        return {name: np.concatenate([sample[name], mirrored[name][off_diagonal]]) for name in sample}

    def _read(self, pieces: range) -> tuple[np.ndarray, ...]:
        parts = [self.matrix.read(start, min(start + PIECE, self.records)) for start in pieces]
        rows, columns, counts = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        counts = counts.astype(np.float32, copy=False)
        return rows, columns, counts, np.minimum(counts / self.x_max, 1) ** self.alpha
