"""Texts of any lengths as batches of one shape, with little padding."""

from bisect import bisect_right
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfwv.errors import InputError
from tfwv.models.classes import Classes
from tfwv.models.text_features import Features, features, map_pieces, ranges, text_list
from tfwv.nn.text.text_bag import TextBag

WIDTH = 8
_BATCH_FEATURES = 4096
_BATCH_TEXTS = (8, 64)


class TextBatch(NamedTuple):
    """Zeros are padding throughout.

    Attributes:
        rows: [strips, WIDTH], pieces of the texts' features.
        owners: [strips], the text of each.
        labels: [texts, most labels], as `Classes.numbers` gives them.
        weights: [texts].
    """

    rows: Any
    owners: Any
    labels: Any
    weights: Any


def strips(texts: Features) -> tuple[np.ndarray, np.ndarray]:
    """The `rows` and `owners` of one batch of all the texts."""
    spans = -(-texts.lengths // WIDTH)
    rows = np.zeros((spans.sum(), WIDTH), np.int32)
    rows.ravel()[ranges((np.cumsum(spans) - spans) * WIDTH, texts.lengths)] = texts.rows
    return rows, np.repeat(np.arange(len(spans), dtype=np.int32), spans)


def packed(texts: Features, labels: np.ndarray, weights: np.ndarray, chosen: np.ndarray) -> TextBatch:
    """The `chosen` texts in that order, as a stack of batches. One that is larger than a batch is cut."""
    rows, lengths = texts
    starts, lengths = (np.cumsum(lengths) - lengths)[chosen], lengths[chosen]
    spans = -(-lengths // WIDTH)
    # Few texts still need many steps.
    usual = int(min(np.clip(_BATCH_FEATURES / lengths.mean(), *_BATCH_TEXTS), -(-len(chosen) // 16)))
    height = int(max(usual * spans.mean(), min(spans.max(), _BATCH_FEATURES // WIDTH)))
    room = usual + usual // 2
    spans, lengths = np.minimum(spans, height), np.minimum(lengths, height * WIDTH)

    before = np.append(0, np.cumsum(spans))
    bounds, firsts = before.tolist(), [0]
    while (first := firsts[-1]) < len(chosen):
        firsts.append(min(bisect_right(bounds, bounds[first] + height) - 1, first + room))
    size, sizes = len(firsts) - 1, np.diff(firsts)
    batch, opener = np.repeat(np.arange(size), sizes), np.repeat(firsts[:-1], sizes)
    seats, first_strips = np.arange(len(chosen)) - opener, batch * height + before[:-1] - before[opener]

    stack = TextBatch(
        np.zeros((size, height, WIDTH), np.int32),
        np.zeros((size, height), np.int32),
        np.zeros((size, room, labels.shape[1]), np.int32),
        np.zeros((size, room), np.float32),
    )
    stack.rows.ravel()[ranges(first_strips * WIDTH, lengths)] = rows[ranges(starts, lengths)]
    stack.owners.ravel()[ranges(first_strips, spans)] = np.repeat(seats, spans)
    stack.labels[batch, seats], stack.weights[batch, seats] = labels[chosen], weights[chosen]
    return stack


class Examples:
    """Texts as a bag's features, with their labels' numbers. If `strict`, a new label is refused."""

    def __init__(self, bag: TextBag, classes: Classes, texts: Any, labels: Any, strict: bool = False) -> None:
        texts, self.labels = text_list(texts), classes.numbers(labels, strict)
        if len(texts) != len(self.labels) or not texts:
            raise InputError(
                f"Each text needs a label. Received: {len(texts):,} texts, {len(self.labels):,} labels"
            )
        pieces = map_pieces(partial(features, bag), texts)
        self.features = Features(*map(np.concatenate, zip(*pieces, strict=True)))

    def batches(self, chosen: np.ndarray | None = None, weights: np.ndarray | None = None) -> tf.data.Dataset:
        """Each a `TextBatch`; by default of all the texts, with weights of 1."""
        chosen = np.arange(len(self.labels)) if chosen is None else chosen
        weights = np.ones(len(self.labels)) if weights is None else weights
        with tf.device("CPU"):
            return tf.data.Dataset.from_tensor_slices(packed(self.features, self.labels, weights, chosen))
