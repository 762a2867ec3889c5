"""Skip-gram (Mikolov et al. 2013): a word predicts each word near it."""

from typing import Any, ClassVar

import keras
import tensorflow as tf

from tfwv.errors import InputError
from tfwv.models.recipe import Recipe
from tfwv.models.window_model import Block, WindowModel
from tfwv.nn.encoders.window import Window
from tfwv.nn.ops.tensors import shape_of
from tfwv.text import PADDING, Vocabulary

PAIRS_A_BLOCK = 64


@keras.saving.register_keras_serializable(package="tfwv")
class SkipGram(WindowModel):
    """Trains on `tfwv.data.windows(corpus)`, or on `pairs(corpus).batch(n)`. See `WindowModel`."""

    RECIPES: ClassVar = {
        "negative": Recipe(0.4, 12.0),
        "nce": Recipe(0.4, 5.0, use_bias=True),
        "sampled-softmax": Recipe(0.4, 5.0, use_bias=True),
        "hierarchical": Recipe(
            0.5,
            30.0,
            epochs=6,
            window=4,
            subsample=1e-4,
            num_sampled=5,
            usual_batch=1024,
            output_share=0.15,
            centered=True,
        ),
        "softmax": Recipe(0.4, 5.0, use_bias=True, steps_per_execution=4),
    }
    WITH_SUBWORDS: ClassVar = {
        "negative": {"accumulator": 5.0, "subsample": 1e-4, "num_sampled": 32, "centered": True}
    }

    def __init__(
        self, vocabulary: Vocabulary, dim: int = 100, objective: str = "negative", **kwargs: Any
    ) -> None:
        if isinstance(vocabulary, Vocabulary) and len(vocabulary) < 2 * dim and objective != "hierarchical":
            # With so few words the fit is exact and the input vectors alone are underdetermined.
            kwargs.setdefault("output_share", 1.0)
        super().__init__(vocabulary, dim, objective, **kwargs)

    def encode(self, window: Window, training: bool) -> Block:
        targets = self.objective.guard.checked(window.ids)[:, :, None]
        weights = window.pair_weights(self.variable_dtype)
        return self.embedding(window.centers, training=training), targets, weights

    def block(self, batch: Any, training: bool) -> Block:
        if isinstance(batch, dict):
            return super().block(batch, training)
        padding = [[0, -shape_of(batch[0])[0] % PAIRS_A_BLOCK]]
        centers, contexts = (tf.reshape(tf.pad(ids, padding), [-1, PAIRS_A_BLOCK]) for ids in batch[:2])
        weights = tf.cast(centers != PADDING, self.variable_dtype)
        targets = self.objective.guard.checked(contexts)
        return self.embedding(centers, training=training), targets[:, None], weights[:, None]

    def check_elements(self, spec: Any) -> None:
        if isinstance(spec, dict):
            super().check_elements(spec)
        elif not isinstance(spec, tuple) or [getattr(s, "shape", ()) and len(s.shape) for s in spec] != [
            1,
            1,
        ]:
            raise InputError(
                "SkipGram trains on tfwv.data.windows(corpus) or tfwv.data.pairs(corpus).batch(n). "
                f"Received elements like: {spec}"
            )
