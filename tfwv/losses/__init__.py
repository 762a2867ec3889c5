"""The objectives' mathematics: pure functions that return unreduced losses, and Keras losses over them."""

from tfwv.losses.glove import GloVeLoss, glove_loss
from tfwv.losses.logistic import logistic_loss
from tfwv.losses.nce import NCELoss
from tfwv.losses.negative_sampling import NegativeSamplingLoss
from tfwv.losses.sampled_softmax import SampledSoftmaxLoss, sampled_softmax_loss
from tfwv.losses.softmax import SoftmaxLoss, log_normalizer, softmax_loss
from tfwv.private import require_tensorflow_backend

__all__ = [
    "GloVeLoss",
    "NCELoss",
    "NegativeSamplingLoss",
    "SampledSoftmaxLoss",
    "SoftmaxLoss",
    "glove_loss",
    "log_normalizer",
    "logistic_loss",
    "sampled_softmax_loss",
    "softmax_loss",
]

require_tensorflow_backend()
