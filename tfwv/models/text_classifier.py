"""A classifier of raw texts: a `TextBag` under an objective (after Joulin et al. 2017)."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_choice, check_number, check_whole
from tfwv.errors import InputError
from tfwv.export.saved_model import write_saved_model
from tfwv.io.paths import StrPath
from tfwv.models.classes import Classes, Label
from tfwv.models.engine import Engine
from tfwv.models.saving import check_keras_path
from tfwv.models.starting_bag import starting_bag
from tfwv.models.text_batches import WIDTH, Examples, TextBatch, strips
from tfwv.models.text_features import features, map_pieces, text_list
from tfwv.nn.objectives.full_softmax import FullSoftmax
from tfwv.nn.objectives.hierarchical_softmax import HierarchicalSoftmax
from tfwv.nn.objectives.nce import NCE
from tfwv.nn.objectives.negative_sampling import NegativeSampling
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.objectives.sampled_softmax import SampledSoftmax
from tfwv.nn.text.text_bag import TextBag
from tfwv.optimizers import RowAdagrad
from tfwv.private import accept_raw_inputs
from tfwv.text import Tokenizer
from tfwv.text.subwords import Subwords
from tfwv.vectors.table import VectorTable

OBJECTIVES = {
    kind.defaults_of: kind
    for kind in (FullSoftmax, HierarchicalSoftmax, SampledSoftmax, NCE, NegativeSampling)
}
SERVED_LABELS = 100
_FEATURES_TO_TRAIN = 2e7
_WORTH_COMPILING = 5e5  # features, over all epochs


@keras.saving.register_keras_serializable(package="tfwv")
class TextClassifier(keras.Model):
    """Learns labels from texts. `from_texts` makes one; called on strings, it gives [batch, classes] chances.

    Args:
        bag: The layer from strings to vectors.
        classes: The labels.
        objective: `"softmax"`, `"hierarchical"`, `"sampled-softmax"`, `"nce"`, `"negative"`, or such a
            layer. With lists of labels, `"softmax"` decides on each label apart from the others.
        seed: Fixes the starting weights, the order of the texts and any held-out share.

    >>> texts, labels = ["good fun", "dull, bad", "so good", "too bad"], ["+", "-", "+", "-"]
    >>> model = TextClassifier.from_texts(texts, labels)
    >>> model.compile()
    >>> _ = model.fit(texts, labels, verbose=0)
    >>> model.classify(["Good!", "A bad one"])
    ['+', '-']
    """

    def __init__(
        self,
        bag: TextBag,
        classes: Classes,
        objective: str | Objective = "softmax",
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        accept_raw_inputs(self)
        self.bag, self.classes, self.seed = bag, classes, check_whole("seed", seed, least=0)
        size = len(classes.labels)
        if isinstance(objective, str):
            kind = OBJECTIVES[check_choice("objective", objective, OBJECTIVES)]
            draws: dict[str, Any] = {} if kind is FullSoftmax else {"seed": seed}
            objective = kind(size, counts=classes.counts, name="head", **draws)
        if not isinstance(objective, Objective) or objective.vocabulary_size != size:
            raise InputError(
                f"The objective must be one of tfwv's, over {size} classes. Received: {objective}"
            )
        self.objective = objective
        if not objective.built:
            objective.build((None, bag.dim))
            # The bag starts at zero, so this side must not, or neither would have a gradient.
            start = np.random.default_rng(seed).normal(0, bag.dim**-0.5, objective.table.shape)
            objective.table.assign(start)
        self._is_sigmoid = classes.per_text is not None and type(objective) is FullSoftmax
        specs = [tf.TensorSpec(shape, tf.int32) for shape in ([None, WIDTH], [None], [])]
        self._graph = cache(lambda: _traced(lambda *strips: self._chances(bag.pooled(*strips)), *specs))
        self.built = True

    @classmethod
    def from_texts(
        cls,
        texts: Any,
        labels: Any,
        *,
        vectors: VectorTable | None = None,
        dim: int | None = None,
        bigrams: bool | int = True,
        subwords: bool | Subwords = False,
        tokenizer: Tokenizer | str | None = None,
        min_count: int = 1,
        objective: str | Objective = "softmax",
        seed: int = 0,
    ) -> Self:
        """An untrained classifier with the vocabulary of `texts` and the classes of `labels`.

        Args:
            texts: Strings, in a list, an array or a Series.
            labels: For each text a string, a number or a truth value, or a list of them.
            vectors: Trained vectors to start from. A run's bring their tokenizer.
            dim: The size of a text's vector. By default that of `vectors`, or from 16 to 64 by the classes.
            bigrams: Whether pairs of words count, or the number of rows that they share.
            subwords: Whether character n-grams count, or which. They help with typos and word forms.
            tokenizer: Its name, or a `Tokenizer`.
            min_count: Rarer words are unknown.
        """
        texts, classes = text_list(texts), Classes.of(labels)
        if vectors is not None and dim not in (None, vectors.dim):
            raise InputError(f"dim must be that of the vectors, {vectors.dim}. Received: {dim}")
        if dim is None:
            dim = min(max(-(-len(classes.labels) // 8) * 8, 16), 64) if vectors is None else vectors.dim
        bag = starting_bag(texts, dim, bigrams, subwords, tokenizer, min_count, vectors)
        return cls(bag, classes, objective, seed)

    def compile(
        self, optimizer: Any = None, *, learning_rate: float | None = None, jit_compile: bool | str = "auto"
    ) -> None:
        """Prepares training, by default with a `RowAdagrad` whose rate of 0.1 falls to 0 over `fit`.

        With `jit_compile="auto"`, XLA is used where there is enough text to repay compiling.
        """
        if optimizer is not None and learning_rate is not None:
            raise InputError("Give an optimizer or a learning_rate, not both.")
        with self.distribute_strategy.scope():
            rate = 0.1 if learning_rate is None else float(learning_rate)
            optimizer = optimizer or RowAdagrad(rate, 1e-4, {"head/table": 2.0})
            super().compile(optimizer, jit_compile=False, auto_scale_loss=False)
            self.optimizer.build(self.trainable_weights)
        self._xla = jit_compile
        self._engines = cache(lambda xla: Engine(self, self.batch_totals, jit_compile=xla))

    def call(self, texts: Any) -> tf.Tensor:
        return self._chances(self.bag(texts))

    def batch_totals(self, batch: TextBatch, training: bool) -> dict[str, tf.Tensor]:
        """The sums of the losses, of the weights, and of the weights of rightly classified texts."""
        rows, owners, labels, weights = batch
        hidden, head = self.bag.pooled(rows, owners, weights.shape[0]), self.objective
        if type(head) is FullSoftmax:  # its own loss is made for many classes, and compiles more slowly
            scores = head.all_logits(hidden)
            given = tf.reduce_sum(tf.one_hot(labels - 1, head.vocabulary_size), axis=1)
            sigmoids = tf.nn.sigmoid_cross_entropy_with_logits
            losses = sigmoids(given, scores) if self._is_sigmoid else -given * tf.nn.log_softmax(scores)
        else:
            each = tf.tile(hidden[:, None], [1, labels.shape[1], 1])
            losses = head(each, labels - 1, mask=labels > 0, training=training)
            scores = None if training else head.log_probabilities(hidden)  # which they are there to avoid
        totals = {"loss": tf.reduce_sum(losses * weights[:, None]), "weight": tf.reduce_sum(weights)}
        if scores is None:
            return totals
        best = tf.argmax(scores, axis=1, output_type=tf.int32)
        is_right = tf.reduce_any(labels == best[:, None] + 1, axis=1)
        return totals | {"accuracy": tf.reduce_sum(tf.where(is_right, weights, 0))}

    def train_step(self, data: TextBatch) -> Any:
        return self._engine().train_step(data)

    def test_step(self, data: TextBatch) -> Any:
        return self._engine().test_step(data)

    def fit(
        self,
        texts: Any,
        labels: Any,
        *,
        epochs: int | None = None,
        validation_split: float = 0.0,
        validation_data: tuple[Any, Any] | None = None,
        class_weight: Mapping[Label, float] | str | None = None,
        sample_weight: Any = None,
        callbacks: list[keras.callbacks.Callback] | None = None,
        verbose: int | str = "auto",
    ) -> keras.callbacks.History:
        """Trains on `texts`, shuffled, so that they may come sorted by label.

        Args:
            epochs: By default from 10, for a million words or fewer, down to 2.
            validation_split: A random share of the texts to hold out, for `val_accuracy` and `val_loss`.
            validation_data: Or other texts and their labels.
            class_weight: A weight for some labels, or `"balanced"`.
            sample_weight: A weight for each text.
        """
        examples = Examples(self.bag, self.classes, texts, labels, strict=True)
        weights = self.classes.text_weights(examples.labels, class_weight, sample_weight)
        order = np.random.default_rng(self.seed).permutation(len(weights))
        if held := math.ceil(check_number("validation_split", validation_split, least=0) * len(order)):
            if held >= len(order) or validation_data is not None:
                raise InputError(
                    "validation_split must leave texts to train on, and excludes validation_data."
                )
            held_out = examples.batches(order[:held])
        else:
            held_out = validation_data and Examples(self.bag, self.classes, *validation_data).batches()
        size = len(examples.features.rows)
        epochs = min(max(round(_FEATURES_TO_TRAIN / size), 2), 10) if epochs is None else epochs
        batches = examples.batches(order[held:], weights)
        return self._engine(size * epochs).fit(
            batches.shuffle(len(batches), self.seed),
            epochs=epochs,
            validation_data=held_out,
            callbacks=callbacks,
            verbose=verbose,
        )

    def evaluate(self, texts: Any, labels: Any, *, verbose: int | str = 0, return_dict: bool = False) -> Any:
        """The loss and the accuracy. A text is right if its likeliest label is one of its own."""
        logs = self._engine().evaluate(
            Examples(self.bag, self.classes, texts, labels).batches(), verbose=verbose
        )
        return logs if return_dict else [logs["loss"], logs["accuracy"]]

    def predict(self, texts: Any, verbose: int | str = 0) -> np.ndarray:
        """The chance of each of `classes.labels`, [texts, classes]."""
        return np.concatenate(list(self._chances_by_piece(texts)))

    def classify(self, texts: Any) -> Any:
        """The likeliest label of each text, as it was given; or, if they came as lists, the likely ones.

        One string gets one answer.
        """
        pieces = self._chances_by_piece(texts)
        answers = [answer for chances in pieces for answer in self.classes.likely(chances, self._is_sigmoid)]
        return answers[0] if isinstance(texts, str) else answers

    def save(
        self, filepath: StrPath, overwrite: bool = True, zipped: bool | None = None, **kwargs: Any
    ) -> None:
        """Writes a `.keras` file with the vocabulary and the labels, for `tfwv.load_model`."""
        super().save(check_keras_path(filepath), overwrite, zipped, **kwargs)

    def export(self, filepath: StrPath, format: str = "tf_saved_model", *, overwrite: bool = False) -> None:
        """Writes a SavedModel from `texts` to up to 100 `labels` and `probabilities`, likeliest first."""
        check_choice("format", format, ["tf_saved_model"])
        module = tf.Module()

        def serve(texts: tf.Tensor) -> dict[str, tf.Tensor]:
            chances, numbers = tf.math.top_k(self(texts), min(len(self.classes.labels), SERVED_LABELS))
            return {
                "labels": tf.gather(list(map(str, self.classes.labels)), numbers),
                "probabilities": chances,
            }

        signature = _traced(serve, tf.TensorSpec([None], tf.string, "texts"))
        module.lookup, module.used = self.bag.lookup, list(signature.variables)
        write_saved_model(module, {"serving_default": signature}, filepath, overwrite=overwrite)

    def _engine(self, features: int = 0) -> Engine:
        """The loop for training on that many features."""
        if not self.compiled:
            raise InputError("Call model.compile() first.")
        return self._engines(features > _WORTH_COMPILING if self._xla == "auto" else bool(self._xla))

    def _chances(self, hidden: tf.Tensor) -> tf.Tensor:
        if self._is_sigmoid:
            return tf.sigmoid(self.objective.all_logits(hidden))
        return tf.exp(self.objective.log_probabilities(hidden))

    def _chances_by_piece(self, texts: Any) -> Iterator[np.ndarray]:
        def run(piece: list[str]) -> np.ndarray:
            rows, owners = strips(features(self.bag, piece))
            return graph(tf.constant(rows), tf.constant(owners), tf.constant(len(piece))).numpy()

        graph = self._graph()
        return map_pieces(run, text_list(texts))

    def get_config(self) -> dict[str, Any]:
        layers = {
            name: keras.saving.serialize_keras_object(getattr(self, name)) for name in ("bag", "objective")
        }
        return layers | {"classes": asdict(self.classes), "seed": self.seed, "name": self.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = {name: keras.saving.deserialize_keras_object(value) for name, value in config.items()}
        config["classes"] = Classes(**config["classes"])
        return cls(**config)

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        return {"optimizer": keras.optimizers.serialize(self.optimizer), "jit_compile": self._xla}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(keras.optimizers.deserialize(config["optimizer"]), jit_compile=config["jit_compile"])


def _traced(function: Callable, *inputs: tf.TensorSpec) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*inputs)
