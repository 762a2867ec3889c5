import numpy as np
import pytest

import tfwv
from tests.toy import TOPICS, topic_purity, topic_sentences
from tfwv.training import Settings, train


def new_topics(number):
    return [[f"{name}{number}{letter}" for letter in "abcdefgh"] for name in ("new", "also")]


def write(path, topics):
    path.write_text("".join(" ".join(line) + "\n" for line in topic_sentences(2000, topics=topics)))
    return path


def update(tmp_path, old, number, **settings):
    """Trains on two new topics and the first old one."""
    corpus = write(tmp_path / f"{number}.txt", [TOPICS[0], *new_topics(number)])
    return train(corpus, tmp_path / f"run{number}", Settings(init_from=old, **settings), verbose=False)


def test_ten_updates_keep_the_old_words_and_learn_the_new(topics_file, tmp_path):
    train(topics_file, tmp_path / "run0", Settings(dim=32), verbose=False)
    for number in range(1, 11):
        vectors = update(tmp_path, tmp_path / f"run{number - 1}", number)
    assert len(vectors) == 40 + 10 * 16
    assert topic_purity(vectors) > 0.95
    assert all(topic_purity(vectors, new_topics(number)) > 0.9 for number in range(1, 11))


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "hierarchical"},
        {"objective": "nce", "subwords": True},
        {"model": "cbow", "objective": "softmax"},
        {"model": "lm"},
        {"model": "glove", "weighting": "flat", "subwords": True},
    ],
)
def test_every_objective_continues(settings, topics_file, tmp_path):
    train(topics_file, tmp_path / "old", Settings(dim=16, **settings), verbose=False)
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


def test_a_continued_run_keeps_the_old_ones_loss(topics_file, tmp_path):
    kept = {"negatives": 9, "subsample": 0.02, "noise_exponent": 0.5}
    train(topics_file, tmp_path / "old", Settings(dim=8, epochs=1, **kept), verbose=False)
    update(tmp_path, tmp_path / "old", 1, epochs=1)
    assert kept.items() <= tfwv.load_model(tmp_path / "run1").get_config().items()
