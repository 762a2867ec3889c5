"""`WordVectors.recommend` as signatures of a SavedModel."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.export.service import TOP, LanguageModel, Outputs, Service, traced, widths
from tfwv.items.recommending import RECENCY, appeals, event_shares
from tfwv.text import RESERVED, UNKNOWN
from tfwv.word_vectors import WordVectors


class RecommendingService(Service):
    """Lists of items are `[batch, length]`, padded anywhere with "", and every output has a row a history."""

    def __init__(self, vectors: WordVectors, tokens_only: bool, language_model: LanguageModel | None) -> None:
        super().__init__(vectors, tokens_only, language_model)
        self._appeal = tf.Variable(appeals(vectors), trainable=False)
        self._shares = tf.Variable(event_shares(vectors.counts), trainable=False)

    def traced_signatures(self) -> dict[str, Any]:
        histories, exclude, among = (
            tf.TensorSpec([None, None], tf.string, name) for name in ("histories", "exclude", "among")
        )
        k = tf.TensorSpec(None, tf.int32, "k")
        return super().traced_signatures() | {
            "recommend": traced(self.recommend, histories),
            "recommend_k": traced(self.recommend_k, histories, k, exclude, among),
        }

    def recommend(self, histories: tf.Tensor) -> Outputs:
        outputs = self._recommend(histories, tf.constant(TOP))
        return outputs | {name: tf.ensure_shape(outputs[name], [None, TOP]) for name in ("items", "scores")}

    def recommend_k(
        self, histories: tf.Tensor, k: tf.Tensor, exclude: tf.Tensor, among: tf.Tensor
    ) -> Outputs:
        """`exclude` and `among` have a row for each history or one for all. An empty `among` allows all."""

        def for_each(rows: tf.Tensor) -> tf.Tensor:
            return tf.broadcast_to(rows, [tf.shape(histories)[0], tf.shape(rows)[1]])

        limited = tf.reduce_any(for_each(among != ""), axis=1)
        return self._recommend(
            histories, k, for_each(self._rows(exclude)), (for_each(self._rows(among)), limited)
        )

    def _recommend(
        self,
        histories: tf.Tensor,
        k: tf.Tensor,
        exclude: tf.Tensor | None = None,
        among: tuple[tf.Tensor, tf.Tensor] | None = None,
    ) -> Outputs:
        each, k = widths(k, tf.shape(histories)[0])
        table, appeal, shares = self._whole_table(), *map(tf.convert_to_tensor, (self._appeal, self._shares))
        rows = self._rows(histories)
        queries = self._queries(rows, table)
        fallback = tf.reduce_all(queries == 0, axis=1)
        banned = rows if exclude is None else tf.concat([rows, exclude], axis=1)

        def scores_of(part: slice) -> tf.Tensor:
            scores = tf.matmul(queries[part], table, transpose_b=True) * appeal
            lost = tf.where(fallback[part])
            scores = tf.tensor_scatter_nd_update(scores, lost, tf.tile(shares[None], [tf.shape(lost)[0], 1]))
            if among is not None:
                cells = _cells(among[0][part])
                rest = tf.where(among[1][part][:, None], -np.inf, scores)
                scores = tf.tensor_scatter_nd_update(rest, cells, tf.gather_nd(scores, cells))
            cells = _cells(banned[part])
            return tf.tensor_scatter_nd_update(scores, cells, tf.fill(tf.shape(cells)[:1], -np.inf))

        scores, best = self._best(scores_of, queries, k)
        filler = [[0, 0], [0, k - tf.minimum(k, self._size)]]
        scores = tf.pad(scores, filler, constant_values=-np.inf)
        found = (scores > -np.inf) & (tf.range(k) < each)
        return {
            "items": tf.where(found, tf.gather(self._words, tf.pad(best, filler) + RESERVED), ""),
            "scores": tf.where(found, scores, 0.0),
            "fallback": fallback,
        }

    def _rows(self, items: tf.Tensor) -> tf.Tensor:
        """The row of each item, and -1 for padding and unknown items."""
        ids = tf.reshape(self._lookup.word_ids(tf.reshape(items, [-1])), tf.shape(items))
        return tf.where((ids == UNKNOWN) | (items == ""), -1, ids - RESERVED)

    def _queries(self, rows: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        """The unit vector of each history, or zeros."""
        places = tf.where(rows >= 0)
        known = tf.gather_nd(rows, places)
        ages = tf.gather_nd(tf.cumsum(tf.cast(rows >= 0, tf.float32), axis=1, reverse=True), places)
        weights = ages**-RECENCY * tf.gather(tf.convert_to_tensor(self._scale), known)
        weighted = tf.gather(table, known) * weights[:, None]
        sums = tf.math.unsorted_segment_sum(weighted, places[:, 0], tf.shape(rows)[0])
        return tf.math.divide_no_nan(sums, tf.norm(sums, axis=1, keepdims=True))


def _cells(rows: tf.Tensor) -> tf.Tensor:
    """The (history, row) pairs of padded `rows`."""
    places = tf.where(rows >= 0)
    return tf.stack([places[:, 0], tf.cast(tf.gather_nd(rows, places), tf.int64)], axis=1)
