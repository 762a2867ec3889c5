"""What the Keras losses over a target and its noise words share."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfwv.data.noise import log_chances, noise_distribution


class CandidateLoss(keras.losses.Loss):
    """`y_true` holds ids [batch, 1 + k], the target and then k noise words, and `y_pred` their logits.

    Args:
        counts: The count of each id, for the log-Q correction. Without it the logits are used as they are.
        noise_exponent: The noise words were drawn in proportion to `counts ** noise_exponent`.
    """

    def __init__(self, counts: ArrayLike | None = None, noise_exponent: float = 0.75, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.counts = None if counts is None else np.asarray(counts)
        self.noise_exponent = noise_exponent
        self._log_chances = (
            None if counts is None else log_chances(noise_distribution(counts, noise_exponent))
        )

    def corrected(self, ids: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """The logits less the log of each word's expected count among the noise words."""
        if self._log_chances is None:
            return logits
        log_chance = tf.cast(tf.gather(self._log_chances, tf.cast(ids, tf.int32)), logits.dtype)
        return logits - log_chance - tf.math.log(tf.cast(tf.shape(logits)[-1] - 1, logits.dtype))

    def get_config(self) -> dict[str, Any]:
        counts = None if self.counts is None else self.counts.tolist()
        return super().get_config() | {"counts": counts, "noise_exponent": self.noise_exponent}
