"""Scoring the vectors after each epoch."""

from collections.abc import Callable, Iterable
from typing import Any

import keras

from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath, path_list
from tfwv.items.evaluation import SessionScorer
from tfwv.items.held_out import HeldOut
from tfwv.vectors import Evaluation
from tfwv.vectors.evaluation import evaluate
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.word_vectors import WordVectors


class Evaluate(keras.callbacks.Callback):
    """Adds each file's score and coverage to the epoch's logs, as `NAME` and `NAME_coverage`.

    `NAME` is the file's name without suffixes. List this callback before those that read the logs:

        [Evaluate(["simlex999.txt"]), keras.callbacks.EarlyStopping("simlex999", mode="max")]

    Args:
        files: Analogy or word-pair files. They are read at once, so a bad one fails before training.
        word_vectors: Returns the vectors to score. By default, the model's `word_vectors`.
        limit: As for `WordVectors.evaluate`.
        sessions: Held-out lists of items. They add `recall`, `ndcg`, `mrr` and `coverage` at 10, with
            `knn_recall` and `popularity_recall`.
        training: The corpus that the model trains on, in which those two baselines are counted.

    Attributes:
        results: The latest epoch's evaluations.

    >>> vectors = WordVectors("abc", [[1, 0], [1, 1], [0, 1]])
    >>> callback = Evaluate(sessions=[["a", "b"]], word_vectors=lambda: vectors)
    >>> callback.on_epoch_end(0, logs := {})
    >>> logs["recall"]
    1.0
    """

    def __init__(
        self,
        files: StrPath | Iterable[StrPath] = (),
        word_vectors: Callable[[], WordVectors] | None = None,
        *,
        limit: int | None = None,
        sessions: Any = None,
        training: Corpus | None = None,
    ) -> None:
        super().__init__()
        self._files = [read_evaluation_file(path) for path in path_list(files)]
        names = [file.name for file in self._files]
        if len(set(names)) < len(names):
            raise InputError(f"Scores are logged by file name, so the names must differ. Received: {names}")
        self._word_vectors = word_vectors
        self._limit = limit
        self._scorer = None if sessions is None else SessionScorer(HeldOut.read(sessions), training)
        self.results: list[Evaluation] = []

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        vectors = (self._word_vectors or self.model.word_vectors)()
        self.results = [evaluate(vectors, file, self._limit) for file in self._files]
        if logs is not None:
            logs |= self._scorer.evaluate(vectors).as_logs() if self._scorer else {}
            for result in self.results:
                logs[result.name] = result.score
                logs[f"{result.name}_coverage"] = result.coverage
