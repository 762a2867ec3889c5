"""Scoring the vectors after each epoch."""

from collections.abc import Callable, Iterable

import keras

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, path_list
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

    Attributes:
        results: The latest epoch's evaluations.
    """

    def __init__(
        self,
        files: StrPath | Iterable[StrPath],
        word_vectors: Callable[[], WordVectors] | None = None,
        *,
        limit: int | None = None,
    ) -> None:
        super().__init__()
        self._files = [read_evaluation_file(path) for path in path_list(files)]
        names = [file.name for file in self._files]
        if len(set(names)) < len(names):
            raise InputError(f"Scores are logged by file name, so the names must differ. Received: {names}")
        self._word_vectors = word_vectors
        self._limit = limit
        self.results: list[Evaluation] = []

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        vectors = (self._word_vectors or self.model.word_vectors)()
        self.results = [evaluate(vectors, file, self._limit) for file in self._files]
        if logs is not None:
            for result in self.results:
                logs[result.name] = result.score
                logs[f"{result.name}_coverage"] = result.coverage
