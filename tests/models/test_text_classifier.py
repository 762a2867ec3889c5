import json
import math
import random

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfwv
from tfwv import InputError, Vocabulary, WordVectors
from tfwv.cli import main
from tfwv.layers import TextBag
from tfwv.models import TextClassifier
from tfwv.models.text_batches import packed
from tfwv.models.text_features import Features, features
from tfwv.text import Phrases
from tfwv.text.subwords import Subwords

TOPICS = [[f"{topic}{i}" for i in range(6)] for topic in ("red", "dog", "sea")]


def texts_about(*topics, count=40, words=slice(None), seed=0):
    rng = random.Random(seed)
    chosen = ([rng.choice(TOPICS[topic][words]) for topic in topics * 2] for _ in range(count))
    return [f"The {' and '.join(each)}." for each in chosen]


def trained(texts, labels, jit_compile="auto", fit=None, **settings):
    model = TextClassifier.from_texts(texts, labels, **settings)
    model.compile(jit_compile=jit_compile)
    model.fit(texts, labels, verbose=0, **{"epochs": 3} | (fit or {}))
    return model


@pytest.fixture(scope="module")
def model():
    """The labels come sorted, and only the order of two words tells the last two apart."""
    texts = [*texts_about(0), *texts_about(1), *["not good, very bad"] * 40, *["not bad, very good"] * 40]
    labels = pd.Series(np.repeat([30, 7, -1, 1], 40), index=range(160, 0, -1))
    return trained(pd.Series(texts), labels, jit_compile=True, fit={"validation_split": 0.2, "epochs": None})


ASKED, RIGHT = ["RED3 red1", "a dog2", "not good at all", "very good"], [30, 7, -1, 1]


def test_labels_come_back_as_they_were_given(model):
    answers = model.classify([*ASKED, None, "\ud83d"])
    assert answers[:4] == RIGHT
    assert {type(answer) for answer in answers} == {int}
    assert (model.classify("dog1"), model.classify([])) == (7, [])
    assert model.history.history["val_accuracy"][-1] == 1


def test_evaluate_agrees_with_the_chances_and_counts_a_new_label_as_wrong(model):
    chances = model.predict(ASKED)[range(4), [3, 2, 0, 1]]
    assert model.evaluate(ASKED, RIGHT) == pytest.approx([-np.log(chances).mean(), 1], abs=1e-4)
    assert model.evaluate(ASKED, [30, 7, 1, 99])[1] == pytest.approx(0.5)


def test_saving_and_serving(model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = tfwv.load_model(tmp_path / "model.keras")
    assert loaded.classify(ASKED) == RIGHT
    loaded.export(tmp_path / "1")
    served = tf.saved_model.load(tmp_path / "1")
    answers = served.signatures["serving_default"](texts=tf.constant(ASKED))
    assert answers["labels"].numpy()[:, 0].tolist() == [b"30", b"7", b"-1", b"1"]
    np.testing.assert_allclose(answers["probabilities"], -np.sort(-model.predict(ASKED)), atol=1e-5)


@pytest.mark.parametrize("objective", ["softmax", "hierarchical"])
def test_several_labels_a_text(objective):
    groups = [(0,), (1,), (2,), (0, 1), (1, 2)]
    texts = [text for group in groups for text in texts_about(*group)]
    labels = [["rds"[topic] for topic in group] for group in groups for _ in range(40)]
    answers = trained(texts, labels, objective=objective).classify(texts_about(2, count=1) + texts[-1:])
    assert list(map(sorted, answers)) == [["s"], ["d", "s"]]


def test_class_weights_tip_a_doubtful_text():
    texts, labels = ["same words"] * 100, ["common"] * 80 + ["rare"] * 20
    model = trained(texts, labels, fit={"class_weight": {"rare": 12}})
    assert model.predict(texts[:1])[0, 1] == pytest.approx(0.75, abs=0.1)
    balanced = model.classes.text_weights(model.classes.numbers(labels, True), "balanced")
    assert balanced[:80].sum() == pytest.approx(balanced[80:].sum())


def test_vectors_carry_a_label_to_words_that_training_lacks():
    rng = np.random.default_rng(0)
    vectors = WordVectors(np.ravel(TOPICS), np.repeat(np.eye(3, 8), 6, 0) + rng.normal(0, 0.01, (18, 8)))
    seen, unseen = (
        [t for i in range(3) for t in texts_about(i, words=part)] for part in (slice(3), slice(3, 6))
    )
    labels = np.repeat([True, False, False], 40)
    assert np.mean(trained(seen, labels, vectors=vectors).classify(unseen) == labels) > 0.95


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["x", "x"], "two different labels"),
        (["a", "b", "c"], ["x", np.nan, "y"], "position 1 has no label"),
        (["a", "b"], np.eye(2), "one-hot"),
        (["", None], ["x", "y"], "blank"),
        (["a", "b", "c"], ["x", "y"], "3 texts, 2 labels"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(InputError, match=message):
        trained(texts, labels)


def test_the_bag_is_a_weighted_sum_of_distinct_rows():
    bag = TextBag(Vocabulary.from_words(["the", "cat"], [100, 1]), dim=2, bigrams=0)
    bag.embeddings.assign(np.vstack([np.ones((4, 2)), np.eye(2)]))
    the = 1 / math.sqrt(1 + math.log(100))
    model = keras.Sequential([keras.Input((), dtype="string"), bag])
    expected = [np.array([the, 1]) / math.hypot(the, 1), [0, 1], [0, 0]]
    np.testing.assert_allclose(model(tf.constant(["The cat the cat", "cat yak", ""])), expected, atol=1e-6)


@pytest.mark.parametrize("phrases", [None, Phrases([("a", "b")])])
@pytest.mark.parametrize("count", [3, 400])
def test_python_and_tensorflow_find_the_same_features(phrases, count):
    rng = random.Random(0)
    texts = ["x" * 1001] + [
        "".join(rng.choices("aab é.'\n\r  日", k=rng.randrange(30))) for _ in range(count)
    ]
    bag = TextBag(Vocabulary.from_words(["a", "b", "a_b", "."], phrases=phrases), 2, 999, Subwords(2, 3, 999))
    rows, lengths = features(bag, texts)
    assert [part.tolist() for part in np.split(rows, np.cumsum(lengths)[:-1])] == [
        sorted(row) for row in bag.features(texts).to_list()
    ]


def test_packing_keeps_each_text_with_its_label():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 300) ** 3
    numbers = np.arange(1, 301)
    stack = packed(
        Features(np.repeat(numbers, lengths), lengths), numbers[:, None], numbers, rng.permutation(300)
    )
    assert np.bincount(stack.rows.ravel())[1:].tolist() == lengths.tolist()
    for rows, owners, labels, weights in zip(*stack, strict=True):
        assert ((rows == labels[owners]) | (rows == 0)).all()
        assert (labels[:, 0] == weights).all()


def test_the_command_line(tmp_path, capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["classifier", *map(str, arguments)])
        assert stop.value.code == status
        return capsys.readouterr()

    table, out, asked = tmp_path / "table.csv", tmp_path / "model.keras", tmp_path / "asked.txt"
    frame = pd.DataFrame(
        {"kind": ["007"] * 40 + ["a, b"] * 40 + [None], "body": [*texts_about(0), *texts_about(1), "?"]}
    )
    frame.to_csv(table, index=False)
    asked.write_text("dog1\n\nred2\n")
    columns = ["--column", "body", "--label", "kind"]
    printed = run("train", table, *columns, "--out", out, "--json")
    assert json.loads(printed.out) == {"texts": 80, "classes": 2, "held_out_accuracy": 1}
    assert "1 of 81 rows have no label" in printed.err
    assert run("predict", out, asked).out.splitlines()[::2] == ["a, b", "007"]
    assert "--column" in run("predict", out, table, status=1).err
    assert "--overwrite" in run("train", table, *columns, "--out", out, status=1).err
    assert "Accuracy: 1.0000" in run("evaluate", out, table, *columns).out
