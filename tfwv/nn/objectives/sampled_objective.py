"""What the objectives that draw noise words share."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.noise import alias_table, draw_noise, log_chances, noise_distribution
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.ops.random_stream import RandomStream
from tfwv.nn.ops.tensors import array_weight, shape_of


class SampledObjective(Objective):
    """An objective that compares each target with noise words, drawn with replacement.

    Args:
        num_sampled: Noise words drawn for each block of examples, which share them. A plain batch is cut
            into blocks of 32, or of half this number if that is more. Shared more widely, they teach little.
        noise_exponent: They are drawn in proportion to `counts ** noise_exponent`: 0 is uniform.
        seed: Fixes the draws. See `Objective` for the rest.

    >>> class Margin(SampledObjective):
    ...     def noise_loss(self, hidden, targets, weights, noise):
    ...         best = tf.reduce_max(self.logits(hidden, noise), 1, keepdims=True)
    ...         return tf.reduce_sum(weights * tf.nn.relu(1 + best - self.logits(hidden, targets)), 1)
    >>> Margin(100, use_bias=False)(tf.ones((2, 8)), tf.constant([4, 99])).numpy().tolist()
    [1.0, 1.0]
    """

    def __init__(
        self,
        vocabulary_size: int,
        num_sampled: int = 64,
        *,
        noise_exponent: float = 0.75,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, **kwargs)
        self.num_sampled = check_whole("num_sampled", num_sampled, most=2**20)
        self.block_size = max(32, self.num_sampled // 2)
        self.noise_exponent = noise_exponent
        self.noise = noise_distribution(self.counts, noise_exponent)
        self.random = RandomStream(seed, purpose=1)

    def build(self, hidden_shape: tuple) -> None:
        super().build(hidden_shape)
        self.aliases = array_weight(self, "aliases", alias_table(self.noise))
        self.log_chances = array_weight(self, "log_chances", log_chances(self.noise))

    def assign_noise(self, counts: np.ndarray) -> None:
        """Draws noise words by other counts from now on."""
        noise = noise_distribution(counts, self.noise_exponent)
        self.aliases.assign(alias_table(noise))
        self.log_chances.assign(log_chances(noise))

    def block_loss(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, training: bool = True
    ) -> tf.Tensor:
        random = self.random.integers([shape_of(hidden)[0], self.num_sampled, 1, 2], advance=training)
        return self.noise_loss(hidden, targets, weights, draw_noise(self.aliases.value, random))

    def noise_loss(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, noise: tf.Tensor
    ) -> tf.Tensor:
        """`block_loss` with these noise words, [blocks, num_sampled, 1]."""
        raise NotImplementedError

    def corrected_logits(self, hidden: tf.Tensor, ids: tf.Tensor, draws: float) -> tf.Tensor:
        """`logits` less the log of each word's expected count among `draws` noise words."""
        return self.logits(hidden, ids) - (tf.gather(self.log_chances.value, ids) + float(np.log(draws)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_sampled": self.num_sampled,
            "noise_exponent": self.noise_exponent,
            "seed": self.random.seed,
        }
