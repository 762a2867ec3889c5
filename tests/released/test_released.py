"""What users stored with each release still opens, whole. `write.py` made the archives."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.released.write import RUNS, TEXTS, WORDS
from tests.toy import topic_purity
from tfwv.training import Settings, train

TOPICS = [[topic + letter for letter in "abcdefgh"] for topic in ("red", "dog", "sea", "jazz")]


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda p: p.name)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def answers(stored):
    return dict(np.load(stored / "answers.npz"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_its_vectors_its_model_and_its_optimizer(name, stored, answers):
    vectors, model = tfwv.WordVectors.load(stored / name), tfwv.load_model(stored / name)
    np.testing.assert_array_equal(vectors[WORDS], answers[f"{name}.words"])
    np.testing.assert_allclose(model.word_vectors()[WORDS], answers[f"{name}.words"], atol=1e-5)
    if name != "subwords":  # whose unknown words now count in a text
        np.testing.assert_allclose(vectors.embed_texts(TEXTS[:2])[0], answers[f"{name}.texts"], atol=1e-6)
    sums = [np.abs(variable.numpy()).sum() for variable in model.optimizer.variables]
    np.testing.assert_allclose(sorted(sums), sorted(answers[f"{name}.sums"]), rtol=1e-6)


def test_unseen_words_and_next_words(stored, answers):
    np.testing.assert_allclose(
        tfwv.WordVectors.load(stored / "subwords")["redda"], answers["subwords.unseen"]
    )
    chances = [chance for _, chance in tfwv.load_model(stored / "lm").next_words("reda redb", top=3)]
    np.testing.assert_allclose(chances, answers["lm.next"], rtol=1e-4)


@pytest.mark.parametrize("name", ["ids", "spelled", "tied", "tree", "negative", "full"])
def test_a_keras_file_with_our_layers(name, stored, answers):
    inputs = tf.constant(TEXTS) if name in ("ids", "spelled") else np.arange(12).reshape(3, 4)
    model = tfwv.load_model(stored / f"{name}.keras")
    np.testing.assert_allclose(model(inputs), answers[f"{name}.keras"], atol=1e-5)


def test_a_vocabulary_and_a_count_matrix(stored, answers):
    assert tfwv.Vocabulary.load(stored / "vocabulary").encode(" ".join(TEXTS)) == list(answers["vocabulary"])
    matrix = tfwv.data.CooccurrenceMatrix.load(stored / "counts")
    np.testing.assert_array_equal(matrix.to_scipy().toarray(), answers["counts"])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("unfinished", {}),
        ("unfinished-cbow", {"model": "cbow", "position_dims": 2}),
        ("unfinished-glove", {"model": "glove"}),
    ],
)
def test_an_unfinished_run_goes_on(name, settings, stored, tmp_path, capsys):
    shutil.copytree(stored / f".{name}.work", tmp_path / f".{name}.work")
    vectors = train(
        stored / "corpus.txt", tmp_path / name, Settings(dim=4, epochs=3, **settings), resume=True
    )
    assert "Resuming in epoch 2" in capsys.readouterr().err
    assert "İzmir" in vectors
    assert len(tfwv.vectors.run.read_record(tmp_path / name)["history"]["loss"]) == 3
    if not settings:
        assert topic_purity(vectors, TOPICS) > 0.8


def test_a_finished_run_is_left_alone_and_can_be_continued(stored, tmp_path, capsys):
    shutil.copytree(stored / "skipgram", tmp_path / "old")
    train(stored / "corpus.txt", tmp_path / "old", Settings(dim=4, epochs=2, phrases=True), resume=True)
    assert "already finished" in capsys.readouterr().err
    vectors = train(
        stored / "corpus.txt", tmp_path / "new", Settings(init_from=tmp_path / "old"), verbose=False
    )
    assert vectors.words == tfwv.WordVectors.load(tmp_path / "old").words
