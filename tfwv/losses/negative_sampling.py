"""Negative sampling (Mikolov et al. 2013)."""

import keras
import tensorflow as tf

from tfwv.losses.logistic import logistic_loss


@keras.saving.register_keras_serializable(package="tfwv")
class NegativeSamplingLoss(keras.losses.Loss):
    """The logistic loss of telling context words (label 1) from noise words (label 0).

    `y_pred` holds logits, [batch] or [batch, words], and `y_true` as many labels. An example's loss is the
    sum over its words.

    >>> round(float(NegativeSamplingLoss()(tf.constant([[1, 0]]), tf.zeros((1, 2)))), 3)  # 2 log 2
    1.386
    """

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        labels = tf.reshape(y_true, tf.shape(y_pred))
        losses = logistic_loss(y_pred, labels, 1 - labels)
        return tf.reduce_sum(losses, -1) if y_pred.shape.rank > 1 else losses
