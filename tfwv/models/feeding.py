"""Bringing a dataset and a model to agree."""

from collections.abc import Collection
from typing import Any

import tensorflow as tf

from tfwv.data.feed import origins, remade
from tfwv.errors import InputError
from tfwv.settings import Settings
from tfwv.text import Vocabulary


def fitted(
    dataset: tf.data.Dataset, vocabulary: Vocabulary, recipe: Settings, chosen: Collection[str]
) -> tf.data.Dataset:
    """A copy of `dataset` with its gaps filled from `recipe`. It may differ only in what was not `chosen`."""
    if not isinstance(dataset, tf.data.Dataset):
        raise InputError(f"This model trains on a dataset from tfwv.data. Received: {dataset!r:.80}")
    if any(origin.vocabulary.fingerprint != vocabulary.fingerprint for origin in origins(dataset)):
        raise InputError(
            "The dataset's vocabulary is not the model's, so its ids mean other words. "
            "Build its corpus with vocabulary=model.vocabulary."
        )
    dataset = remade(dataset, recipe)
    for found in _found(dataset):
        for name in (name for name in found if name in chosen and found[name] != getattr(recipe, name)):
            raise InputError(
                f"The model has {name}={getattr(recipe, name)!r}, and the dataset {name}={found[name]!r}. "
                "Give the dataset the same. (One that is mixed with others cannot take it from the model.)"
            )
    spec = dataset.element_spec
    if isinstance(spec, tuple) and len(spec) == 3 and isinstance(spec[0], dict):
        return dataset.map(lambda *data: with_weights(data))  # a None among them could not be stacked
    return dataset


def shaping(dataset: tf.data.Dataset) -> dict[str, Any]:
    """The settings that a dataset was made with."""
    return {name: value for found in _found(dataset) for name, value in found.items()}


def with_weights(data: Any) -> Any:
    """Keras's (x, y, sample_weight) as one batch. A dictionary has its own targets, and takes `weights`."""
    if not isinstance(data, tuple | list):
        return data
    if not isinstance(data[0], dict):
        return tuple(part for part in data if part is not None)
    return data[0] if len(data) < 3 or data[2] is None else data[0] | {"weights": data[2]}


def _found(dataset: tf.data.Dataset) -> list[dict[str, Any]]:
    """The settings of each of our pipelines in `dataset`. Blocks from elsewhere still show their window."""
    found = [origin.settings.given() for origin in origins(dataset)]
    spec = dataset.element_spec
    if not found and isinstance(spec, dict) and {"ids", "centers"} <= spec.keys():
        span, centers = spec["ids"].shape[-1], spec["centers"].shape[-1]
        return [{"window": (span - centers) // 2}] if span and centers else []
    return found
