"""Vectors for items that were never seen, fitted from their attributes."""

import warnings
from collections.abc import Iterable, Mapping
from itertools import chain, combinations

import numpy as np

from tfwv.errors import InputError
from tfwv.text import Vocabulary
from tfwv.vectors.feature_fit import FeatureFit
from tfwv.vectors.frequencies import estimated_counts
from tfwv.vectors.ridge import Ridge
from tfwv.vectors.table import Key, Table, as_key, require_finite

_NOISE, _RARE = 0.3, 5  # an item's noise is _NOISE + _RARE / count
_COMMON = 50
_PAIRED = 8  # an item with more attributes has too many pairs, and gains little from them
_TOLERANCE = 0.02


def with_attributes(table: Table, attributes: Mapping[Key, Iterable[Key] | Key]) -> Table:
    """See `WordVectors.with_attributes`."""
    if not hasattr(attributes, "items"):
        raise InputError(
            f"attributes must map each item to a list of attributes. Received: {type(attributes).__name__}"
        )
    require_finite(table.words, table.vectors)
    described: dict[str, dict[str, None]] = {}  # ordered sets
    for item, values in attributes.items():
        row = table.find(item)
        described.setdefault(as_key(item) if row is None else table.words[row], {}).update(_names(values))
    has_vector = np.count_nonzero(table.vectors, axis=1) > 0
    known = [
        word for word, filled in zip(table.words, has_vector, strict=True) if filled and word in described
    ]
    ids = {name: i for i, name in enumerate(dict.fromkeys(chain(*(described[item] for item in known))))}
    if not ids:
        raise InputError(
            f"No item that has a vector has attributes. The items are like {table.words[0]!r}. "
            f"Received: {list(described)[:3]}"
        )
    cold = [item for item in described if (row := table.find(item)) is None or not has_vector[row]]
    placed = [item for item in cold if not ids.keys().isdisjoint(described[item])]
    if left_out := len(cold) - len(placed):
        warnings.warn(
            f"{left_out:,} items share no attribute with a known item, and get no vector.", stacklevel=3
        )

    old, added = table.vocabulary, [item for item in placed if item not in table.vocabulary]
    grown = ((0, len(added)), (0, 0))
    vocabulary = Vocabulary([*old.words, *added], np.pad(old.counts, grown[0]), old.tokenizer, old.phrases)
    vectors = np.pad(table.by_id(table.vectors), grown)
    counts = np.pad(table.by_id(estimated_counts(table.counts)[:, None]), grown)[:, 0]
    rows = [vocabulary.index[item] for item in known + placed]
    features, offsets, size = _with_pairs(
        [sorted(ids[name] for name in described[item] if name in ids) for item in known + placed], len(ids)
    )
    ridge = Ridge(features, offsets, size, _NOISE + _RARE / np.maximum(counts[rows], 1), _COMMON)
    fit = FeatureFit(ridge, vectors[rows], _TOLERANCE)
    vectors[rows] = fit.vectors(own_share=1)
    result = table.from_vocabulary(
        vocabulary,
        vectors,
        None if table.output_vectors is None else np.pad(table.by_id(table.output_vectors), grown),
        table.subwords,
        table.subword_vectors,
        lower_case_fallback=table.lower_case_fallback,
        neighbors=table.neighbors,
    )
    result.held_out_cosine = fit.held_out_cosine
    return result


def _with_pairs(attributes: list[list[int]], size: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Each item's features, their offsets and their number.

    A pair of attributes is a feature too: red mugs are more alike than "red" and "mug" can each explain.
    """
    each = (
        [*own, *((1 + a) * size + b for a, b in combinations(own if len(own) <= _PAIRED else (), 2))]
        for own in attributes
    )
    lengths = np.array(list(map(len, attributes)))
    lengths += (lengths <= _PAIRED) * lengths * (lengths - 1) // 2
    distinct, features = np.unique(np.fromiter(chain.from_iterable(each), np.int64), return_inverse=True)
    return features.astype(np.int32), np.r_[0, lengths.cumsum()], len(distinct)


def _names(values: object) -> dict[str, None]:
    """One item's attributes, without the missing ones. A string is one attribute, not its letters."""
    listed = values if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]
    return dict.fromkeys(
        str(value) for value in listed if value is not None and value == value and value != ""
    )
