from itertools import product

import numpy as np
import pytest

from tfwv import InputError, WordVectors
from tfwv.threads import using_threads
from tfwv.vectors import feature_fit, tall
from tfwv.vectors.ridge import Ridge
from tfwv.vectors.search import unit


def language():
    """Words whose vectors are a stem's plus an ending's, off center as trained ones are."""
    rng = np.random.default_rng(0)
    stems = {"".join(rng.choice(list("bcdfghklmnpqrtvw"), 6)): rng.normal(size=24) for _ in range(40)}
    endings = {ending: rng.normal(size=24) for ending in ("ing", "ness", "able", "ism", "ously", "ation")}
    words = [stem + ending for stem, ending in product(stems, endings)]
    vectors = np.array([stems[word[:6]] + endings[word[6:]] + 0.5 for word in words])
    order = rng.permutation(len(words))
    return [words[i] for i in order], vectors[order]


def test_ridge_equals_the_normal_equations(monkeypatch):
    monkeypatch.setattr(tall, "_ROWS", 7)
    rng = np.random.default_rng(0)
    rows = [rng.choice(60, size) for size in rng.integers(0, 6, 30)]
    features, noise, targets = np.concatenate(rows), rng.uniform(0.2, 2, 30), rng.normal(size=(30, 3))
    given = rng.random((30, 3)) < 0.8
    ridge = Ridge(features.astype(np.int32), np.cumsum([0, *map(len, rows)]), 60, noise, common=4)
    duals, fitted = ridge.solve(targets, given, tolerance=1e-6)

    x = np.array([np.bincount(row, minlength=60) / max(len(row), 1) ** 0.5 for row in rows])
    penalty = np.diag(1 + np.bincount(features, minlength=60) / 4)
    for column, trust in enumerate(given.T / noise):
        weights = np.linalg.solve(x.T * trust @ x + penalty, x.T * trust @ targets[:, column])
        np.testing.assert_allclose(ridge.weights(duals)[:, column], weights, atol=1e-4)
        np.testing.assert_allclose(fitted[:, column], x @ weights, atol=1e-4)


def test_unseen_words_land_on_their_true_vectors():
    words, vectors = language()
    spelled = WordVectors(words[:200], vectors[:200]).with_subwords()
    guesses, mean = spelled[words[200:]], vectors.mean(0)
    assert ((unit(guesses) @ unit(vectors).T).argmax(1) == np.arange(200, 240)).mean() > 0.9
    assert np.linalg.norm(guesses, axis=1).mean() == pytest.approx(
        np.linalg.norm(vectors, axis=1).mean(), 0.3
    )
    cosine = np.vecdot(unit(guesses - mean), unit(vectors[200:] - mean)).mean()
    assert spelled.held_out_cosine == pytest.approx(cosine, abs=0.08)


@pytest.mark.parametrize("size", [30, 60, 100, 200, 500, 4000])
def test_words_stay_where_they_are_when_spelling_says_nothing(size):
    random = WordVectors(range(size), np.random.default_rng(size).normal(size=(size, 16)))
    spelled = random.with_subwords()
    assert abs(spelled.held_out_cosine) < 2 / size**0.5
    np.testing.assert_array_equal(spelled.vectors, random.vectors)


def test_a_noisy_word_moves_toward_its_relatives_unless_told_to_stay():
    words, vectors = language()
    noisy = WordVectors(words, vectors + np.random.default_rng(1).normal(size=vectors.shape))
    before, after = (np.vecdot(unit(v.vectors), unit(vectors)).mean() for v in (noisy, noisy.with_subwords()))
    assert after > before + 0.05
    np.testing.assert_array_equal(noisy.with_subwords(word_share=1).vectors, noisy.vectors)
    with pytest.raises(InputError, match="word_share"):
        noisy.with_subwords(word_share=2)


def test_the_bytes_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(tall, "_ROWS", 50)
    monkeypatch.setattr(feature_fit, "_CELLS_AT_ONCE", 4000)
    results = set()
    for threads in (1, 3):
        with using_threads(threads):
            spelled = WordVectors(*language()).with_subwords(buckets=1000)
        results.add(spelled.vectors.tobytes() + spelled.subword_vectors.tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("rows", [[[1, 0]], [[1, 0], [1, 0]], [[1, 0], [0, 0]], [[1], [-1]]])
def test_tiny_tables(rows):
    spelled = WordVectors(["a", "日本"][: len(rows)], rows).with_subwords()
    assert spelled.held_out_cosine is None
    assert np.isfinite(spelled.subword_vectors).all()
    np.testing.assert_allclose(spelled["a"], rows[0], atol=1e-6)
