"""GloVe (Pennington, Socher and Manning 2014): vectors whose products fit the log co-occurrence counts."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.data.feed import Feed
from tfwv.errors import InputError
from tfwv.losses import GloVeLoss
from tfwv.models.embedding_model import EmbeddingModel
from tfwv.models.recipe import Recipe
from tfwv.models.step_runner import Logs
from tfwv.nn.ops.tensors import gather_rows
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.text import Vocabulary


@keras.saving.register_keras_serializable(package="tfwv")
class GloVe(EmbeddingModel):
    """Trains on `tfwv.data.cooccurrences(corpus)`. A word's vector is the mean of its two.

    The logged loss estimates, without bias, the mean over all nonzero cells.

    Args:
        x_max, alpha: A cell weighs min(1, (count / x_max) ** alpha). See `EmbeddingModel` for the rest.
    """

    RECIPE = Recipe(0.33, 30.0, {"bias": 3.0}, epochs=40, window=15, output_share=1.0)

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int = 100,
        *,
        x_max: float = 10.0,
        alpha: float = 0.75,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, dim, self.RECIPE, **kwargs)
        self.cell_loss = GloVeLoss(x_max, alpha, dtype=self.variable_dtype)
        self.contexts = WordEmbedding(
            len(vocabulary),
            dim,
            False,
            self.uniform(1),
            self.frozen_outputs,
            dtype=self.dtype_policy,
            name="outputs",
        )
        self.contexts.build((None,))
        self.row_bias, self.column_bias = (
            self.add_weight((len(vocabulary),), "zeros", autocast=False, name=f"{side}_bias")
            for side in ("row", "column")
        )

    def batch_totals(self, batch: Any, training: bool) -> Logs:
        rows, columns = batch["rows"], batch["columns"]
        products = tf.reduce_sum(self.embedding(rows, training=training) * self.contexts(columns), -1)
        biases = gather_rows(self.row_bias, rows) + gather_rows(self.column_bias, columns)
        losses = self.cell_loss.call(
            tf.cast(batch["counts"], biases.dtype), tf.cast(products, biases.dtype) + biases
        )
        weights = tf.cast(tf.math.divide_no_nan(1.0, batch["chances"]), biases.dtype)
        return {"loss": tf.reduce_sum(weights * losses), "weight": tf.reduce_sum(weights)}

    def training_data(self, dataset: tf.data.Dataset) -> Feed | tf.data.Dataset:
        source = super().training_data(dataset)
        spec = dataset.element_spec
        if not isinstance(spec, dict) or set(spec) != {"rows", "columns", "counts", "chances"}:
            raise InputError(
                f"GloVe trains on tfwv.data.cooccurrences(corpus). Received elements like: {spec}"
            )
        return source

    def output_vectors(self) -> np.ndarray:
        return self.contexts.vectors()

    def word_weights(self) -> list[keras.Variable]:
        return [*super().word_weights(), self.contexts.embeddings, self.row_bias, self.column_bias]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"x_max": self.cell_loss.x_max, "alpha": self.cell_loss.alpha}
