"""The graph behind a SavedModel's signatures."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from tfwv.errors import InputError
from tfwv.nn.text.word_lookup import WordLookup, add_unseen
from tfwv.text import RESERVED, START, UNKNOWN, Tokenizer, Vocabulary
from tfwv.word_vectors import WordVectors

TOP = 10
MAX_RESULTS = 10_000_000  # words × k in one request
_SCORES_A_STEP = 2**26

Outputs = dict[str, tf.Tensor]


class LanguageModel(Protocol):
    """What `next_words` needs of a model. `NeuralLM` is one.

    >>> import tfwv
    >>> tfwv.models.NeuralLM(tfwv.Vocabulary.from_words(["cat"]), dim=4, history=3).history_length
    3
    """

    @property
    def history_length(self) -> int:
        """How many words it reads."""

    def top_k(self, history_ids: tf.Tensor, k: int) -> tuple[tf.Tensor, tf.Tensor]:
        """The log probabilities and ids, each [batch, k], of what follows int32 ids [batch, history].

        It raises `InputError` if the model cannot predict from the left alone.
        """


def traced(method: Callable[..., Outputs], *inputs: tf.TensorSpec) -> Any:
    """A signature that checks its inputs' shapes itself, as TensorFlow Serving does not."""

    @wraps(method)
    def checked(*tensors: tf.Tensor) -> Outputs:
        return method(*(tf.ensure_shape(t, spec.shape) for t, spec in zip(tensors, inputs, strict=True)))

    return tf.function(checked, autograph=False).get_concrete_function(*inputs)


def widths(k: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A request's `k` as a column, [1 or rows, 1], and its largest value. A bad one fails the request."""
    each = tf.reshape(k, [-1, 1])
    fits = (tf.rank(k) <= 1) & ((tf.size(k) == 1) | (tf.size(k) == rows))
    allowed = fits & tf.reduce_all((each >= 1) & (each <= MAX_RESULTS // tf.maximum(rows, 1)))
    rule = f"k must be at least 1, given once or once a row, with at most {MAX_RESULTS:,} results. Received:"
    with tf.control_dependencies([tf.debugging.Assert(allowed, [rule, k])]):
        return tf.identity(each), tf.maximum(tf.reduce_max(each), 1)


class Service(tf.Module):
    """Holds the tables as variables, which unlike constants do not count toward a graph's 2 GB limit."""

    def __init__(self, vectors: WordVectors, tokens_only: bool, language_model: LanguageModel | None) -> None:
        super().__init__()
        vocabulary = vectors.vocabulary
        if tokens_only:
            vocabulary = Vocabulary(
                vocabulary.words, vocabulary.counts, Tokenizer("given"), vocabulary.phrases
            )
        self._lookup = WordLookup(vocabulary, vectors.lower_case_fallback and not tokens_only)
        self._size = len(vectors)
        self._words = tf.Variable(tf.constant(vocabulary.words), trainable=False)
        self._scale = tf.Variable(vectors.scale, trainable=False)
        self._table = tf.Variable(vectors.vectors, trainable=False)
        self._subwords = vectors.subwords
        if vectors.subword_vectors is not None:
            self._subword_table = tf.Variable(vectors.subword_vectors, trainable=False)
        self._predict: Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]] | None = None
        if language_model is not None:
            # A closure, because as an attribute the whole model would be saved, optimizer and all.
            self._predict = lambda ids: language_model.top_k(ids, min(TOP, len(vectors)))
            self._history = language_model.history_length

    def traced_signatures(self) -> dict[str, Any]:
        words, texts = tf.TensorSpec([None], tf.string, "words"), tf.TensorSpec([None], tf.string, "texts")
        signatures = {
            "serving_default": traced(self.embed_words, words),
            "similar": traced(self.similar, words),
            "similar_k": traced(self.similar_k, words, tf.TensorSpec(None, tf.int32, "k")),
            "embed_text": traced(self.embed_text, texts),
        }
        if self._predict is not None:
            try:
                signatures["next_words"] = traced(self.next_words, texts)
                self._model_variables = list(signatures["next_words"].variables)  # only those that it uses
            except InputError as error:
                warnings.warn(f"The SavedModel has no next_words signature. {error}", stacklevel=3)
        return signatures

    def embed_words(self, words: tf.Tensor) -> Outputs:
        ids = self._lookup.word_ids(words)
        return {"vectors": self._vectors(words, ids), "known": ids != UNKNOWN}

    def embed_text(self, texts: tf.Tensor) -> Outputs:
        ngrams = self._subwords and self._subword_table
        vectors, known = self._lookup.text_means(texts, self._whole_table(), self._subwords, ngrams)
        return {"vectors": tf.ensure_shape(vectors, [None, self._table.shape[1]]), "known": known}

    def similar(self, words: tf.Tensor) -> Outputs:
        outputs = self.similar_k(words, tf.constant(TOP))
        return outputs | {name: tf.ensure_shape(outputs[name], [None, TOP]) for name in ("words", "scores")}

    def similar_k(self, words: tf.Tensor, k: tf.Tensor) -> Outputs:
        """`k` is one number, or one for each word, as TensorFlow Serving's row format gives it."""
        each, k = widths(k, tf.size(words))
        ids = self._lookup.word_ids(words)
        vectors = self._vectors(words, ids)
        queries = tf.math.divide_no_nan(vectors, tf.norm(vectors, axis=1, keepdims=True))
        table, scale = self._whole_table(), tf.convert_to_tensor(self._scale)
        scores, rows = self._best(
            lambda part: tf.matmul(queries[part], table, transpose_b=True) * scale, queries, k + 1
        )

        # Drop the word itself, and fill with empty strings where there are fewer than k neighbors.
        wanted = (rows + RESERVED != ids[:, None]) & tf.reduce_any(queries != 0, axis=1, keepdims=True)
        filler = [[0, 0], [0, k + 1 - tf.shape(rows)[1]]]
        scores, order = tf.math.top_k(
            tf.pad(tf.where(wanted, scores, -np.inf), filler, constant_values=-np.inf), k
        )
        neighbors = tf.gather(self._words, tf.gather(tf.pad(rows, filler), order, batch_dims=1) + RESERVED)
        found = (scores > -np.inf) & (tf.range(k) < each)
        return {
            "words": tf.where(found, neighbors, ""),
            "scores": tf.where(found, scores, 0.0),
            "known": ids != UNKNOWN,
        }

    def next_words(self, texts: tf.Tensor) -> Outputs:
        assert self._predict is not None
        ids = tf.ragged.map_flat_values(self._lookup.token_ids, self._lookup.tokens(texts))
        places = ids.row_limits()[:, None] + tf.range(-self._history, 0, dtype=tf.int64)
        places = tf.where(places >= ids.row_starts()[:, None], places + 1, 0)
        history = tf.gather(tf.concat([[START], ids.values], axis=0), places)
        log_probabilities, following = self._predict(tf.ensure_shape(history, [None, self._history]))
        return {"words": tf.gather(self._words, following), "probabilities": tf.exp(log_probabilities)}

    def _whole_table(self) -> tf.Tensor:
        """Gathering from the variable itself would make every later read of it copy the table."""
        return tf.convert_to_tensor(self._table)

    def _vectors(self, words: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        vectors = tf.gather(self._whole_table(), tf.maximum(ids - RESERVED, 0))
        vectors *= tf.cast(ids != UNKNOWN, vectors.dtype)[:, None]  # much quicker than `where`
        if self._subwords is not None:
            vectors = add_unseen(vectors, words, ids, self._subwords, self._subword_table, self._lookup.spell)
        return tf.ensure_shape(vectors, [None, self._table.shape[1]])

    def _best(
        self, scores_of: Callable[[slice], tf.Tensor], queries: tf.Tensor, k: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The best scores and rows, a few queries at a time so that a large request fits in memory."""
        step = max(_SCORES_A_STEP // self._size, 1)
        steps = tf.maximum((tf.shape(queries)[0] + step - 1) // step, 1)

        def search(i: tf.Tensor, scores: tf.TensorArray, rows: tf.TensorArray) -> tuple:
            best = tf.math.top_k(scores_of(slice(i * step, (i + 1) * step)), tf.minimum(k, self._size))
            return i + 1, scores.write(i, best.values), rows.write(i, best.indices)

        empty = [tf.TensorArray(dtype, steps, infer_shape=False) for dtype in (tf.float32, tf.int32)]
        _, scores, rows = tf.while_loop(lambda i, *_: i < steps, search, (0, *empty), parallel_iterations=1)
        return tf.ensure_shape(scores.concat(), [None, None]), tf.ensure_shape(rows.concat(), [None, None])
