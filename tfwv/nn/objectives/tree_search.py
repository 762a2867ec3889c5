"""The likeliest words of a hierarchical softmax, found without visiting most of its tree."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfwv.nn.objectives.top_k import best_ids


def best_leaves(
    children: np.ndarray,
    logits: Callable[[tf.Tensor], tf.Tensor],
    shape: list,
    k: int,
    exclude: tf.Tensor | None,
    dtype: str,
) -> tuple[tf.Tensor, tf.Tensor]:
    """As `best_ids` on the log-probability of every word. Its shapes vary, so XLA cannot compile it.

    No word is likelier than a node above it. So the search goes down a level at a time, and leaves a node
    once every example has found enough words that are likelier.

    Args:
        children: Those of a `WordTree`.
        logits: Gives the scores [n, examples] of n nodes.
        shape: That of the examples.
    """
    nodes, examples, table = (
        len(children),
        tf.reduce_prod(tf.cast(shape, tf.int32)),
        children.T.astype(np.int32),
    )
    enough = tf.minimum(k + (0 if exclude is None else tf.shape(exclude)[-1]), nodes + 1)

    def descend(
        level: tf.Tensor, reached: tf.Tensor, best: tf.Tensor, words: tf.Tensor, scores: tf.Tensor
    ) -> tuple:
        turns = logits(level)
        right = reached + tf.math.log_sigmoid(turns)
        below, reached = (
            tf.reshape(tf.gather(table, level, axis=1), [-1]),
            tf.concat([right - turns, right], 0),
        )
        matters = ~tf.reduce_all(reached < best[:, -1], 1)
        ends, inner = (tf.where(matters & kind)[:, 0] for kind in (below >= nodes, below < nodes))
        found = tf.transpose(tf.gather(reached, ends))
        return (
            tf.gather(below, inner),
            tf.gather(reached, inner),
            tf.math.top_k(tf.concat([best, found], 1), enough).values,
            tf.concat([words, tf.gather(below, ends) - nodes], 0),
            tf.concat([scores, found], 1),
        )

    # The first `enough` places hold no word. They give `top_k` enough to choose from, even in an empty batch.
    nothing = tf.fill([examples, enough], tf.constant(-np.inf, dtype))
    start = tf.zeros(1, tf.int32), tf.zeros([1, examples], dtype), nothing, tf.fill([enough], -1), nothing
    *_, words, scores = tf.while_loop(
        lambda level, *_: tf.size(level) > 0,
        descend,
        start,
        shape_invariants=tuple(tf.TensorShape([None] * part.shape.rank) for part in start),
    )
    if exclude is not None:  # from ids to their places among `words`, or -1
        places = tf.scatter_nd(words[enough:, None], tf.range(enough, tf.size(words)) + 1, [nodes + 2]) - 1
        exclude = tf.gather(places, tf.where((exclude >= 0) & (exclude <= nodes), exclude, nodes + 1))
    values, chosen = best_ids(tf.reshape(scores, [*shape, tf.size(words)]), k, exclude)
    return values, tf.gather(words, tf.maximum(chosen, 0))
