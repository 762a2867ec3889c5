"""Skip-gram's encoder."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="tfwv")
class CenterVector(keras.layers.Layer):
    """Passes on the centers' vectors [blocks, centers, dim], from which the model predicts their context.

    >>> CenterVector()(tf.ones((2, 32, 8))).shape
    TensorShape([2, 32, 8])
    """

    predicts_context = True

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        return vectors

    def compute_output_shape(self, vectors_shape: tuple) -> tuple:
        return vectors_shape
