"""The distribution that noise words are drawn from, and exact draws from it in constant time."""

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfwv.checks import check_number
from tfwv.errors import InputError

RANDOM_LIMIT = 2**31 - 1  # random integers lie in [0, RANDOM_LIMIT)


def noise_distribution(counts: ArrayLike, exponent: float = 0.75) -> np.ndarray:
    """Probabilities proportional to `counts ** exponent`. A count of 0 is never drawn."""
    counts = np.asarray(counts, np.float64)
    if counts.ndim != 1 or not np.isfinite(counts).all() or counts.min() < 0 or not counts.any():
        raise InputError("counts must be one finite number for each id, none negative and not all 0.")
    seen = counts > 0
    logs = check_number("noise_exponent", exponent) * np.log(counts[seen])
    weights = np.zeros_like(counts)
    weights[seen] = np.exp(logs - logs.max())
    return weights / weights.sum()


def log_chances(distribution: np.ndarray) -> np.ndarray:
    """The logarithm of `distribution`, kept finite for an id that is never drawn but may be a target."""
    return np.log(np.maximum(distribution, distribution[distribution > 0].min())).astype(np.float32)


def alias_table(distribution: np.ndarray) -> np.ndarray:
    """Walker's table, int32 [ids, 2]: the threshold below which a column keeps its id, and its other id."""
    mass = (distribution * len(distribution)).tolist()
    alias = [int(distribution.argmax())] * len(mass)
    light = [i for i, share in enumerate(mass) if share < 1]
    heavy = [i for i, share in enumerate(mass) if share >= 1]
    while light and heavy:
        filled, giver = light.pop(), heavy[-1]
        alias[filled] = giver
        mass[giver] -= 1 - mass[filled]
        if mass[giver] < 1:
            light.append(heavy.pop())
    return np.stack([np.minimum(mass, 1) * RANDOM_LIMIT, alias], axis=1).astype(np.int32)


def draw_noise(table: tf.Tensor, random: tf.Tensor) -> tf.Tensor:
    """Turns random integers [..., 2] into ids [...] that follow the alias table's distribution."""
    columns = random[..., 0] % table.shape[0]
    entries = tf.cast(tf.gather(table, columns), tf.int32)
    return tf.where(random[..., 1] < entries[..., 0], columns, entries[..., 1])
