"""Any encoder with any objective, trained on windows."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.corpus.starts import window_start
from tfwv.data.feed import Source
from tfwv.data.framing import BLOCK
from tfwv.errors import InputError
from tfwv.models.dealing import dealt, whole_rounds
from tfwv.models.embedding_model import Assignments, EmbeddingModel
from tfwv.models.step import Totals
from tfwv.nn.encoders.window import Window
from tfwv.nn.objectives.choosing import Block, block_losses, new_objective
from tfwv.nn.objectives.objective import Objective, example_weights
from tfwv.nn.objectives.sampled_objective import SampledObjective
from tfwv.nn.ops.random_stream import RandomStream
from tfwv.nn.ops.tensors import materialized, padded, shape_of
from tfwv.settings.keywords import shows_settings
from tfwv.text import PADDING, START, UNKNOWN, Vocabulary

PAIRS_A_BLOCK = 64
USUAL_BLOCKS = 128
# Of a start from the SVD. A context's words are longer, since their mean is shorter than they are.
CENTER_LENGTH, CONTEXT_LENGTH, OUTPUT_LENGTH, LEVEL = 1.7, 4.0, 1.7, 1.3


@keras.saving.register_keras_serializable(package="tfwv")
@shows_settings
class WindowModel(EmbeddingModel):
    """An encoder and an objective, trained on `tfwv.data.windows`. docs/composing.md shows how to write both.

    Args:
        vocabulary: The words, such as `corpus.vocabulary`.
        encoder: A layer whose `call(vectors, weights)` takes a window's vectors [blocks, span, dim] and how
            much each counts for each center [blocks, span, centers], which sums to 1 over the span. It
            returns [blocks, centers, hidden], from which the model predicts each center. A layer whose
            `predicts_context` is true takes the centers' vectors alone, and the model predicts their context.
        objective: "negative" (the default), "nce", "sampled-softmax", "hierarchical" or "softmax"; or a layer
            whose `call(hidden, targets)` returns a loss for each target.

    >>> class Mean(keras.layers.Layer):
    ...     def call(self, vectors, weights):
    ...         return keras.ops.einsum("bsc,bsd->bcd", weights, vectors)
    >>> WindowModel(Vocabulary.from_words(["cat", "dog"]), encoder=Mean(), dim=8).objective.table.shape
    TensorShape([6, 8])
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        encoder: keras.Layer,
        objective: str | keras.Layer | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(encoder, keras.Layer) or not isinstance(objective, str | keras.Layer | None):
            raise InputError(
                "The encoder must be a Keras layer, and the objective a layer or a name. "
                f"Received: {encoder!r:.60} and {objective!r:.60}"
            )
        super().__init__(vocabulary, encoder=None if self.kind else encoder, objective=objective, **settings)
        self.random = RandomStream(self.seed, purpose=4)
        self.predicts_context = getattr(encoder, "predicts_context", False)
        hidden = self._build_encoder(encoder)
        self.objective = new_objective(
            self.recipe, self.target_counts(), self.frozen_outputs, self.dtype_policy, hidden
        )
        self.encoder = encoder
        self._deals = isinstance(self.objective, SampledObjective) and not self.predicts_context
        self._has_word_outputs = hidden == self.dim and isinstance(self.objective, Objective)
        if not self._has_word_outputs:
            self.recipe = self.recipe.changed(output_share=0)  # there are no output vectors to mix in

    def _build_encoder(self, encoder: keras.Layer) -> int:
        """Returns the size of its hidden vectors."""
        span = BLOCK + 2 * self.recipe.window
        shapes = [(1, BLOCK, self.dim)] if self.predicts_context else [(1, span, self.dim), (1, span, BLOCK)]
        with keras.name_scope("encoder"):  # for `rate_scales`
            hidden = encoder(*(keras.KerasTensor(shape, self.compute_dtype) for shape in shapes))
        shape = list(getattr(hidden, "shape", []))
        if len(shape) != 3 or shape[1] not in (BLOCK, None) or not shape[2]:
            raise InputError(
                f"An encoder must return [blocks, centers, hidden]. Received: {shape} for {shapes}"
            )
        return shape[2]

    @property
    def suits_svd(self) -> bool:
        return self._has_word_outputs and not self.encoder.trainable_weights

    def first_values(self, source: Source) -> Assignments:
        """The last dimension is the same in every input, so that the outputs' can stand for their biases."""
        inputs, outputs = window_start(source.material, self.recipe, source.work_dir)
        inputs *= CENTER_LENGTH if self.predicts_context else CONTEXT_LENGTH
        inputs[START:, -1] = LEVEL
        # The random values stay, for the words and the dimensions that the counts say nothing of.
        table, head = self.embedding.embeddings, self.objective
        values = [(table, inputs + table.numpy())]
        if self._has_word_outputs and not head.table.numpy().any():
            rows = head.table_for(outputs * OUTPUT_LENGTH)
            rows[:, -1] = 0 if head.use_bias else head.initial_bias() / LEVEL
            values.append((head.table, rows))
        return values

    def target_counts(self) -> np.ndarray:
        counts = self.vocabulary.counts.copy()
        counts[UNKNOWN] = 0
        return counts

    def batch_totals(self, batch: Any, training: bool) -> Totals:
        if not isinstance(batch, dict):
            return self.block_totals(*self._pair_block(*batch, training=training), training)
        window = Window(batch["centers"], batch["ids"], batch["sentences"], self.recipe.context)
        return self.block_totals(self.block(window, training), batch.get("weights"), training)

    def block(self, window: Window, training: bool) -> Block:
        """The hidden vectors, targets and weights of `Objective.block_loss`."""
        if self.predicts_context:
            hidden = self.encoder(self.embedding(window.centers, training=training), training=training)
            return hidden, window.ids[:, :, None], window.pair_weights(self.variable_dtype)
        weights = self.context_weights(window, training)
        total = tf.reduce_sum(weights, 1, keepdims=True)
        is_empty = tf.cast(total == 0, total.dtype)
        # A center with no context counts for nothing. It gets its own place, so that no encoder divides by 0.
        shares = weights * materialized(1 / (total + is_empty)) + window.own_places(total.dtype) * is_empty
        hidden = self.encoder(self.embedding(window.ids, training=training), shares, training=training)
        return hidden, window.centers[:, None], 1 - is_empty

    def context_weights(self, window: Window, training: bool) -> tf.Tensor:
        """The window's `pair_weights` or, for the context "nearby", a 1 at one word drawn by them."""
        weights = window.pair_weights(self.variable_dtype)
        if window.context != "nearby":
            return weights
        blocks, span, centers = shape_of(weights)
        running = tf.cumsum(weights, 1)
        draw = tf.cast(self.random.uniform([blocks, 1, centers], training), weights.dtype) * running[:, -1:]
        chosen = tf.reduce_sum(tf.cast(running <= draw, tf.int32), 1)
        return tf.one_hot(chosen, span, axis=1, dtype=weights.dtype)

    def block_totals(self, block: Block, sample_weight: tf.Tensor | None, training: bool) -> Totals:
        hidden, targets, weights = block
        scales = example_weights(shape_of(hidden)[:2], self.variable_dtype, sample_weight)
        if training and self._deals:
            targets, weights = (dealt(part[:, 0])[:, None] for part in (targets, weights))
            hidden, scales = dealt(hidden), dealt(scales)
        losses = block_losses(self.objective, (hidden, targets, weights), training)
        return {
            "loss": tf.reduce_sum(losses * tf.cast(scales, losses.dtype)),
            "weight": tf.reduce_sum(weights),
        }

    def _pair_block(
        self, centers: tf.Tensor, contexts: tf.Tensor, weights: tf.Tensor | None = None, *, training: bool
    ) -> tuple[Block, tf.Tensor | None]:
        def blocks(values: tf.Tensor) -> tf.Tensor:
            return tf.reshape(padded(values, PAIRS_A_BLOCK), [-1, PAIRS_A_BLOCK])

        hidden = self.encoder(self.embedding(blocks(centers), training=training), training=training)
        counted = tf.cast(blocks(centers) != PADDING, self.variable_dtype)
        return (hidden, blocks(contexts)[:, None], counted[:, None]), None if weights is None else blocks(
            weights
        )

    def usual_rows(self, batch: Any) -> float:
        return USUAL_BLOCKS if isinstance(batch, dict) else math.inf

    def training_data(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        dataset = super().training_data(dataset)
        spec = dataset.element_spec
        ranks = {len(getattr(part, "shape", ())) for part in tf.nest.flatten(spec)}
        if isinstance(spec, dict) and spec.keys() - {"weights"} == {"centers", "ids", "sentences"}:
            if spec["ids"].shape.rank == 2:
                replicas = self.distribute_strategy.num_replicas_in_sync
                in_step = replicas > 1 and not (self._engine and self._engine.merges)
                return whole_rounds(dataset, replicas) if self._deals and in_step else dataset
        elif self.predicts_context and isinstance(spec, tuple) and len(spec) in (2, 3) and ranks == {1}:
            return dataset
        pairs = ", or on tfwv.data.pairs(corpus).batch(n)" if self.predicts_context else ""
        raise InputError(
            f"{type(self).__name__} trains on tfwv.data.windows(corpus), which is already batched{pairs}. "
            f"Received elements like: {spec}"
        )

    def output_vectors(self) -> np.ndarray | None:
        return self.objective.output_vectors() if isinstance(self.objective, Objective) else None

    def word_weights(self) -> list[keras.Variable]:
        by_word = [w for w in self.objective.trainable_weights if w.shape[:1] == [len(self.vocabulary)]]
        return super().word_weights() + by_word
