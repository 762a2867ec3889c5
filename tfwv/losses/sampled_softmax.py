"""Sampled softmax (Jean et al. 2015)."""

import keras
import tensorflow as tf

from tfwv.losses.candidate_loss import CandidateLoss
from tfwv.losses.logistic import logistic_loss


def sampled_softmax_loss(target_logits: tf.Tensor, noise_logits: tf.Tensor, hits: tf.Tensor) -> tf.Tensor:
    """The cross-entropy of each target among itself and the noise words that differ from it.

    Args:
        target_logits: [blocks, targets, centers], log-Q corrected.
        noise_logits: [blocks, noise words, centers], log-Q corrected.
        hits: Where a noise word is the target. [blocks, targets, noise words, 1] if the centers share
            their targets, or [blocks, targets, noise words, centers] if each has its own.

    Returns:
        [blocks, targets, centers].

    >>> hits = tf.zeros((1, 1, 3, 1), tf.bool)
    >>> round(float(sampled_softmax_loss(tf.zeros((1, 1, 1)), tf.zeros((1, 3, 1)), hits)[0, 0, 0]), 3)
    1.386
    """
    misses = tf.cast(~hits, noise_logits.dtype)
    shift = tf.stop_gradient(tf.reduce_max(noise_logits, 1, keepdims=True))
    mass = tf.exp(noise_logits - shift)
    if hits.shape[-1] == 1:
        total = tf.matmul(misses[..., 0], mass)
    else:
        total = tf.reduce_sum(misses * mass[:, None], 2)
    some = total > 1e-30
    log_total = tf.math.log(tf.where(some, total, 1)) + shift
    return tf.where(some, logistic_loss(target_logits - log_total, 1.0, 0.0), 0)


@keras.saving.register_keras_serializable(package="tfwv")
class SampledSoftmaxLoss(CandidateLoss):
    """The cross-entropy of the target among its noise words, on log-Q corrected logits.

    A noise word that is the target is left out. See `CandidateLoss` for the arguments and shapes.

    >>> round(float(SampledSoftmaxLoss()(tf.constant([[7, 2, 7]]), tf.zeros((1, 3)))), 3)  # log 2
    0.693
    """

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        width = tf.shape(y_pred)[-1]
        ids = tf.reshape(y_true, [-1, width, 1])
        logits = tf.reshape(self.corrected(y_true, y_pred), [-1, width, 1])
        losses = sampled_softmax_loss(logits[:, :1], logits[:, 1:], (ids[:, 1:] == ids[:, :1])[:, None])
        return tf.reshape(losses, tf.shape(y_pred)[:-1])
