"""A context encoder with any objective, trained on windows."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_choice
from tfwv.data.feed import Feed
from tfwv.data.windows import WindowFeed
from tfwv.errors import InputError
from tfwv.models.embedding_model import EmbeddingModel
from tfwv.models.recipe import Recipe
from tfwv.models.step_runner import Logs
from tfwv.nn.encoders.window import CONTEXTS, Window
from tfwv.nn.objectives.full_softmax import FullSoftmax
from tfwv.nn.objectives.hierarchical_softmax import HierarchicalSoftmax
from tfwv.nn.objectives.nce import NCE
from tfwv.nn.objectives.negative_sampling import NegativeSampling
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.objectives.sampled_softmax import SampledSoftmax
from tfwv.nn.ops.random_stream import RandomStream
from tfwv.nn.ops.tensors import shape_of
from tfwv.text import UNKNOWN, Vocabulary

Block = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # the hidden vectors, targets and weights of `block_loss`


class WindowModel(EmbeddingModel):
    """Subclasses give the encoder, `encode`; the objective is chosen by name.

    Args:
        objective: "negative", "nce", "sampled-softmax", "hierarchical" or "softmax".
        context: "both", "left", "last" or "nearby". See `Window`.
        noise_exponent: Noise words are drawn in proportion to their count to this power.
        tree: For hierarchical softmax, "huffman" or "balanced". See `EmbeddingModel` for the rest.
    """

    RECIPES: ClassVar[Mapping[str, Recipe]]
    #: For each objective, what changes in its recipe when there are subwords.
    WITH_SUBWORDS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    keeps_unknown = False

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int = 100,
        objective: str = "negative",
        *,
        context: str = "both",
        noise_exponent: float = 0.75,
        tree: str = "huffman",
        hidden_dim: int | None = None,
        recipe: Recipe | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, dim, recipe or self.default_recipe(objective, kwargs), **kwargs)
        self.objective_name, self.noise_exponent, self.tree = objective, noise_exponent, tree
        self.context = check_choice("context", context, CONTEXTS)
        self.random = RandomStream(self.seed, purpose=4)
        self.objective = self._new_objective()
        self.objective.build((None, hidden_dim or dim))

    @classmethod
    def default_recipe(cls, objective: str, options: Mapping[str, Any]) -> Recipe:
        """The defaults of a model made with the keywords `options`."""
        recipe = cls.RECIPES[check_choice("objective", objective, cls.RECIPES)]
        if not options.get("subwords"):
            return recipe
        return dataclasses.replace(recipe, usual_batch=1024, **cls.WITH_SUBWORDS.get(objective, {}))

    def _new_objective(self) -> Objective:
        counts = self.target_counts()
        common: dict[str, Any] = {
            "counts": counts,
            "frozen": self.frozen_outputs,
            "dtype": self.dtype_policy,
            "name": "outputs",
        }
        common["use_bias"] = self.recipe.use_bias
        size, drawn = len(counts), self.recipe.num_sampled
        noise: dict[str, Any] = common | {"noise_exponent": self.noise_exponent, "seed": self.seed}
        match self.objective_name:
            case "negative":
                return NegativeSampling(size, drawn, negatives=self.recipe.negatives, **noise)
            case "nce":
                return NCE(size, drawn, negatives=self.recipe.negatives, **noise)
            case "sampled-softmax":
                return SampledSoftmax(size, drawn, **noise)
            case "hierarchical":  # its rows are not words, so none is frozen
                common |= {"frozen": 0, "tree": self.tree, "sampled_nodes": drawn or None, "seed": self.seed}
                return HierarchicalSoftmax(size, **common)
        return FullSoftmax(size, **common)

    def target_counts(self) -> np.ndarray:
        counts = self.vocabulary.counts.copy()
        counts[UNKNOWN] = 0
        return counts

    def encode(self, window: Window, training: bool) -> Block:
        raise NotImplementedError

    def block(self, batch: Any, training: bool) -> Block:
        return self.encode(Window(**batch, context=self.context), training)

    def context_weights(self, window: Window, training: bool) -> tf.Tensor:
        """The window's `pair_weights` or, for the context "nearby", a 1 at one word drawn by them."""
        weights = window.pair_weights(self.variable_dtype)
        if self.context != "nearby":
            return weights
        blocks, span, centers = shape_of(weights)
        running = tf.cumsum(weights, 1)
        draw = tf.cast(self.random.uniform([blocks, 1, centers], training), weights.dtype) * running[:, -1:]
        chosen = tf.reduce_sum(tf.cast(running <= draw, tf.int32), 1)
        return tf.one_hot(chosen, span, axis=1, dtype=weights.dtype)

    def batch_totals(self, batch: Any, training: bool) -> Logs:
        return self.block_totals(self.block(batch, training), training)

    def block_totals(self, block: Block, training: bool) -> Logs:
        if training or not self.objective.probabilistic:
            losses = self.objective.block_loss(*block, training=training)
        else:
            losses = self.objective.exact_loss(*block)
        return {"loss": tf.reduce_sum(losses), "weight": tf.reduce_sum(block[2])}

    def training_data(self, dataset: tf.data.Dataset) -> Feed | tf.data.Dataset:
        source = super().training_data(dataset)
        self.check_elements(dataset.element_spec)
        if not isinstance(source, WindowFeed):
            return source
        # Replicas that train alone each get a whole batch: half of one costs over a point of analogies.
        shares = self.distribute_strategy.num_replicas_in_sync if self.merges_replicas else 1
        scale = 2.0 ** round(math.log2(shares * 100 / self.dim))
        defaults: dict[str, Any] = {
            "window": self.recipe.window,
            "subsample": self.recipe.subsample,
            "keep_unknown": self.keeps_unknown,
            "usual_batch": min(max(round(self.recipe.usual_batch * scale), 512), 4096),
        }
        return dataclasses.replace(
            source, **{k: v for k, v in defaults.items() if getattr(source, k) is None}
        )

    def check_elements(self, spec: Any) -> None:
        if (
            not isinstance(spec, dict)
            or set(spec) != {"centers", "ids", "sentences"}
            or spec["ids"].shape.rank != 2
        ):
            raise InputError(
                f"{type(self).__name__} trains on tfwv.data.windows(corpus), which is already batched. "
                f"Received elements like: {spec}"
            )

    def output_vectors(self) -> np.ndarray:
        return self.objective.output_vectors()

    def word_weights(self) -> list[keras.Variable]:
        return super().word_weights() + self.objective.trainable_weights

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "objective": self.objective_name,
            "context": self.context,
            "noise_exponent": self.noise_exponent,
            "tree": self.tree,
        }
