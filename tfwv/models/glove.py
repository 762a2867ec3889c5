"""GloVe (Pennington, Socher and Manning 2014): vectors whose products fit the log co-occurrence counts."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.corpus.starts import glove_start
from tfwv.data.cooccurrences import USUAL_CELLS
from tfwv.data.feed import Source
from tfwv.errors import InputError
from tfwv.losses import glove_loss
from tfwv.models.embedding_model import Assignments, EmbeddingModel
from tfwv.models.step import Totals
from tfwv.nn.ops.tensors import gather_rows
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.settings.keywords import shows_settings
from tfwv.text import Vocabulary


@keras.saving.register_keras_serializable(package="tfwv")
@shows_settings
class GloVe(EmbeddingModel):
    """Trains on `tfwv.data.cooccurrences(corpus)`. A word's vector is the mean of its two.

    The logged loss estimates, without bias, the mean over all nonzero cells.

    Args:
        vocabulary: The words, such as `corpus.vocabulary`.
        dim: The size of a vector, 100 by default.

    >>> GloVe(Vocabulary.from_words(["cat", "dog"]), dim=8, x_max=100).recipe.window
    15
    """

    kind = "glove"

    def __init__(self, vocabulary: Vocabulary, dim: int | None = None, **settings: Any) -> None:
        super().__init__(vocabulary, dim=dim, **settings)
        table = {"initializer": self.uniform(1), "frozen": self.frozen_outputs, "dtype": self.dtype_policy}
        self.contexts = WordEmbedding(len(vocabulary), self.dim, name="outputs", **table)
        self.contexts.build((None,))
        self.row_bias, self.column_bias = (
            self.add_weight((len(vocabulary),), "zeros", autocast=False, name=f"{side}_bias")
            for side in ("row", "column")
        )

    def first_values(self, source: Source) -> Assignments:
        start = glove_start(source.material, self.recipe, source.work_dir)
        return list(zip(self.word_weights(), start, strict=True))

    def batch_totals(self, batch: Any, training: bool) -> Totals:
        rows, columns, dtype = batch["rows"], batch["columns"], self.variable_dtype
        vectors, contexts = self.embedding(rows, training=training), self.contexts(columns, training=training)
        scores = tf.cast(tf.reduce_sum(vectors * contexts, -1), dtype)
        scores += gather_rows(self.row_bias, rows) + gather_rows(self.column_bias, columns)
        losses = glove_loss(
            tf.cast(batch["counts"], dtype), scores, **self.recipe.only("x_max", "alpha").given()
        )
        losses *= tf.cast(batch.get("weights", 1), dtype)
        cells = tf.cast(tf.math.divide_no_nan(1.0, batch["chances"]), dtype)  # that each one stands for
        return {"loss": tf.reduce_sum(cells * losses), "weight": tf.reduce_sum(cells)}

    def usual_rows(self, batch: Any) -> float:
        return USUAL_CELLS

    def training_data(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        spec = getattr(dataset, "element_spec", dataset)
        cells = spec[0] if isinstance(spec, tuple) else spec
        if not isinstance(cells, dict) or cells.keys() - {"weights"} != {
            "rows",
            "columns",
            "counts",
            "chances",
        }:
            raise InputError(
                f"GloVe trains on a dataset from tfwv.data.cooccurrences. Received: {spec!r:.200}"
            )
        return super().training_data(dataset)

    def output_vectors(self) -> np.ndarray:
        return self.contexts.vectors()

    def word_weights(self) -> list[keras.Variable]:
        return [*super().word_weights(), self.contexts.embeddings, self.row_bias, self.column_bias]
