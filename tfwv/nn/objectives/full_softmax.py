"""The softmax over the whole vocabulary."""

import keras

from tfwv.nn.objectives.objective import Objective


@keras.saving.register_keras_serializable(package="tfwv")
class FullSoftmax(Objective):
    """p(t | hidden) ∝ exp(θ_t · hidden + b_t), exact in training too.

    Time grows with the vocabulary, but a batch's logits are never all in memory. See `Objective`.

    >>> FullSoftmax(100)(keras.ops.ones((3, 8))).shape
    TensorShape([3, 100])
    """
