"""First values for any table of word vectors, from the counts of its corpus."""

from typing import Any

import keras

from tfwv.corpus import CooccurrenceMatrix, Corpus
from tfwv.corpus.counted import counted
from tfwv.corpus.starts import glove_start
from tfwv.errors import InputError
from tfwv.settings import Settings, resolve
from tfwv.text import RESERVED


@keras.saving.register_keras_serializable(package="tfwv")
class SVDInitializer(keras.Initializer):
    """Starts a table, [vocabulary ids, dim], as `GloVe` starts its own: from an SVD of co-occurrence counts.

    The rows are of one length, about 1 to 1.5. An id that is in no pair, such as padding, gets zeros.

    Args:
        source: A corpus to count as `--model svd` does, or a matrix that was counted before. It is not saved
            with a model, whose weights are. A layer rebuilt from its config alone starts at random.
        seed: Of the SVD.

    >>> corpus = Corpus.from_texts(["red wine", "white wine"], min_count=1)
    >>> table = keras.layers.Embedding(len(corpus.vocabulary), 4, SVDInitializer(corpus))
    >>> table(keras.ops.array([4, 5])).shape
    TensorShape([2, 4])
    """

    def __init__(self, source: Corpus | CooccurrenceMatrix, seed: int = 0) -> None:
        if not isinstance(source, Corpus | CooccurrenceMatrix):
            raise InputError(f"Expected a Corpus or a CooccurrenceMatrix. Received: {source!r:.80}")
        self.source, self.seed = source, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        vocabulary = self.source.vocabulary
        if len(shape) != 2 or shape[0] != len(vocabulary):
            raise InputError(
                f"The table needs a row for each of the vocabulary's {len(vocabulary):,} ids. "
                f"Received: shape {tuple(shape)}"
            )
        matrix = counted(self.source, resolve(Settings(model="svd"), counts=vocabulary.counts[RESERVED:]))
        vectors = glove_start(matrix, Settings(dim=shape[1], seed=self.seed)).vectors
        return keras.ops.convert_to_tensor(vectors, dtype or keras.config.floatx())

    def get_config(self) -> dict[str, Any]:
        return {"seed": self.seed}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> keras.Initializer:
        return keras.initializers.RandomUniform(**config)
