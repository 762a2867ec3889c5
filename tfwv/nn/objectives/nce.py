"""Noise-contrastive estimation."""

from typing import Any

import keras
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.losses import logistic_loss
from tfwv.nn.objectives.sampled_objective import SampledObjective


@keras.saving.register_keras_serializable(package="tfwv")
class NCE(SampledObjective):
    """Learns a softmax by telling targets from noise words, as `tf.nn.nce_loss` does.

    Args:
        negatives: The ratio of noise words to targets; by default `num_sampled`. Each of the drawn words
            counts `negatives / num_sampled` times. See `SampledObjective` and `Objective` for the rest.

    >>> NCE(100, num_sampled=16)(tf.ones((3, 8)), tf.constant([4, 0, 99])).shape
    TensorShape([3])
    """

    defaults_of = "nce"

    def __init__(
        self, vocabulary_size: int, num_sampled: int = 64, *, negatives: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, num_sampled, **kwargs)
        self.negatives = check_whole("negatives", num_sampled if negatives is None else negatives)

    def log_odds(self, hidden: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """The log-odds that each of `ids` is a target rather than noise."""
        return self.corrected_logits(hidden, ids, self.negatives)

    def noise_loss(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, noise: tf.Tensor
    ) -> tf.Tensor:
        noise_weights = tf.reduce_sum(weights, 1, keepdims=True) * (self.negatives / self.num_sampled)
        if targets.shape[-1] != 1:
            target_losses = logistic_loss(self.log_odds(hidden, targets), weights, 0.0)
            noise_losses = logistic_loss(self.log_odds(hidden, noise), 0.0, noise_weights)
            return tf.reduce_sum(target_losses, 1) + tf.reduce_sum(noise_losses, 1)
        # Shared targets go through the same gather and matrix product as the noise words.
        ids = tf.concat([targets, noise], 1)
        is_noise = tf.range(tf.shape(ids)[1])[:, None] >= tf.shape(targets)[1]
        ones = tf.pad(weights, [[0, 0], [0, self.num_sampled], [0, 0]])
        zeros = tf.cast(is_noise, weights.dtype) * noise_weights
        return tf.reduce_sum(logistic_loss(self.log_odds(hidden, ids), ones, zeros), 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"negatives": self.negatives}
