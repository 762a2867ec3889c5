"""Whether a model's first `fit` starts from the SVD."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tfwv.errors import InputError
from tfwv.settings import resolve
from tfwv.text import RESERVED

if TYPE_CHECKING:
    from tfwv.models.embedding_model import EmbeddingModel


def start(model: "EmbeddingModel", dataset: tf.data.Dataset, resumes: bool) -> None:
    """Sets the weights of a new model from the counts behind `dataset`, or gives it the longer run."""
    is_trained = bool(model.optimizer.iterations.numpy())
    source = getattr(dataset, "source", None)
    # A run that resumes must find the settings that it began with.
    if (resumes and source) or (is_trained and not resumes):
        return
    if not source and "initializer" in model.chosen:
        raise InputError(
            'initializer="svd" needs a whole corpus: tfwv.data.windows(corpus), or cooccurrences(corpus) '
            "for GloVe, and nothing that leaves out or changes a part of it."
        )
    if not source or not _is_new(model):
        do_without_svd(model)
        return
    with model.engine.compiling(dataset):
        values = model.first_values(source)
    for weight, value in values:
        weight.assign(value)


def do_without_svd(model: "EmbeddingModel") -> None:
    """Takes the epochs and the rate of a random start, unless they were chosen."""
    if model.recipe.initializer != "svd":
        return
    given = model.recipe.only("model", "encoder", *model.chosen).changed(initializer="random")
    longer = resolve(given, counts=model.vocabulary.counts[RESERVED:], warns=False)
    model.recipe = model.recipe.changed(**longer.only("initializer", "epochs", "learning_rate").given())
    if "learning_rate" not in model.chosen:
        model.optimizer.learning_rate = longer.learning_rate


def _is_new(model: "EmbeddingModel") -> bool:
    """Whether the input vectors are still the random ones that they were made with, and may change."""
    table = model.embedding.embeddings
    first = np.asarray(model.uniform(0)(table.shape, model.variable_dtype))
    return table.trainable and not model.frozen and np.array_equal(table.numpy()[RESERVED:], first[RESERVED:])
