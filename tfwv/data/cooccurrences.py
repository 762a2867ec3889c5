"""Batches of co-occurrence cells: what GloVe trains on."""

import functools
import math
from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.corpus import CooccurrenceMatrix, Corpus
from tfwv.corpus.counted import counted, counted_with
from tfwv.data.feed import Feed, Source, new_feed, without_autograph
from tfwv.data.pools import PIECE, Tensors, pooled, pools_of, random_key, rows_for, sample_bound
from tfwv.errors import InputError
from tfwv.settings import Settings, resolve
from tfwv.threads import threaded_map

USUAL_CELLS = 8192
_COUNTING = ("window", "context", "weighting", "unordered")


def cooccurrences(
    source: Corpus | CooccurrenceMatrix,
    window: int | None = None,
    *,
    symmetric: bool | None = None,
    weighting: str | None = None,
    x_max: float | None = None,
    alpha: float | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    **counting: Any,
) -> tf.data.Dataset:
    """One epoch of cells, sampled and shuffled afresh each time that it is iterated.

    Most cells weigh next to nothing in GloVe's loss. So a cell is kept with a chance equal to its weight,
    min(1, (count / x_max) ** alpha), and `GloVe` divides by that chance, which leaves the loss unbiased.
    `fit` replaces each None with the model's own setting. Elsewhere they mean GloVe's defaults.

    Args:
        source: A corpus to count, or a matrix that was counted before.
        window, symmetric, weighting, **counting: For `CooccurrenceMatrix.count`.
        x_max, alpha: Those of the chance. An `alpha` of 0 keeps every cell.
        batch_size: Cells a step. By default 8,192, or less for a matrix that would then have few steps.

    Returns:
        Batches of `rows` and `columns` (int32), `counts` and `chances` (float32), each [batch_size].
        Empty places are 0.

    >>> corpus = Corpus.from_texts(["a b"], min_count=1, markers=False)
    >>> sorted(next(iter(cooccurrences(corpus, alpha=0, batch_size=2)))["rows"].numpy().tolist())
    [4, 5]
    """
    if not isinstance(source, Corpus | CooccurrenceMatrix):
        raise InputError(f"Expected a Corpus or a CooccurrenceMatrix. Received: {source!r:.80}")
    context = None if symmetric is None else "both" if symmetric else "left"
    given = Settings(
        window=window,
        context=context,
        weighting=weighting,
        x_max=x_max,
        alpha=alpha,
        batch_size=batch_size,
        seed=seed,
    )
    if isinstance(source, CooccurrenceMatrix):
        given = counted_with(source, given.changed(model="glove"))

    @functools.lru_cache(1)
    def cells(recipe: Settings) -> _Cells:
        return _Cells(matrix(recipe.only(*_COUNTING)), recipe.x_max or 1, recipe.alpha or 0)

    @functools.lru_cache(1)
    def matrix(recipe: Settings) -> CooccurrenceMatrix:
        return counted(source, recipe, **counting)

    @without_autograph
    def make(recipe: Settings) -> Feed:
        recipe = defaults.changed(**recipe.given() | given.given())
        found, seed = cells(recipe.only(*_COUNTING, "x_max", "alpha")), recipe.seed or 0
        most = USUAL_CELLS * (recipe.batch_scale or 1)
        rows = recipe.batch_size or rows_for(sum(found.capacities), least=64, most=most)
        steps = [math.ceil(capacity / rows) for capacity in found.capacities]

        def batches(epochs: tf.data.Dataset) -> tf.data.Dataset:
            return pooled(epochs, lambda epoch, pool: found.sample(seed, epoch, pool), steps, rows, seed)

        shaping = counted_with(found.matrix, recipe.only("model", "batch_size"))
        whole = Source(found.matrix, counting.get("work_dir"))
        return new_feed(batches, sum(steps), make, found.matrix.vocabulary, shaping, source=whole)

    defaults = resolve(Settings(model="glove"))
    return make(defaults)


class _Cells:
    """The pools of a matrix."""

    def __init__(self, matrix: CooccurrenceMatrix, x_max: float, alpha: float) -> None:
        self.matrix, self.x_max, self.alpha = matrix, x_max, alpha
        self.pools = pools_of(matrix.size)
        self.capacities = list(threaded_map(self._capacity, range(len(self.pools))))

    def sample(self, seed: int, epoch: tf.Tensor, pool: tf.Tensor) -> Tensors:
        read = tf.numpy_function(self._read, [pool], [tf.int32, tf.int32, tf.float32], stateful=False)
        rows, columns, counts = (tf.ensure_shape(values, [None]) for values in read)
        chances = tf.exp(self.alpha * tf.minimum(tf.math.log(counts / self.x_max), 0))
        # A cell's turns come evenly from a random phase, so its share of them is exact, not just on average.
        turns = tf.random.stateless_uniform(tf.shape(counts), random_key(seed, 2, 0, pool))
        turns += chances * tf.cast(epoch, tf.float32)
        kept = tf.where(turns - tf.floor(turns) < chances)[:, 0]
        cells = {"rows": rows, "columns": columns, "counts": counts, "chances": chances}
        cells = {name: tf.gather(values, kept) for name, values in cells.items()}
        if not self.matrix.symmetric:
            return cells
        mirrored = cells | {"rows": cells["columns"], "columns": cells["rows"]}  # one triangle is stored
        off_diagonal = tf.where(cells["rows"] != cells["columns"])[:, 0]
        return {name: tf.concat([cells[name], tf.gather(mirrored[name], off_diagonal)], 0) for name in cells}

    def _capacity(self, pool: int) -> int:
        chances = np.minimum(self._read(pool)[-1] / self.x_max, 1) ** self.alpha
        return sample_bound(chances) * (2 if self.matrix.symmetric else 1)

    def _read(self, pool: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, columns, counts = zip(*(self.matrix.read(s, s + PIECE) for s in self.pools[pool]), strict=True)
        return np.concatenate(rows), np.concatenate(columns), np.concatenate(counts, dtype=np.float32)
