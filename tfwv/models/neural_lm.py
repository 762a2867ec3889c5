"""The neural language model of Bengio et al. (2003): the last few words predict the next."""

import dataclasses
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.feed import origins
from tfwv.errors import InputError
from tfwv.models.engine import Logs
from tfwv.models.step import Totals
from tfwv.models.window_model import WindowModel
from tfwv.nn.encoders.stacked_context import StackedContext
from tfwv.nn.encoders.window import Window
from tfwv.nn.objectives.choosing import Block
from tfwv.nn.objectives.objective import Objective
from tfwv.settings import Settings, resolve
from tfwv.settings.keywords import shows_settings
from tfwv.text import END, PADDING, START, UNKNOWN, Vocabulary


@keras.saving.register_keras_serializable(package="tfwv")
@shows_settings
class NeuralLM(WindowModel):
    """`WindowModel` with `StackedContext`, and the methods of a language model.

    It trains on `tfwv.data.windows(corpus)` with no subsampling, and with `<unk>` in place of rare words.
    Evaluation adds `perplexity`, which is exact under every objective.

    Args:
        vocabulary: The words, such as `corpus.vocabulary`.
        dim: The size of a vector, 100 by default.
        objective: A name or a layer; sampled softmax by default.
        history: Words before the target (and after it, for the context "both"), 4 by default. A sentence is
            padded with `<start>` (and `<end>`). Only "left" and "last" make a true language model.

    >>> NeuralLM(Vocabulary.from_words(["the", "cat"], [9, 1]), dim=8).next_words("a", top=1)[0][0]
    'the'
    """

    kind = "lm"
    leaves_to_dataset = frozenset({"window"})  # which may be wider than the history

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int | None = None,
        objective: str | keras.Layer | None = None,
        *,
        history: int | None = None,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        settings["window"] = 1 if settings.get("context") == "last" else settings.get("window") or history
        shape = resolve(
            Settings(model="lm", **{n: settings.get(n) for n in ("window", "context", "hidden_dim", "seed")})
        )
        both_sides = shape.context in ("both", "nearby")
        encoder = StackedContext(shape.window, shape.hidden_dim, both_sides, shape.seed, dtype=dtype)
        super().__init__(vocabulary, encoder, objective, dim=dim, dtype=dtype, **settings)
        self.dense = encoder.dense  # the name that its weights have in a `.keras` file

    @property
    def history_length(self) -> int:
        """Not `history`, which Keras sets to the record of the last `fit`."""
        return self.encoder.width

    def target_counts(self) -> np.ndarray:
        counts = self.vocabulary.counts.copy()
        counts[START] = 0
        return counts

    def block(self, window: Window, training: bool) -> Block:
        """Every word is predicted, even with no history."""
        window = dataclasses.replace(window, limit=self.history_length)
        markers = (
            None
            if window.context == "nearby"
            else self.embedding(tf.constant([START, END]), training=training)
        )
        vectors = self.embedding(window.ids, training=training)
        hidden = self.encoder(vectors, self.context_weights(window, training), markers=markers)
        targets = window.centers[:, None]
        return hidden, targets, tf.cast((targets != PADDING) & (targets != START), self.variable_dtype)

    def block_totals(self, block: Block, sample_weight: tf.Tensor | None, training: bool) -> Totals:
        totals = super().block_totals(block, sample_weight, training)
        head = self.objective
        if training or not isinstance(head, Objective):
            return totals
        if head.probabilistic and sample_weight is None:
            return totals | {"surprise": totals["loss"]}
        if head.probabilistic:
            return totals | {"surprise": tf.reduce_sum(head.exact_loss(*block))}
        return totals | {"surprise": tf.reduce_sum(head.cross_entropy(*block, prior=head.log_chances.value))}

    def report(self, logs: Logs) -> Logs:
        if "surprise" in logs:
            logs["perplexity"] = math.exp(min(logs.pop("surprise"), 700))
        return logs

    def training_data(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        dataset = super().training_data(dataset)
        if any(origin.settings.subsample or not origin.keeps_unknown for origin in origins(dataset)):
            raise InputError(
                "A language model needs every word of its history, and this dataset subsamples or drops "
                "some. Use windows(corpus, subsample=0, keep_unknown=True)."
            )
        spec = dataset.element_spec
        if (window := (spec["ids"].shape[1] - spec["centers"].shape[1]) // 2) < self.history_length:
            raise InputError(f"The history is {self.history_length} words, but the window only {window}.")
        return dataset

    def log_probabilities(self, histories: tf.Tensor) -> tf.Tensor:
        """[batch, vocabulary]: the log-probability of each id after `histories` [batch, history]."""
        if self.encoder.both_sides:
            raise InputError(
                f"Only the contexts left and last predict next words. This model's is {self.recipe.context}."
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
