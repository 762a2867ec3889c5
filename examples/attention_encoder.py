"""CBOW that learns which context words to heed: python examples/attention_encoder.py [CORPUS]"""

import sys

import keras
import numpy as np

import tfwv

TOPICS = [["red", "green", "blue"], ["cat", "dog", "horse"], ["oak", "elm", "pine"]]


class Attention(keras.layers.Layer):
    """Each word earns a score from its vector, and a softmax over the window turns the scores into shares."""

    def build(self, vectors_shape: tuple) -> None:
        self.score = keras.Sequential(
            [
                keras.layers.Dense(16, "tanh"),
                keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros"),
            ]
        )
        self.score.build(vectors_shape)

    def call(self, vectors, weights):  # [blocks, span, dim] and [blocks, span, centers]
        shares = weights * keras.ops.exp(self.score(vectors))  # 0 outside a center's window, as `weights` is
        shares /= keras.ops.sum(shares, axis=1, keepdims=True)
        return keras.ops.einsum("bsc,bsd->bcd", shares, vectors)


def noisy_sentences() -> list[list[str]]:
    """Words of one topic, among fillers that say nothing of it."""
    random = np.random.default_rng(0)
    return [random.choice([*TOPICS[i % 3], "um", "er"], 12).tolist() for i in range(3000)]


if __name__ == "__main__":
    vectors = tfwv.train(sys.argv[1] if sys.argv[1:] else noisy_sentences(), encoder=Attention())
    for word in vectors.words[:12]:
        print(word, "is near", *(near for near, _ in vectors.most_similar(word, top=2)))
