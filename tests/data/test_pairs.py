from collections import Counter

import numpy as np
import pytest

import tfwv
from tests.toy import topic_sentences
from tfwv.data import blocks


def spelled(corpus, dataset):
    words = corpus.vocabulary.words
    return [(words[a], words[b]) for a, b in dataset.as_numpy_iterator()]


def test_the_worked_example():
    corpus = tfwv.Corpus.from_texts(["We do not eat meat."], min_count=1)
    expected = (
        "<start>→we we→<start> we→do do→we do→not not→do not→eat eat→not eat→meat meat→eat meat→. .→meat "
        ".→<end> <end>→."
    )
    assert ["→".join(pair) for pair in spelled(corpus, tfwv.data.pairs(corpus, window=1))] == expected.split()


@pytest.mark.parametrize(("window", "markers"), [(1, True), (3, False), (12, True)])
def test_pairs_equal_a_double_loop_across_chunks(window, markers, monkeypatch):
    monkeypatch.setattr(blocks, "CHUNK_PAIRS", 50)
    sentences = topic_sentences(30)
    corpus = tfwv.Corpus.from_tokens(sentences, min_count=4, markers=markers)
    expected = []
    for sentence in sentences:
        kept = [word for word in sentence if word in corpus.vocabulary]
        kept = ["<start>", *kept, "<end>"] if markers else kept
        expected += [
            (a, b) for i, a in enumerate(kept) for j, b in enumerate(kept) if 0 < abs(i - j) <= window
        ]
    dataset = tfwv.data.pairs(corpus, window)
    assert spelled(corpus, dataset) == expected
    assert len(dataset) == len(expected)


def test_labeled_pairs_add_fresh_noise_words_by_count():
    corpus = tfwv.Corpus.from_tokens([["a"] * 16 + ["b"]] * 40, markers=False)
    dataset = tfwv.data.labeled_pairs(corpus, window=2, negatives=4).batch(10**6)
    (centers, words), labels = next(dataset.as_numpy_iterator())
    true = np.array(list(tfwv.data.pairs(corpus, window=2).as_numpy_iterator()))
    assert (labels.reshape(-1, 5) == [1, 0, 0, 0, 0]).all()
    assert (centers.reshape(-1, 5) == true[:, :1]).all()
    assert (words[labels == 1] == true[:, 1]).all()
    noise = Counter(corpus.vocabulary.words[i] for i in words[labels == 0])
    assert set(noise) == {"a", "b"}
    assert noise["a"] / noise["b"] == pytest.approx(8, rel=0.1)  # 16 ** 0.75
    assert (next(dataset.as_numpy_iterator())[0][1] != words).any()
