"""What all objectives share: an output table, and losses on plain batches or on blocks."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfwv import private
from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.losses import log_normalizer, softmax_loss
from tfwv.nn.objectives.top_k import TopK, best_ids, padded_ids
from tfwv.nn.ops.block_products import own_scores, scores
from tfwv.nn.ops.id_guard import IdGuard
from tfwv.nn.ops.tensors import LeanStore, array_weight, gather_rows, padded, shape_of


class Objective(keras.layers.Layer):
    """An output layer over a large vocabulary: `losses = head(hidden, targets)`.

    Args:
        vocabulary_size: Targets are ids from 0 up to this.
        counts: How often each id is a target. Without it all are taken to be equally common.
        use_bias: Whether each row of the table has a bias.
        tied_to: An embedding layer whose table serves as the output table.
        frozen: The rows below this one do not train.

    For an objective of your own, override `block_loss`; docs/composing.md shows one.

    >>> head = Objective(4, counts=[5, 3, 1, 1])
    >>> tf.exp(-head(tf.ones((2, 8)), tf.constant([0, 1]))).numpy().astype(float).round(2).tolist()
    [0.5, 0.3]
    """

    #: The name of the objective whose defaults a model takes with this one.
    defaults_of = "softmax"
    #: How many examples of a plain batch form a block, and so share what is drawn. None is all of them.
    block_size: int | None = None
    #: Whether the layer is trained toward `log_probabilities`.
    probabilistic = True

    def __init__(
        self,
        vocabulary_size: int,
        *,
        counts: ArrayLike | None = None,
        use_bias: bool = True,
        tied_to: keras.layers.Layer | None = None,
        frozen: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = check_whole("vocabulary_size", vocabulary_size, least=2)
        self._given_counts = counts is not None
        self.counts = np.ones(vocabulary_size) if counts is None else np.asarray(counts)
        if self.counts.shape != (vocabulary_size,):
            raise InputError(f"counts must have shape ({vocabulary_size},). Received: {self.counts.shape}")
        self.use_bias = use_bias
        self.tied_to = tied_to
        if tied_to is not None:
            private.mark_shared(tied_to)
        self.frozen = frozen
        self.autocast = False  # labels and sample weights must not be rounded to 16 bits
        self.guard = IdGuard(vocabulary_size, f"A label given to {self.name}")

    def build(self, hidden_shape: tuple) -> None:
        shape = (self.vocabulary_size, hidden_shape[-1])
        if self.tied_to is None:
            self._table = self.add_weight(shape, "zeros", autocast=False, name="table")
        else:
            if not self.tied_to.built:
                self.tied_to.build((None,))
            if tuple(self.table.shape) != shape:
                raise InputError(f"The tied table must have shape {shape}. Received: {self.table.shape}")
        self.bias = array_weight(self, "bias", self.initial_bias(), trainable=True) if self.use_bias else None

    @property
    def table(self) -> keras.Variable:
        return self._table if self.tied_to is None else self.tied_to.embeddings

    def call(
        self,
        hidden: tf.Tensor,
        targets: tf.Tensor | None = None,
        sample_weight: tf.Tensor | None = None,
        mask: tf.Tensor | None = None,
        hidden_mask: tf.Tensor | None = None,
        training: bool | None = None,
    ) -> tf.Tensor:
        """One loss for each of `hidden` [..., dim] and `targets` [...]; `log_probabilities` without targets.

        The loss is exact when `training` is False, and otherwise the objective's fast estimate. It is
        multiplied by `sample_weight`, and 0 where `mask`, or the Keras mask of `hidden`, is False.
        """
        if targets is None:
            return self.log_probabilities(hidden)
        *shape, dim = shape_of(hidden)
        weights = example_weights(shape, self.variable_dtype, sample_weight, mask, hidden_mask)
        targets, used = tf.reshape(targets, shape), weights != 0
        width = None if training is False else self.block_size
        if width and width > 64:  # padding a small batch up to a large block would waste most of the work
            width = tf.clip_by_value(tf.size(weights), 1, width)

        def in_blocks(values: tf.Tensor, *inner: int) -> tf.Tensor:
            flat = tf.reshape(values, [-1, *inner])
            return flat[None] if width is None else tf.reshape(padded(flat, width), [-1, width, *inner])

        ids = in_blocks(self.guard.checked(targets, used))
        loss = self.exact_loss if training is False else self.block_loss
        losses = loss(in_blocks(hidden, dim), ids[:, None], in_blocks(weights)[:, None])
        losses = tf.reshape(tf.reshape(losses, [-1])[: tf.size(weights)], shape)
        return losses if training else self.guard.spoiled(losses, tf.where(used, targets, 0))

    def block_loss(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, training: bool = True
    ) -> tf.Tensor:
        """The training loss of each center [blocks, centers], summed over its weighted targets.

        Args:
            hidden: [blocks, centers, dim].
            targets: [blocks, targets, 1] when the centers of a block share their targets, so that one
                matrix product scores them all; [blocks, targets, centers] when each has its own.
            weights: How many times each pair counts, [blocks, targets, centers].
            training: If False, any sampling is the same on every call.
        """
        return self.exact_loss(hidden, targets, weights)

    def exact_loss(self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """As `block_loss`, with no sampling: the cross-entropy under `log_probabilities`."""
        return self.cross_entropy(hidden, targets, weights)

    def cross_entropy(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, prior: tf.Tensor | None = None
    ) -> tf.Tensor:
        """As `block_loss`, for the softmax over the logits plus a fixed `prior` [vocabulary_size]."""
        blocks, centers, dim = shape_of(hidden)
        logits = self.logits(hidden, targets)
        bias = None if self.bias is None else self._whole(self.bias)
        if prior is not None:
            logits += tf.gather(prior, targets)
            bias = prior if bias is None else bias + prior
        flat = tf.cast(tf.reshape(hidden, [-1, dim]), self.compute_dtype)
        totals = log_normalizer(flat, tf.cast(self._whole(self.table), self.compute_dtype), bias)
        return tf.reduce_sum(weights * softmax_loss(logits, tf.reshape(totals, [blocks, 1, centers])), 1)

    def logits(self, hidden: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Scores [blocks, n, centers] of the table rows `ids`: [blocks, n, 1] or [blocks, n, centers]."""
        hidden = tf.cast(hidden, self.compute_dtype)
        by_center = tf.linalg.matrix_transpose(ids)
        rows = tf.cast(gather_rows(self.table, by_center, self.frozen), self.compute_dtype)
        if ids.shape[-1] == 1:
            logits = scores(tf.squeeze(rows, 1), hidden)
        else:
            logits = tf.linalg.matrix_transpose(own_scores(rows, hidden))
        logits = tf.cast(logits, self.variable_dtype)
        return logits if self.bias is None else logits + gather_rows(self.bias, ids, self.frozen)

    def all_logits(self, hidden: tf.Tensor) -> tf.Tensor:
        """Scores [..., rows] of the whole table."""
        hidden = tf.convert_to_tensor(hidden)
        if not self.built:
            self.build(hidden.shape)
        table = tf.cast(self.table.value, self.compute_dtype)
        *shape, dim = shape_of(hidden)
        flat = tf.cast(tf.reshape(hidden, [-1, dim]), self.compute_dtype)
        logits = tf.cast(tf.matmul(flat, table, transpose_b=True), self.variable_dtype)
        logits = tf.reshape(logits, [*shape, self.vocabulary_size])
        return logits if self.bias is None else logits + self.bias.value

    def log_probabilities(self, hidden: tf.Tensor) -> tf.Tensor:
        """The exact log-probability of every id, [..., vocabulary_size]."""
        return tf.nn.log_softmax(self.all_logits(hidden))

    def top_k(self, hidden: Any, k: int = 10, exclude: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
        """The log-probabilities and the ids of the `k` likeliest targets, each [..., k].

        It also works on symbolic tensors.

        Args:
            exclude: Ids never to return, such as a history: [n] for all examples, or [batch, n], ragged or
                padded with -1. Where too few remain, the id is -1.
        """
        check_whole("k", k, most=self.vocabulary_size)
        if isinstance(hidden, keras.KerasTensor):
            constant = exclude is not None and not isinstance(exclude, keras.KerasTensor)
            return TopK(self, k)(hidden, exclude=tf.constant(exclude) if constant else exclude)
        return self._top_k(hidden, k, None if exclude is None else padded_ids(exclude))

    def _top_k(self, hidden: tf.Tensor, k: int, exclude: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        return best_ids(self.log_probabilities(hidden), k, exclude)

    def initial_bias(self) -> np.ndarray:
        """Starts from the targets' frequencies, so that the table need not learn them."""
        counts = np.maximum(self.counts, self.counts[self.counts > 0].min() / 2)
        return np.log(counts / counts.sum())

    def output_vectors(self) -> np.ndarray:
        """A vector for each id whose product with `hidden` scores that id."""
        return self.table.numpy()

    def table_for(self, vectors: np.ndarray) -> np.ndarray:
        """The table whose `output_vectors` are these, or nearly."""
        return vectors

    def _whole(self, variable: keras.Variable) -> tf.Tensor:
        whole = tf.convert_to_tensor(variable.value)
        if not self.frozen:
            return whole
        return tf.concat([tf.stop_gradient(whole[: self.frozen]), whole[self.frozen :]], 0)

    def compute_output_spec(self, hidden: Any, targets: Any = None, **_: Any) -> keras.KerasTensor:
        words = (self.vocabulary_size,) if targets is None else ()
        return keras.KerasTensor((*hidden.shape[:-1], *words), self.variable_dtype)

    def compute_mask(self, hidden: Any, previous_mask: Any) -> Any:
        return previous_mask

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(LeanStore(store))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "counts": self.counts.tolist() if self._given_counts else None,
            "use_bias": self.use_bias,
            "tied_to": keras.saving.serialize_keras_object(self.tied_to),
            "frozen": self.frozen,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if isinstance(table := config["tied_to"], dict):
            table = private.loaded(table["config"]["name"]) or keras.saving.deserialize_keras_object(table)
        return cls(**config | {"tied_to": table})


def example_weights(shape: list[Any], dtype: str, *factors: tf.Tensor | None) -> tf.Tensor:
    """The product of masks and sample weights, each of which may leave out trailing axes of `shape`."""
    weights = tf.ones(shape, dtype)
    for factor in factors:
        if factor is not None:
            factor = tf.cast(factor, dtype)
            factor = tf.squeeze(factor, -1) if factor.shape.rank > len(shape) else factor
            weights *= factor[(..., *[None] * (len(shape) - factor.shape.rank))]
    return weights
