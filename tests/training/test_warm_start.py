import numpy as np
import pytest

import tfwv
from tests.toy import TOPICS, topic_purity, topic_sentences
from tfwv.training import Settings, train
from tfwv.vectors.run import read_record


def new_topics(number):
    return [[f"{name}{number}{letter}" for letter in "abcdefgh"] for name in ("new", "also")]


def write(path, topics):
    path.write_text("".join(" ".join(line) + "\n" for line in topic_sentences(2000, topics=topics)))
    return path


def update(tmp_path, old, number, **settings):
    """Trains on two new topics and the first old one."""
    corpus = write(tmp_path / f"{number}.txt", [TOPICS[0], *new_topics(number)])
    return train(corpus, tmp_path / f"run{number}", Settings(init_from=old, **settings), verbose=False)


def test_repeated_updates_keep_the_old_words_and_learn_the_new(topics_file, tmp_path):
    train(topics_file, tmp_path / "run0", Settings(dim=32, epochs=5), verbose=False)
    for number in range(1, 4):
        vectors = update(tmp_path, tmp_path / f"run{number - 1}", number)
    assert len(vectors) == 40 + 3 * 16
    assert topic_purity(vectors) > 0.95
    assert all(topic_purity(vectors, new_topics(number)) > 0.9 for number in range(1, 4))


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "hierarchical"},
        {"objective": "nce", "subwords": True, "buckets": 5000},
        {"model": "lm"},
        {"model": "glove", "weighting": "flat", "subwords": True, "buckets": 5000},
    ],
)
def test_every_objective_continues(settings, topics_file, tmp_path):
    train(
        topics_file,
        tmp_path / "old",
        Settings(dim=16, epochs=10 if "weighting" in settings else 5, **settings),
        verbose=False,
    )
    vectors = update(tmp_path, tmp_path / "old", 1)
    assert topic_purity(vectors) > 0.9
    assert topic_purity(vectors, new_topics(1)) > 0.8


def test_frozen_words_keep_their_vectors_and_unseen_ones_can_go(topics_file, tmp_path):
    old = train(topics_file, tmp_path / "old", Settings(model="cbow", dim=16, keep_case=True), verbose=False)
    old.save(tmp_path / "old.bin", format="word2vec-binary")
    for number, source in enumerate(["old", "old.bin"]):
        vectors = update(tmp_path, tmp_path / source, number, freeze=True)
        np.testing.assert_allclose(vectors.vectors[:40], old.vectors, atol=1e-6)
        assert topic_purity(vectors, new_topics(number)) > 0.8
    vectors = update(tmp_path, tmp_path / "run0", 2, drop_unseen=True, freeze=True)
    np.testing.assert_array_equal(vectors["reda"], old["reda"])
    assert set(vectors.words) == {word for topic in [TOPICS[0], *new_topics(2)] for word in topic}
    assert vectors.vocabulary.tokenizer.keep_case
    for settings, message in [({"dim": 8}, "16 dimensions"), ({"objective": "nce"}, "those of the old run")]:
        with pytest.raises(tfwv.InputError, match=message):
            update(tmp_path, tmp_path / "old", 3, **settings)


def recipe_of(run):
    return read_record(run)["recipe"]


def test_a_continued_run_keeps_all_that_shaped_the_old_one_and_is_not_repeated(topics_file, tmp_path):
    kept = {
        "model": "cbow",
        "negatives": 9,
        "subsample": 0.02,
        "context": "left",
        "num_sampled": 7,
        "epochs": 1,
    }
    run = tmp_path / "run"
    train(topics_file, run, Settings(dim=8, min_count=2, **kept), verbose=False)
    before, corpus = recipe_of(run), write(tmp_path / "new.txt", new_topics(1))
    (run / "model.keras").unlink()
    for _ in range(2):
        vectors = train(corpus, run, Settings(init_from=run), resume=True, overwrite=True, verbose=False)
    assert recipe_of(run) == before | {"init_from": "run"}
    assert vectors.counts[40:].sum() == len(corpus.read_text().split())


def test_a_continued_svd_keeps_its_counting_and_its_old_words(topics_file, tmp_path):
    old = train(topics_file, tmp_path / "old", Settings(model="svd", dim=16, weighting="flat"), verbose=False)
    vectors = update(tmp_path, tmp_path / "old", 1)
    assert recipe_of(tmp_path / "run1") == recipe_of(tmp_path / "old") | {"init_from": "old"}
    np.testing.assert_array_equal(vectors["doga"], old["doga"])
    assert topic_purity(vectors, new_topics(1)) > 0.9


@pytest.mark.parametrize(
    ("words", "settings", "added"),
    [
        (["cats", "purr"], {}, {"!", "new", "york"}),
        (["Cats", "purr"], {}, {"!", "New", "York"}),
        (["cats", "purr"], {"tokenizer": "whitespace"}, {"Cats", "purr!", "New", "York"}),
        (["cats", "purr"], {"phrases": tfwv.text.Phrases([("new", "york")])}, {"!", "new_york"}),
    ],
)
def test_text_that_continues_a_file_is_read_by_the_settings_and_the_files_case(
    words, settings, added, tmp_path
):
    tfwv.WordVectors(words, np.eye(2)).save(tmp_path / "old.txt", "glove")
    texts = ["Cats purr! New York"] * 9
    vectors = tfwv.train(texts, model="svd", init_from=tmp_path / "old.txt", verbose=False, **settings)
    assert set(vectors.words) - set(words) == added


def test_warm_start_in_python_brings_the_old_settings(topics):
    old = tfwv.models.SkipGram(topics.vocabulary, 4, window=2, negatives=9, learning_rate=0.05)
    model = tfwv.models.SkipGram(topics.vocabulary, 4, window=3)
    model.compile()
    tfwv.training.warm_start(model, old, topics.counts)
    assert (model.recipe.window, model.objective.negatives) == (3, 9)
    assert float(model.optimizer.learning_rate) == pytest.approx(0.05)
