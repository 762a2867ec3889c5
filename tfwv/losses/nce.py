"""Noise-contrastive estimation (Mnih and Teh 2012)."""

import keras
import tensorflow as tf

from tfwv.losses.candidate_loss import CandidateLoss
from tfwv.losses.logistic import logistic_loss


@keras.saving.register_keras_serializable(package="tfwv")
class NCELoss(CandidateLoss):
    """The logistic loss of telling the target from its noise words, on log-Q corrected logits.

    See `CandidateLoss` for the arguments and shapes.

    >>> round(float(NCELoss()(tf.constant([[7, 2, 5]]), tf.zeros((1, 3)))), 3)  # 3 log 2
    2.079
    """

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        labels = tf.one_hot(0, tf.shape(y_pred)[-1], dtype=y_pred.dtype)
        return tf.reduce_sum(logistic_loss(self.corrected(y_true, y_pred), labels, 1 - labels), -1)
