"""A vector for each line of a file, by PV-DBOW: python examples/paragraph_vectors.py [TEXTS]

Each document's vector learns to predict the document's words (Le and Mikolov 2014).
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import tfwv

PIECE = 4  # words of a document that share one read of its vector, and one loss on the noise words
BLOCK = 32  # pieces that share their noise words
BLOCKS = 16  # in a batch


class ParagraphVectors(keras.Model):
    def __init__(self, documents: int, counts: np.ndarray, dim: int) -> None:
        super().__init__()
        self.table = tfwv.layers.WordEmbedding(documents, dim)
        self.head = tfwv.layers.NegativeSampling(len(counts), 16, counts=counts)
        self.table.build()
        self.head.build((None, dim))
        self.compile(tfwv.optimizers.RowAdagrad(0.1, 0.1))
        self.engine = tfwv.models.Engine(self, self.totals)

    def totals(self, batch: tuple, training: bool) -> dict[str, tf.Tensor]:
        owners, words = batch  # [blocks, BLOCK] and [blocks, PIECE, BLOCK]
        weights = tf.cast(words != tfwv.text.PADDING, tf.float32)
        losses = self.head.block_loss(self.table(owners, training=training), words, weights, training)
        return {"loss": tf.reduce_sum(losses), "weight": tf.reduce_sum(weights)}

    def train_step(self, data: tuple) -> dict[str, tf.Tensor]:
        return self.engine.train_step(data)


def batches(documents: tf.RaggedTensor) -> tf.data.Dataset:
    """The documents in pieces, in a new order each epoch."""
    pieces = -(-documents.row_lengths() // PIECE)
    padding = tf.ragged.range(pieces * PIECE - documents.row_lengths())
    words = tf.reshape(tf.concat([documents, tf.zeros_like(padding, tf.int32)], 1).values, [-1, PIECE])
    owners = tf.repeat(tf.range(len(pieces)), pieces)
    spare = -len(owners) % (BLOCKS * BLOCK)
    words, owners = tf.pad(words, [[0, spare], [0, 0]]), tf.pad(owners, [[0, spare]])

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        order = tf.random.experimental.stateless_shuffle(tf.range(len(owners)), [seed, 0])
        order = tf.reshape(order, [-1, BLOCKS, BLOCK])
        shuffled = tf.gather(owners, order), tf.linalg.matrix_transpose(tf.gather(words, order))
        return tf.data.Dataset.from_tensor_slices(shuffled)

    epochs = tf.data.Dataset.random(0, rerandomize_each_iteration=True).take(1).flat_map(epoch)
    return epochs.apply(tf.data.experimental.assert_cardinality(len(owners) // (BLOCKS * BLOCK)))


def paragraph_vectors(documents: list[list[str]], dim: int = 100, epochs: int = 20) -> np.ndarray:
    """[documents, dim], from each document's tokens."""
    vocabulary = tfwv.Corpus.from_tokens(documents, min_count=2, markers=False).vocabulary
    index = vocabulary.index
    ids = [[index[word] for word in words if word in index] for words in documents]
    ragged = tf.RaggedTensor.from_row_lengths([i for row in ids for i in row], [len(row) for row in ids])
    model = ParagraphVectors(len(documents), vocabulary.counts, dim)
    model.engine.fit(batches(ragged), epochs=epochs, verbose=0)
    return model.table.vectors()


if __name__ == "__main__":
    if sys.argv[1:]:
        texts = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    else:
        topics = [
            "rain wind snow cloud sun fog",
            "goal team match score ball coach",
            "soup salt pan oven rice egg",
        ]
        random = np.random.default_rng(0)
        texts = [" ".join(random.choice(topics[i % 3].split(), 6)) for i in range(3000)]
    table = paragraph_vectors([text.lower().split() for text in texts])
    vectors = tfwv.WordVectors([str(line) for line in range(len(texts))], table)
    for line in range(3):
        print(texts[line], "|", texts[int(vectors.most_similar(str(line))[0][0])])
