import keras
import numpy as np
import pytest

from tfwv import InputError, WordVectors
from tfwv.training.evaluation_callback import Evaluate


def test_scores_reach_the_logs_and_early_stopping(tmp_path):
    (tmp_path / "pairs.tsv").write_text("a b 3\na c 2\na d 1\na zebra 1\n")
    table = np.array([[1, 0], [1, 1], [0, 1], [-1, 0]])
    epochs = iter([[0, 1, 3, 2], [0, 1, 2, 3], [0, 3, 2, 1]])
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.word_vectors = lambda: WordVectors("abcd", table[next(epochs)])
    model.compile("sgd", "mse")
    callbacks = [Evaluate(tmp_path / "pairs.tsv"), keras.callbacks.EarlyStopping("pairs", mode="max")]
    history = model.fit(np.ones((1, 1)), np.ones((1, 1)), epochs=9, callbacks=callbacks, verbose=0).history
    assert history["pairs"] == pytest.approx([0.5, 1, -1])
    assert history["pairs_coverage"] == [0.75] * 3


def test_a_bad_file_fails_before_training(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        Evaluate([tmp_path / "missing.tsv"])
