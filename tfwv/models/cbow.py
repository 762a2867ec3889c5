"""The continuous bag of words (Mikolov et al. 2013): the words around a word predict it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tfwv.checks import check_choice
from tfwv.models.recipe import Recipe
from tfwv.models.window_model import Block, WindowModel
from tfwv.nn.encoders.context_bag import ContextBag
from tfwv.nn.encoders.window import Window
from tfwv.nn.ops.tensors import materialized
from tfwv.text import Vocabulary

_RECIPE = Recipe(
    0.6, 2.0, {"inputs": 2.0, "positions": 0.1}, epochs=3, subsample=1e-4, output_share=1.0, centered=True
)


@keras.saving.register_keras_serializable(package="tfwv")
class CBOW(WindowModel):
    """Trains on `tfwv.data.windows(corpus)`.

    word2vec draws a width for each window. Here each word is instead weighted by its chance of being within
    that width, which favors near words as much but is not the same loss.

    Args:
        combine: "mean" or "sum" of the context's vectors.
        position_dims: How many dimensions have a learned weight for each offset. See also `WindowModel`.
    """

    RECIPES: ClassVar = {
        "negative": replace(_RECIPE, negatives=15),
        "nce": replace(_RECIPE, negatives=15, use_bias=True),
        "sampled-softmax": replace(_RECIPE, num_sampled=32, use_bias=True),
        "hierarchical": replace(
            _RECIPE,
            accumulator=3.0,
            rate_scales={"positions": 0.1},
            epochs=2,
            learning_rate=0.8,
            window=6,
            num_sampled=9,
            output_share=0.3,
            usual_batch=1024,
        ),
        "softmax": replace(_RECIPE, use_bias=True, steps_per_execution=4),
    }

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int = 100,
        objective: str = "negative",
        *,
        combine: str = "mean",
        position_dims: int = 0,
        **kwargs: Any,
    ) -> None:
        recipe = self.default_recipe(objective, kwargs | {"position_dims": position_dims})
        super().__init__(vocabulary, dim, objective, recipe=recipe, **kwargs)
        self.combine = check_choice("combine", combine, ("mean", "sum"))
        self.bag = ContextBag(position_dims, dtype=self.dtype_policy, name="bag")
        self.bag.build((None, None, dim))

    @classmethod
    def default_recipe(cls, objective: str, options: Mapping[str, Any]) -> Recipe:
        recipe = super().default_recipe(objective, options)
        if objective != "negative" or not options.get("position_dims"):
            return recipe
        # In plain CBOW's short run the positions barely come to differ, and gain almost nothing.
        return replace(recipe, epochs=5, window=8, num_sampled=32, rate_scales={"positions": 0.1})

    def encode(self, window: Window, training: bool) -> Block:
        weights = self.context_weights(window, training)
        total = tf.reduce_sum(weights, 1, keepdims=True)
        if self.combine == "mean":
            weights *= materialized(1 / tf.maximum(total, 1e-6))
        vectors = self.embedding(window.ids, training=training)
        hidden = self.bag(vectors, weights, offsets=tuple(window.offsets.tolist()))
        targets = self.objective.guard.checked(window.centers)[:, None]
        return hidden, targets, tf.cast(total > 0, self.variable_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"combine": self.combine, "position_dims": self.bag.position_dims}
