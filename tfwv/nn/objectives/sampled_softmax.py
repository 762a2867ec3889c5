"""Sampled softmax."""

import keras
import tensorflow as tf

from tfwv.losses import sampled_softmax_loss
from tfwv.nn.objectives.sampled_objective import SampledObjective


@keras.saving.register_keras_serializable(package="tfwv")
class SampledSoftmax(SampledObjective):
    """A softmax trained against `num_sampled` noise words, as in `tf.nn.sampled_softmax_loss`.

    A noise word that is an example's target is left out for that example. See `SampledObjective` and
    `Objective` for the arguments.

    >>> SampledSoftmax(100, num_sampled=16)(tf.ones((3, 8)), tf.constant([4, 0, 99])).shape
    TensorShape([3])
    """

    defaults_of = "sampled-softmax"

    def noise_loss(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, noise: tf.Tensor
    ) -> tf.Tensor:
        if targets.shape[-1] == 1:
            both = self.corrected_logits(hidden, tf.concat([targets, noise], 1), self.num_sampled)
            logits = tf.split(both, [-1, self.num_sampled], 1)
        else:
            logits = [self.corrected_logits(hidden, ids, self.num_sampled) for ids in (targets, noise)]
        hits = targets[:, :, None] == noise[:, None]
        return tf.reduce_sum(weights * sampled_softmax_loss(logits[0], logits[1], hits), 1)
