"""GloVe's weighted least squares (Pennington, Socher and Manning 2014)."""

from typing import Any

import keras
import tensorflow as tf

from tfwv.checks import check_number


def glove_loss(counts: tf.Tensor, scores: tf.Tensor, x_max: float = 10.0, alpha: float = 0.75) -> tf.Tensor:
    """min(1, (X / x_max) ** alpha) * (score - log X) ** 2 for each cell, and 0 where X is 0.

    >>> glove_loss(tf.constant([1.0, 0.0]), tf.constant([2.0, 2.0]), x_max=1).numpy().tolist()
    [4.0, 0.0]
    """
    seen = counts > 0
    counts = tf.where(seen, counts, 1)  # masking only the result would let log 0 into the gradient
    weights = tf.minimum(counts / x_max, 1) ** alpha
    return tf.where(seen, weights * tf.square(scores - tf.math.log(counts)), 0)


@keras.saving.register_keras_serializable(package="tfwv")
class GloVeLoss(keras.losses.Loss):
    """`glove_loss` of co-occurrence counts `y_true` and scores `y_pred`, θ_i·e_j + b_i + b'_j.

    Args:
        x_max, alpha: A cell weighs min(1, (count / x_max) ** alpha).

    >>> float(GloVeLoss(x_max=1)(tf.constant([1.0]), tf.constant([2.0])))
    4.0
    """

    def __init__(self, x_max: float = 10.0, alpha: float = 0.75, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.x_max = check_number("x_max", x_max, above=0)
        self.alpha = check_number("alpha", alpha, least=0)

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return glove_loss(tf.reshape(y_true, tf.shape(y_pred)), y_pred, self.x_max, self.alpha)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"x_max": self.x_max, "alpha": self.alpha}
