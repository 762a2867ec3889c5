"""The objective that settings name, and the loss of a block under any objective layer."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfwv.errors import InputError
from tfwv.nn.encoders.window import by_offset, offsets_of
from tfwv.nn.objectives.full_softmax import FullSoftmax
from tfwv.nn.objectives.hierarchical_softmax import HierarchicalSoftmax
from tfwv.nn.objectives.nce import NCE
from tfwv.nn.objectives.negative_sampling import NegativeSampling
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.objectives.sampled_softmax import SampledSoftmax
from tfwv.nn.ops.tensors import shape_of
from tfwv.settings import Settings

Block = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # the hidden vectors, targets and weights of `block_loss`

_BY_NAME = {kind.defaults_of: kind for kind in (NegativeSampling, NCE, SampledSoftmax, FullSoftmax)}


def new_objective(recipe: Settings, counts: np.ndarray, frozen: int, dtype: Any, hidden: int) -> keras.Layer:
    """The objective of `recipe`, built for hidden vectors of that size."""
    layer, size = recipe.objective, len(counts)
    common = {"counts": counts, "use_bias": recipe.use_bias, "dtype": dtype, "name": "outputs"}
    if layer == "hierarchical":  # its rows are not words, so none is frozen
        nodes = recipe.num_sampled or None
        layer = HierarchicalSoftmax(size, tree=recipe.tree, sampled_nodes=nodes, seed=recipe.seed, **common)
    elif isinstance(layer, str):
        noise = recipe.only("num_sampled", "negatives", "noise_exponent").given()
        noise |= recipe.only("seed").given() if noise else {}
        layer = _BY_NAME[layer](size, frozen=frozen, **noise, **common)
    elif getattr(layer, "vocabulary_size", size) != size:
        raise InputError(
            f"The objective must have the vocabulary's {size} ids. Received: {layer.vocabulary_size}"
        )
    if not layer.built:
        layer(keras.KerasTensor((1, 1, hidden)), keras.KerasTensor((1, 1), "int32"))
    return layer


def block_losses(objective: keras.Layer, block: Block, training: bool) -> tf.Tensor:
    """[blocks, centers]. Outside training, an estimate of a cross-entropy gives way to the exact one."""
    hidden, targets, weights = block
    if type(objective).call is Objective.call:
        targets = objective.guard.checked(targets)
        if training or not objective.probabilistic:
            return objective.block_loss(hidden, targets, weights, training=training)
        return objective.exact_loss(hidden, targets, weights)
    if targets.shape[-1] == 1:  # `call` takes one target for each hidden vector
        offsets = np.setdiff1d(offsets_of(weights), 0)
        targets, weights = (
            by_offset(tf.broadcast_to(targets, shape_of(weights)), offsets),
            by_offset(weights, offsets),
        )
    blocks, each, centers = shape_of(weights)
    losses = objective(
        tf.tile(hidden, [1, each, 1]), tf.reshape(targets, [blocks, each * centers]), training=training
    )
    if losses.shape.rank != 2:
        raise InputError(f"An objective must return a loss for each target. Received: shape {losses.shape}")
    return tf.reduce_sum(tf.cast(tf.reshape(losses, [blocks, each, centers]), weights.dtype) * weights, 1)
