import json
import random
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import scipy.sparse

from tfwv.corpus import cooccurrence_counts, spans
from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus
from tfwv.corpus.key_sums import KeySums
from tfwv.errors import InputError
from tfwv.text import END, START, Vocabulary
from tfwv.threads import using_threads


def double_loop(sentences, vocabulary, markers, window, symmetric, weighting):
    matrix = np.zeros((len(vocabulary),) * 2)
    for sentence in sentences:
        ids = [vocabulary.index[word] for word in sentence if word in vocabulary]
        ids = [START, *ids, END] if markers else ids
        for i, center in enumerate(ids):
            for j, context in enumerate(ids):
                if 0 < abs(i - j) <= window and (symmetric or j < i):
                    matrix[center, context] += 1 / abs(i - j) if weighting == "distance" else 1
    return matrix


@pytest.mark.parametrize("seed", range(24))
def test_equals_a_double_loop(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(cooccurrence_counts, "_PAIRS", rng.choice([3, 500, 1 << 18]))
    for module in (spans, cooccurrence_counts):
        monkeypatch.setattr(module, "PIECE", rng.choice([40, 300, 1 << 19]))
    sentences = [[str(int(60 ** rng.random())) for _ in range(rng.choice([1, 2, 6, 70]))] for _ in range(20)]
    markers, symmetric = seed % 2 == 0, seed % 4 < 2
    window, weighting = rng.choice([1, 2, 8, 15, 100]), rng.choice(["distance", "flat"])
    corpus = Corpus.from_tokens(sentences, min_count=3, markers=markers)
    matrix = CooccurrenceMatrix.count(corpus, window, symmetric, weighting, rng.choice([5000, 10**5, 10**9]))
    expected = double_loop(sentences, corpus.vocabulary, markers, window, symmetric, weighting)
    np.testing.assert_allclose(matrix.to_scipy().toarray(), expected, rtol=1e-12)
    rows, columns, _ = matrix.read(0, matrix.size)
    np.testing.assert_array_equal([rows, columns], np.nonzero(np.triu(expected) if symmetric else expected))


@pytest.mark.parametrize("weighting", ["flat", "distance"])
def test_a_window_of_0_pairs_all_of_a_basket(weighting, monkeypatch):
    monkeypatch.setattr(spans, "PIECE", 400)
    rng = random.Random(0)
    baskets = [[str(item) for item in rng.sample(range(50), rng.choice([1, 2, 9, 33]))] for _ in range(40)]
    corpus = Corpus.from_tokens(baskets, min_count=1)
    expected = np.zeros((len(corpus.vocabulary),) * 2)
    for basket in baskets:
        for a, b in permutations(map(corpus.vocabulary.index.get, basket), 2):
            expected[a, b] += 1 if weighting == "flat" else 1 / (len(basket) - 1)
    matrix = CooccurrenceMatrix.count(corpus, 0, weighting=weighting, memory=20_000)
    np.testing.assert_allclose(matrix.to_scipy().toarray(), expected, rtol=1e-6)


def test_a_huge_basket_is_sampled_whatever_its_order():
    first = Corpus.from_tokens([range(1000)], min_count=1)
    second = Corpus.from_tokens([range(999, -1, -1)], vocabulary=first.vocabulary)
    forward, backward = (CooccurrenceMatrix.count(corpus, 0).to_scipy() for corpus in (first, second))
    assert (forward != backward).nnz == 0
    assert set(np.diff(forward.indptr)[4:]) <= set(range(32, 65))


def test_a_pair_weighs_the_geometric_mean_of_its_weights():
    log = {"session": [1, 1, 1, 2, 2], "item": list("abcab"), "weight": [1, 4, 9, 3, 3]}
    corpus = Corpus.from_data(log, column="item", group_by="session", weight="weight", min_count=1)
    a, b, c = map(corpus.vocabulary.index.get, "abc")
    cells = CooccurrenceMatrix.count(corpus).to_scipy()
    assert [cells[a, b], cells[b, c], cells[a, c]] == pytest.approx(np.array([2 + 3, 6, 3 / 2]) / 4)


def test_subsampling_thins_a_frequent_word_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr(spans, "PIECE", 1000)
    words = [word for i in range(10_000) for word in ("the", str(i % 1000))]
    corpus, results, shares = Corpus.from_tokens([words], markers=False), set(), []
    for threads in (1, 3):
        with using_threads(threads):
            shares.clear()
            matrix = CooccurrenceMatrix.count(
                corpus, 1, memory=200_000, subsample=0.02, progress=shares.append
            )
        results.add(b"".join(field.tobytes() for field in matrix.read(0, matrix.size)))
    assert len(results) == 1
    assert (shares, shares[-1]) == (sorted(shares), 1)
    # "the" is half of the text, so sqrt(0.04) + 0.04 of it is kept, each with two neighbors.
    assert matrix.to_scipy()[[4]].sum() == pytest.approx(2 * 0.24 * 10_000, rel=0.06)


@pytest.mark.parametrize("scale", [1, 2**48])
def test_long_runs_merge(scale):
    rng, sums, expected = np.random.default_rng(0), KeySums(200_000, None), np.zeros(9000)
    for size in (5000, 0, 3, 8000, 700):
        keys, values = np.sort(rng.choice(9000, size, replace=False)), rng.integers(1, 2**40, size)
        sums.add(keys * scale, values)
        expected[keys] += values
    keys, values = map(np.concatenate, zip(*sums.totals(), strict=True))
    np.testing.assert_array_equal(keys, np.flatnonzero(expected) * scale)
    np.testing.assert_array_equal(values, expected[expected > 0])


def test_large_counts_are_exact():
    # Each of the first 99 tokens has fewer than 100 on its left: 100 * 200,001 - 5,050 pairs, past 2**24.
    corpus = Corpus.from_tokens([["a"] * 200_001], markers=False)
    matrix = CooccurrenceMatrix.count(corpus, window=100, symmetric=False, weighting="flat")
    assert matrix.read(0, 9)[2].tolist() == [19_995_050]


def test_hundreds_of_spills_need_few_open_files():
    code = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix, Corpus
corpus = Corpus.from_tokens([range(2000)], min_count=1, markers=False)
print(CooccurrenceMatrix.count(corpus, window=2, memory=500).size)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(1999 + 1998)


def test_save_and_load(tmp_path):
    corpus = Corpus.from_texts("a b c a", min_count=1)
    wide, narrow = CooccurrenceMatrix.count(corpus), CooccurrenceMatrix.count(corpus, window=1)
    narrow.save(tmp_path / "x")
    with pytest.raises(InputError, match="already exists"):
        wide.save(tmp_path / "x")
    with pytest.raises(InputError, match="never replaced"):
        wide.save(tmp_path, overwrite=True)
    wide.save(tmp_path / "x", overwrite=True)
    loaded = CooccurrenceMatrix.load(tmp_path / "x")
    assert loaded.to_scipy()[4, 5] == 1.5
    assert loaded.vocabulary.words == corpus.vocabulary.words
    assert loaded.fingerprint == wide.fingerprint != narrow.fingerprint
    assert (loaded.window, loaded.weighting, loaded.subsample) == (15, "distance", 0)
    header = tmp_path / "x" / "cooccurrences.json"
    header.write_text(json.dumps({k: v for k, v in json.loads(header.read_text()).items() if k != "window"}))
    assert CooccurrenceMatrix.load(tmp_path / "x").window is None
    (tmp_path / "x" / "values.bin").write_bytes(b"")
    with pytest.raises(InputError, match="truncated"):
        CooccurrenceMatrix.load(tmp_path / "x")


@pytest.mark.parametrize(("dense", "size"), [([[3, 1e9 + 1], [1e9 + 1, 0]], 2), ([[3, 1], [2, 0]], 3)])
def test_scipy_round_trip(dense, size):
    vocabulary = Vocabulary.from_words("ab")
    matrix = CooccurrenceMatrix.from_scipy(scipy.sparse.csc_matrix(dense), vocabulary)
    assert (matrix.size, matrix.symmetric) == (size, size == 2)
    assert matrix.to_scipy().toarray()[4:, 4:].tolist() == dense
    assert CooccurrenceMatrix.from_scipy(matrix.to_scipy(), vocabulary).fingerprint == matrix.fingerprint


@pytest.mark.parametrize(
    ("dense", "message"),
    [
        (np.eye(3), "square"),
        (-np.eye(2), "negative"),
        (np.eye(2) * np.nan, "finite"),
        (np.eye(2) * 0, "empty"),
    ],
)
def test_bad_matrices(dense, message):
    with pytest.raises(InputError, match=message):
        CooccurrenceMatrix.from_scipy(dense, Vocabulary.from_words("ab"))
