"""What changes in `RowAdagrad` from step to step."""

import keras
import tensorflow as tf

from tfwv.optimizers import RowAdagrad

FORGETTING = 0.02  # measured at 16 times the usual batch; it is 0 at the usual one


class Schedule:
    """The linear decay. It counts steps on the device, so it does not depend on how they are stacked."""

    def __init__(self, optimizer: keras.Optimizer) -> None:
        self.optimizer = optimizer if isinstance(optimizer, RowAdagrad) else None
        self.left, self.total = (tf.Variable(1, trainable=False, dtype=tf.int64) for _ in range(2))

    def start(self, left: int, total: int) -> None:
        self.left.assign(left)
        self.total.assign(total)

    def fit_batch(self, size: float) -> None:
        """Sets the forgetting for a batch of `size` times the usual one."""
        if self.optimizer:
            self.optimizer.forgetting.assign(FORGETTING * min(max((size - 1) / 15, 0), 2))

    def advance(self) -> None:
        if self.optimizer:
            self.optimizer.decay.value.assign(
                tf.cast(self.left, tf.float32) / tf.cast(self.total, tf.float32)
            )
            self.left.assign_sub(1)

    def close(self) -> None:
        """Gives later steps outside `fit`, such as `train_on_batch`'s, the whole rate."""
        if self.optimizer:
            self.optimizer.decay.assign(1)
