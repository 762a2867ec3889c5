"""Hierarchical softmax (Morin and Bengio 2005), on word2vec's Huffman tree."""

from typing import Any

import keras
import numpy as np
import scipy.sparse
import tensorflow as tf

from tfwv import private
from tfwv.checks import check_choice, check_whole
from tfwv.errors import InputError
from tfwv.losses import logistic_loss
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.objectives.tree_search import best_leaves
from tfwv.nn.objectives.word_tree import WordTree
from tfwv.nn.ops.random_stream import RandomStream
from tfwv.nn.ops.tensors import array_weight, look_up, shape_of

TOP_LEVELS = 4


@keras.saving.register_keras_serializable(package="tfwv")
class HierarchicalSoftmax(Objective):
    """p(t | hidden) is the product of the turns on the way to leaf t, each a logistic regression.

    The table has a row for each inner node, so it cannot be tied. See `Objective`.

    Args:
        tree: "huffman", built from `counts` so that common words are near the root, or "balanced".
        sampled_nodes: If given, `block_loss` scores only the top levels of each path and this many of its
            other nodes, weighted so that the loss and its gradient are unbiased. Paths vary in length, and
            static shapes would make every word cost as much as the rarest.
        seed: Fixes which nodes are sampled.

    >>> HierarchicalSoftmax(100)(tf.ones((3, 8)), tf.constant([4, 0, 99])).shape
    TensorShape([3])
    """

    defaults_of = "hierarchical"

    def __init__(
        self,
        vocabulary_size: int,
        *,
        tree: str = "huffman",
        sampled_nodes: int | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, **kwargs)
        if self.tied_to is not None:
            raise InputError("HierarchicalSoftmax cannot be tied: its rows are tree nodes, not words.")
        self.tree = check_choice("tree", tree, ("huffman", "balanced"))
        self.sampled_nodes = None if sampled_nodes is None else check_whole("sampled_nodes", sampled_nodes)
        self.random = RandomStream(seed, purpose=2)
        nodes = WordTree.huffman(self.counts) if tree == "huffman" else WordTree.balanced(vocabulary_size)
        self._nodes, self._paths = nodes, nodes.paths()

    def build(self, hidden_shape: tuple) -> None:
        super().build(hidden_shape)
        self.paths = array_weight(self, "paths", self._paths)
        self.depths = array_weight(self, "depths", (self._paths >= 0).sum(1))

    def exact_loss(self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        turns = tf.transpose(look_up(self.paths, targets), [0, 1, 3, 2])
        return self._turn_loss(hidden, turns, weights[:, :, None])

    def block_loss(
        self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, training: bool = True
    ) -> tf.Tensor:
        if self.sampled_nodes is None or self._paths.shape[1] <= TOP_LEVELS + self.sampled_nodes:
            return self.exact_loss(hidden, targets, weights)
        # Evenly spaced picks from a random start: each node of the rest of the path has the same chance.
        rest = tf.cast(look_up(self.depths, targets) - TOP_LEVELS, tf.float32)[:, :, None]
        stride = tf.maximum(rest / self.sampled_nodes, 1)
        start = self.random.uniform(shape_of(targets), advance=training)[:, :, None]
        picks = (start + np.arange(self.sampled_nodes, dtype=np.float32)[:, None]) * stride
        levels = tf.minimum(TOP_LEVELS + tf.cast(picks, tf.int32), self._paths.shape[1] - 1)
        paths = look_up(self.paths, targets)
        turns = tf.transpose(tf.gather(paths, tf.transpose(levels, [0, 1, 3, 2]), batch_dims=3), [0, 1, 3, 2])
        lower = self._turn_loss(hidden, turns, weights[:, :, None] * tf.cast(stride, weights.dtype))
        return lower + self._top_loss(hidden, targets, weights)

    def _turn_loss(self, hidden: tf.Tensor, turns: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """The loss of `turns` [blocks, targets, levels, 1 or centers], where -1 is past a path's end."""
        blocks, targets, levels, width = shape_of(turns)
        logits = self.logits(hidden, tf.reshape(tf.maximum(turns, 0) // 2, [blocks, targets * levels, width]))
        logits = tf.reshape(logits, [blocks, targets, levels, shape_of(hidden)[1]])
        left, right = (tf.cast((turns >= 0) & (turns % 2 == side), weights.dtype) for side in (0, 1))
        return tf.reduce_sum(logistic_loss(logits, weights * right, weights * left), [1, 2])

    def _top_loss(self, hidden: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """The loss of the top levels. Every path runs through them, so a batch scores them at once."""
        top = self._paths[:, :TOP_LEVELS]
        nodes, levels = np.unique(np.stack([top // 2, np.indices(top.shape)[1]])[:, top >= 0], axis=1)
        blocks, centers, dim = shape_of(hidden)
        logits = self.logits(tf.reshape(hidden, [1, -1, dim]), tf.constant(nodes[None, :, None], tf.int32))
        logits = tf.transpose(tf.reshape(logits, [len(nodes), blocks, centers]), [1, 0, 2])
        turns = tf.gather(look_up(self.paths, targets), levels, axis=-1)
        sides = [tf.cast(turns == 2 * nodes + side, weights.dtype) for side in (0, 1)]
        if targets.shape[-1] == 1:
            left, right = (tf.matmul(side[:, :, 0], weights, transpose_a=True) for side in sides)
        else:
            left, right = (
                tf.linalg.matrix_transpose(tf.reduce_sum(side * weights[..., None], 1)) for side in sides
            )
        return tf.reduce_sum(logistic_loss(logits, right, left), 1)

    def log_probabilities(self, hidden: tf.Tensor) -> tf.Tensor:
        logits = self.all_logits(hidden)
        *shape, nodes = shape_of(logits)
        logits = tf.transpose(tf.reshape(logits, [-1, nodes]))
        # From the root down, a level at a time, so that each node is visited once and not once for each word.
        reached, leaves, words = tf.zeros_like(logits[:1]), [], []
        for level_nodes, inner, ends, level_words in self._nodes.levels():
            turns = tf.gather(logits, level_nodes)
            right = reached + tf.math.log_sigmoid(turns)
            children = tf.concat([right - turns, right], 0)
            reached = tf.gather(children, inner)
            leaves.append(tf.gather(children, ends))
            words.append(level_words)
        total = tf.gather(tf.concat(leaves, 0), np.argsort(np.concatenate(words)))
        return tf.reshape(tf.transpose(total), [*shape, self.vocabulary_size])

    def _top_k(self, hidden: tf.Tensor, k: int, exclude: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        if private.in_xla() or not self.built:
            return super()._top_k(hidden, k, exclude)
        *shape, dim = shape_of(tf.convert_to_tensor(hidden))
        flat = tf.reshape(hidden, [1, -1, dim])

        def logits(nodes: tf.Tensor) -> tf.Tensor:
            return self.logits(flat, nodes[None, :, None])[0]

        return best_leaves(self._nodes.children, logits, shape, k, exclude, self.variable_dtype)

    def initial_bias(self) -> np.ndarray:
        left, right = self._side_sums(np.exp(super().initial_bias())[:, None])[0]
        return np.log(right / left)[:, 0]

    def output_vectors(self) -> np.ndarray:
        """The gradient of each word's log-probability at even odds: ±½ of each node on its path."""
        halves = np.stack([self.table.numpy() / -2, self.table.numpy() / 2], 1)
        by_turn = np.pad(halves.reshape(2 * self.vocabulary_size, -1), [[0, 1], [0, 0]])
        return sum((by_turn[turns] for turns in self._paths.T), np.zeros((), by_turn.dtype))

    def table_for(self, vectors: np.ndarray) -> np.ndarray:
        """Each node gets the difference between the mean vectors of its two sides."""
        (left, right), (left_words, right_words) = self._side_sums(vectors)
        return right / right_words - left / left_words

    def _side_sums(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sums of `values` [words, n], and of ones, under the left and right of each node: [2, rows, n]."""
        words, levels = np.nonzero(self._paths >= 0)
        under = scipy.sparse.csr_array(
            (np.ones(len(words), values.dtype), (self._paths[words, levels], words)),
            shape=(2 * self.vocabulary_size, self.vocabulary_size),
        )
        sums, sizes = under @ values, np.maximum(under.sum(1), 1)[:, None]
        sums[-2:] = 1  # the table's last row is spare
        return np.stack([sums[::2], sums[1::2]]), np.stack([sizes[::2], sizes[1::2]])

    def get_config(self) -> dict[str, Any]:
        settings = {"tree": self.tree, "sampled_nodes": self.sampled_nodes, "seed": self.random.seed}
        return super().get_config() | settings
