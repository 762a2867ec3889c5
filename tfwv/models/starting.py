"""Whether a model's first `fit` starts from the SVD."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tfwv.errors import InputError
from tfwv.settings import resolve
from tfwv.text import RESERVED

if TYPE_CHECKING:
    from tfwv.models.embedding_model import EmbeddingModel

OF_THE_START = "initializer", "epochs", "learning_rate", "subsample"


def start(model: "EmbeddingModel", x: tf.data.Dataset, resumes: bool) -> tf.data.Dataset:
    """Sets a new model's weights from the counts behind `x`, or gives it the longer run. Returns its data."""
    check_layers(model)
    dataset = model.training_data(x)
    source = getattr(dataset, "source", None)
    # A run that resumes must find the settings that it began with.
    has_begun = source if resumes else model.optimizer.iterations.numpy()
    if model.recipe.initializer == "svd" and not has_begun:
        if source and _is_new(model):
            with model.engine.compiling(dataset):
                values = model.first_values(source)
            for weight, value in values:
                weight.assign(value)
        elif source or "initializer" not in model.chosen:
            do_without_svd(model)
            dataset = model.training_data(x)  # its batch can depend on the epochs
        else:
            raise InputError(
                'initializer="svd" needs a whole corpus: tfwv.data.windows(corpus), or cooccurrences(corpus) '
                "for GloVe, and nothing that leaves out or changes a part of it."
            )
    model.engine.is_warm = model.recipe.initializer == "svd"
    return dataset


def check_layers(model: "EmbeddingModel") -> None:
    """Settings alone cannot tell whether a user's layers suit the SVD."""
    if not model.suits_svd and "initializer" not in model.chosen:
        do_without_svd(model)


def do_without_svd(model: "EmbeddingModel") -> None:
    """Takes the defaults of a random start, unless they were chosen."""
    if model.recipe.initializer != "svd":
        return
    given = model.recipe.only("model", "encoder", *model.chosen).changed(initializer="random")
    longer = resolve(given, counts=model.vocabulary.counts[RESERVED:], warns=False)
    model.recipe = model.recipe.changed(**longer.only(*OF_THE_START).given())
    if "learning_rate" not in model.chosen:
        model.optimizer.learning_rate = longer.learning_rate


def _is_new(model: "EmbeddingModel") -> bool:
    """Whether the input vectors are still the random ones that they were made with, and may change."""
    table = model.embedding.embeddings
    first = np.asarray(model.uniform(0)(table.shape, model.variable_dtype))
    return table.trainable and not model.frozen and np.array_equal(table.numpy()[RESERVED:], first[RESERVED:])
