"""word2vec's negative sampling."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.losses import logistic_loss
from tfwv.losses.softmax import chunked
from tfwv.nn.objectives.nce import NCE
from tfwv.nn.ops.tensors import shape_of


@keras.saving.register_keras_serializable(package="tfwv")
class NegativeSampling(NCE):
    """NCE without the log-Q correction: -log σ(θ_t · h) - Σ log σ(-θ_n · h) over `negatives` noise words.

    Its logits estimate log p(t | h) - log q(t), where q is the noise distribution, so `log_probabilities`
    adds log q back. The exact loss is the expectation over all noise words.

    Args:
        negatives: Noise words for each target. See `SampledObjective` and `Objective` for the rest.

    >>> NegativeSampling(100, negatives=5)(tf.ones((3, 8)), tf.constant([4, 0, 99])).shape
    TensorShape([3])
    """

    defaults_of = "negative"
    probabilistic = False

    def __init__(
        self,
        vocabulary_size: int,
        num_sampled: int = 32,
        *,
        negatives: int = 5,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, num_sampled, negatives=negatives, use_bias=use_bias, **kwargs)

    def log_odds(self, hidden: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return self.logits(hidden, ids)

    def initial_bias(self) -> np.ndarray:
        return np.full(self.vocabulary_size, -np.log(self.negatives))

    def exact_loss(self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        blocks, centers, dim = shape_of(hidden)
        draws = tf.constant(self.negatives * self.noise, self.variable_dtype)
        noise_losses = tf.map_fn(
            lambda part: tf.reduce_sum(logistic_loss(self.all_logits(part), 0.0, draws), 1),
            chunked(tf.reshape(hidden, [-1, dim]), self.vocabulary_size),
            fn_output_signature=draws.dtype,
            parallel_iterations=1,
        )
        noise_losses = tf.reshape(tf.reshape(noise_losses, [-1])[: blocks * centers], [blocks, 1, centers])
        target_losses = logistic_loss(self.logits(hidden, targets), 1.0, 0.0)
        return tf.reduce_sum(weights * (target_losses + noise_losses), 1)

    def log_probabilities(self, hidden: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(self.all_logits(hidden) + self.log_chances.value)
