"""The neural language model of Bengio et al. (2003): the last few words predict the next."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.feed import Feed, origins
from tfwv.data.windows import WindowFeed
from tfwv.errors import InputError
from tfwv.models.recipe import Recipe
from tfwv.models.step_runner import Logs
from tfwv.models.window_model import Block, WindowModel
from tfwv.nn.encoders.window import Window, by_offset
from tfwv.nn.ops.tensors import shape_of
from tfwv.text import END, PADDING, START, UNKNOWN, Vocabulary

_RECIPE = Recipe(
    0.12, 0.2, {"kernel": 0.1, "inputs": 2.0}, epochs=3, subsample=0.0, num_sampled=64, use_bias=True
)


@keras.saving.register_keras_serializable(package="tfwv")
class NeuralLM(WindowModel):
    """The history's vectors, stacked, go through a tanh layer to the objective.

    It trains on `tfwv.data.windows(corpus)` with no subsampling, and with `<unk>` in place of rare words.
    Evaluation adds `perplexity`, which is exact under every objective.

    Args:
        history: Words before the target (and after it, for context "both"). A sentence is padded with
            `<start>` (and `<end>`). Only the contexts "left" and "last" make a true language model.
        hidden_dim: The size of the hidden layer. See `WindowModel` for the rest.
    """

    RECIPES: ClassVar = {
        "negative": replace(_RECIPE, negatives=25),
        "nce": replace(_RECIPE, negatives=64),
        "sampled-softmax": _RECIPE,
        "hierarchical": replace(_RECIPE, num_sampled=0),
        "softmax": replace(_RECIPE, steps_per_execution=4),
    }
    keeps_unknown = True

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int = 100,
        objective: str = "sampled-softmax",
        *,
        history: int = 4,
        hidden_dim: int = 128,
        context: str = "left",
        **kwargs: Any,
    ) -> None:
        width = check_whole("history", kwargs.pop("window", None) or history, most=64)
        width = 1 if context == "last" else width
        check_whole("hidden_dim", hidden_dim, most=10_000)
        super().__init__(
            vocabulary, dim, objective, context=context, hidden_dim=hidden_dim, window=width, **kwargs
        )
        first_values = keras.initializers.GlorotUniform(self.seed + 1)
        self.dense = keras.layers.Dense(
            hidden_dim, "tanh", kernel_initializer=first_values, dtype=self.dtype_policy, name="hidden"
        )
        self.dense.build((None, dim * width * (1 if self._looks_back else 2)))

    @property
    def history_length(self) -> int:
        """Not `history`, which Keras sets to the record of the last `fit`."""
        return self.recipe.window

    @property
    def _looks_back(self) -> bool:
        return self.context in ("left", "last")

    def target_counts(self) -> np.ndarray:
        counts = self.vocabulary.counts.copy()
        counts[START] = 0
        return counts

    def block(self, batch: Any, training: bool) -> Block:
        window = Window(**batch, context=self.context, limit=self.history_length)
        present = by_offset(window.pair_weights(self.variable_dtype), window.offsets) > 0
        ids = tf.stack([window.at(window.ids, offset) for offset in window.offsets], 1)
        ids = tf.where(present, ids, np.where(window.offsets < 0, START, END).astype(np.int32)[:, None])
        vectors = self.embedding(tf.transpose(ids, [0, 2, 1]), training=training)
        if self.context == "nearby":
            chosen = by_offset(self.context_weights(window, training), window.offsets)
            vectors *= tf.cast(tf.transpose(chosen, [0, 2, 1])[..., None], vectors.dtype)
        blocks, centers = shape_of(window.centers)
        hidden = self.dense(tf.reshape(vectors, [blocks * centers, len(window.offsets) * self.dim]))
        targets = self.objective.guard.checked(window.centers)[:, None]
        weights = tf.cast((targets != PADDING) & (targets != START), self.variable_dtype)
        return tf.reshape(hidden, [blocks, centers, self.dense.units]), targets, weights

    def total_names(self, training: bool) -> list[str]:
        return super().total_names(training) + ([] if training else ["surprise"])

    def block_totals(self, block: Block, training: bool) -> Logs:
        totals = super().block_totals(block, training)
        if training or self.objective.probabilistic:
            return totals | {"surprise": totals["loss"]}
        surprise = self.objective.cross_entropy(*block, prior=self.objective.log_chances.value)
        return totals | {"surprise": tf.reduce_sum(surprise)}

    def logs(self, totals: dict[str, float]) -> dict[str, float]:
        logs = super().logs(totals)
        if "surprise" in totals:
            logs["perplexity"] = math.exp(min(totals["surprise"] / max(totals["weight"], 1), 700))
        return logs

    def training_data(self, dataset: tf.data.Dataset) -> Feed | tf.data.Dataset:
        source = super().training_data(dataset)
        feeds = [source] if isinstance(source, Feed) else [getattr(o, "feed", None) for o in origins(dataset)]
        for feed in feeds:
            if isinstance(feed, WindowFeed) and (feed.threshold or not feed.keep_unknown):
                raise InputError(
                    "A language model needs every word of its history, and this dataset subsamples or drops "
                    "some. Use windows(corpus, subsample=0, keep_unknown=True)."
                )
            if isinstance(feed, WindowFeed) and feed.width < self.history_length:
                raise InputError(
                    f"The history is {self.history_length} words, but the window only {feed.width}."
                )
        return source

    def log_probabilities(self, histories: tf.Tensor) -> tf.Tensor:
        """[batch, vocabulary]: the log-probability of each id after `histories` [batch, history]."""
        if not self._looks_back:
            raise InputError(
                f"Only the contexts left and last predict next words. This model's is {self.context}."
            )
        stacked = tf.reshape(self.embedding(histories), [-1, self.history_length * self.dim])
        return self.objective.log_probabilities(self.dense(stacked))

    def top_k(self, histories: tf.Tensor, k: int = 10) -> tuple[tf.Tensor, tf.Tensor]:
        """The log-probabilities and ids [batch, k] of the likeliest next words, `<end>` among them."""
        first = max(PADDING, UNKNOWN, START) + 1
        best = tf.math.top_k(
            self.log_probabilities(histories)[:, first:], tf.minimum(k, len(self.vocabulary) - first)
        )
        return best.values, best.indices + first

    def next_words(self, prompt: str, top: int = 10) -> list[tuple[str, float]]:
        """The likeliest words to follow `prompt`, the start of a sentence, with their probabilities."""
        ids = ([START] * self.history_length + self.vocabulary.encode(prompt))[-self.history_length :]
        scores, best = (found[0].numpy() for found in self.top_k(tf.constant([ids]), check_whole("top", top)))
        return [(self.vocabulary.words[i], math.exp(score)) for i, score in zip(best, scores, strict=True)]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"hidden_dim": self.dense.units}
