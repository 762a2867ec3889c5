"""Labels as a user gives them, and as a model's numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from tfwv.errors import InputError
from tfwv.io.values import is_frame, is_missing

Label = str | int | float | bool


def label_lists(labels: Any) -> tuple[list[list[Label]], bool]:
    """Each text's labels as a list of Python's values, and whether any came as a list."""
    if is_frame(labels):
        labels = np.asarray(labels)
    if callable(getattr(labels, "numpy", None)):
        labels = labels.to_list() if hasattr(labels, "row_splits") else labels.numpy()
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        if labels.shape[1] > 1 and labels.dtype.kind in "biuf" and np.isin(labels, (0, 1)).all():
            raise InputError(
                "The labels are one-hot. Give each text's label itself, or a list of its labels."
            )
        labels = labels[:, 0] if labels.shape[1] == 1 else labels
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise InputError(
            f"labels must hold a label, or a list of them, for each text. Received: {labels!r:.60}"
        )
    rows = list(labels)
    kinds = set(map(type, rows))
    if kinds <= {str, int}:
        return [[row] for row in rows], False
    lists = {kind for kind in kinds if issubclass(kind, list | tuple | Set | np.ndarray)}
    rows = [
        sorted(row, key=str) if isinstance(row, Set) else row if type(row) in lists else [row] for row in rows
    ]
    return [list(dict.fromkeys(_plain(label, i) for label in row)) for i, row in enumerate(rows)], bool(lists)


def _plain(label: Any, row: int) -> Label:
    label = label.item() if isinstance(label, np.generic) else label
    if is_missing(label):
        raise InputError(f"The text at position {row} has no label. Leave such texts out.")
    if not isinstance(label, str | bytes | int | float):
        raise InputError(f"A label must be a string, a number or a truth value. Received: {label!r:.60}")
    return label.decode() if isinstance(label, bytes) else label


@dataclass(frozen=True)
class Classes:
    """The labels that a classifier knows.

    Attributes:
        labels: A class's number is its position here.
        counts: How many training texts had each.
        per_text: If a text has a list of labels, the fewest and the most that one had.
    """

    labels: tuple[Label, ...]
    counts: tuple[int, ...]
    per_text: tuple[int, int] | None = None

    @classmethod
    def of(cls, labels: Any) -> Self:
        """The classes of a label, or a list of labels, for each text. They are sorted if they can be."""
        rows, are_lists = label_lists(labels)
        counts = Counter(chain.from_iterable(rows))
        if len(counts) < 2:
            raise InputError(f"A classifier needs at least two different labels. Received: {list(counts)}")
        found: list[Any] = list(counts)
        with suppress(TypeError):
            found = sorted(found)
        sizes = list(map(len, rows))
        return cls(
            tuple(found),
            tuple(counts[label] for label in found),
            (min(sizes), max(sizes)) if are_lists else None,
        )

    def numbers(self, labels: Any, strict: bool) -> np.ndarray:
        """[texts, most labels]: each label's number plus 1; 0 pads, and unless `strict` is a new label."""
        rows, _ = label_lists(labels)
        index = {label: number for number, label in enumerate(self.labels, 1)}
        flat = list(chain.from_iterable(rows))
        found = np.array([index.get(label, 0) for label in flat], np.int32)
        if not found.all() and (strict or not found.any()):
            raise InputError(
                f"The classifier has no label {flat[found.argmin()]!r}, but: {str(self.labels[:10])[1:-1]}."
            )
        sizes = np.fromiter(map(len, rows), int, len(rows))
        numbers = np.zeros((len(rows), sizes.max(initial=1)), np.int32)
        numbers[np.arange(numbers.shape[1]) < sizes[:, None]] = found
        return numbers

    def text_weights(self, numbers: np.ndarray, class_weight: Any, sample_weight: Any = None) -> np.ndarray:
        """Each text's own weight times the mean of its classes'. `"balanced"` gives classes equal totals."""
        by_class = np.ones(len(self.labels))
        if isinstance(class_weight, Mapping):
            self.numbers(list(class_weight), strict=True)
            by_class = np.array([class_weight.get(label, 1) for label in self.labels], float)
        elif isinstance(class_weight, str) and class_weight == "balanced":
            counts = np.maximum(np.bincount(numbers.ravel(), minlength=len(self.labels) + 1)[1:], 1)
            by_class = counts.mean() / counts
        elif class_weight is not None:
            raise InputError(
                f"class_weight must be 'balanced', or a dict by label. Received: {class_weight!r:.60}"
            )
        sizes = np.count_nonzero(numbers, axis=1)
        weights = np.where(sizes, np.append(0, by_class)[numbers].sum(1) / np.maximum(sizes, 1), 1)
        own = np.ones(len(weights)) if sample_weight is None else np.asarray(sample_weight, float)
        if own.shape != weights.shape or not ((weights := weights * own).min() >= 0 < weights.sum() < np.inf):
            raise InputError("There must be a finite weight for each text, none negative and not all 0.")
        return weights / weights.mean()

    def likely(self, chances: np.ndarray, independent: bool) -> list[Any]:
        """The answer for each row of `chances`, which add up to 1 unless they are `independent`."""
        if self.per_text is None:
            return [self.labels[number] for number in chances.argmax(1).tolist()]
        bar = 0.5 if independent else chances.max(1, keepdims=True) / 3
        sizes, ranked = np.clip((chances > bar).sum(1), *self.per_text), np.argsort(-chances)
        return [
            [self.labels[number] for number in row[:size]] for row, size in zip(ranked, sizes, strict=True)
        ]
