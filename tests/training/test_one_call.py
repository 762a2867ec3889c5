"""`tfwv.train`, on everything that it takes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tfwv
from tests.toy import topic_purity, topic_sentences

LINES = topic_sentences(1000)
TEXTS = [" ".join(line) for line in LINES]


def svd(data, **settings):
    return tfwv.train(data, model="svd", dim=8, verbose=False, **settings)


def test_every_form_of_the_same_data_gives_the_same_vectors(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    corpus = tfwv.Corpus.from_texts(TEXTS)
    corpus.save(tmp_path / "corpus")
    expected = svd(TEXTS)
    assert topic_purity(expected) > 0.9
    forms = [
        str(tmp_path / "a.txt"),
        [tmp_path / "a.txt"],
        pd.Series(TEXTS),
        np.array(TEXTS),
        iter(TEXTS),
        LINES,
    ]
    for data in [*forms, corpus, tmp_path / "corpus"]:
        np.testing.assert_array_equal(svd(data).vectors, expected.vectors)
    np.testing.assert_array_equal(
        svd(pd.DataFrame({"n": 0, "t": TEXTS}), column="t").vectors, expected.vectors
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "corpus"]


def test_a_saved_matrix_is_trained_from_as_it_was_counted(tmp_path):
    tfwv.data.CooccurrenceMatrix.count(tfwv.Corpus.from_texts(TEXTS), window=2).save(tmp_path / "counts")
    expected = svd(TEXTS, window=2, subsample=0)
    np.testing.assert_array_equal(svd(tmp_path / "counts", out=tmp_path / "run").vectors, expected.vectors)
    assert tfwv.vectors.run.read_record(tmp_path / "run")["recipe"]["window"] == 2
    for settings, message in [({"window": 3}, "window 2"), ({"model": "cbow"}, "svd or glove")]:
        with pytest.raises(tfwv.InputError, match=message):
            tfwv.train(tmp_path / "counts", **settings)


def test_the_fast_preset_needs_no_tensorflow():
    script = "import sys, tfwv; tfwv.train(['a cat, a dog'] * 9, preset='fast')['cats']; "
    script += "print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_best_preset_joins_and_spells(capsys):
    vectors = tfwv.train(TEXTS, preset="best", dim=16, epochs=3, buckets=999)
    assert topic_purity(vectors) > 0.9
    assert vectors.most_similar("jazzz", top=1)[0][0].startswith("jazz")
    assert "Training" in capsys.readouterr().err
