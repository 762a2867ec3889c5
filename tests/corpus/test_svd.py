import numpy as np
import pytest

from tfwv import Corpus, InputError, Vocabulary
from tfwv.corpus import CooccurrenceMatrix, tiled_matrix
from tfwv.corpus.starts import glove_start
from tfwv.corpus.svd import factorize
from tfwv.settings import Settings
from tfwv.threads import using_threads
from tfwv.vectors.search import unit


@pytest.fixture(autouse=True)
def many_tiles(monkeypatch):
    monkeypatch.setattr(tiled_matrix, "_BAND_CELLS", (100, 1 << 23))
    monkeypatch.setattr(tiled_matrix, "_BANDS", 6)


def planted(symmetric=True, size=150, between=0.05):
    """Five groups of consecutive words, which seldom meet the others."""
    groups = np.arange(size) * 5 // size
    rates = np.where(groups[:, None] == groups, 2.0 + groups[:, None], between)
    counts = np.random.default_rng(0).poisson(rates).astype(float)
    counts = counts + counts.T if symmetric else counts
    vocabulary = Vocabulary.from_words(map(str, range(size)), counts.sum(1))
    return counts, groups, CooccurrenceMatrix.from_scipy(counts, vocabulary)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("diagonal", [None, 0.75])
@pytest.mark.parametrize("size", [20, 150])
def test_equals_a_dense_svd(symmetric, diagonal, size):
    counts, _, matrix = planted(symmetric, size)
    if diagonal:
        np.fill_diagonal(counts, 0)
    cells = np.sqrt(counts / np.sqrt(np.outer(counts.sum(1), counts.sum(0))))
    if diagonal:
        np.fill_diagonal(cells, diagonal)
    left, values, right = np.linalg.svd(cells)
    vectors, outputs = factorize(
        matrix, 5, count_exponent=0.5, singular_exponent=0.25, diagonal=diagonal, centered=False, passes=12
    )
    np.testing.assert_allclose((vectors @ outputs.T)[4:, 4:], left[:, :5] * values[:5] @ right[:5], atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), values[:5] ** 0.25, rtol=1e-3)
    assert (vectors[np.abs(vectors).argmax(0), range(5)] > 0).all()
    assert not vectors[:4].any()


@pytest.mark.parametrize("passes", [1, 6])
def test_groups_that_never_meet_are_told_apart(passes):
    _, groups, matrix = planted(between=0)
    vectors = unit(factorize(matrix, 8, passes=passes).vectors[4:])
    nearest = np.argsort(-vectors @ vectors.T)[:, 1:6]
    assert (groups[nearest] == groups[:, None]).all()


def test_the_bytes_depend_on_neither_threads_nor_memory(tmp_path):
    matrix, results, shares = planted()[-1], set(), []
    for threads, memory in [(1, 1 << 30), (3, 1 << 30), (2, 20_000), (5, 0)]:
        with using_threads(threads):
            shares.clear()
            factors = factorize(matrix, 8, passes=2, memory=memory, work_dir=tmp_path, progress=shares.append)
        results.add(np.array(factors).tobytes())
    assert len(results) == 1
    assert shares == sorted(set(shares))
    assert len(shares) > 2
    assert shares[-1] == 1


@pytest.mark.parametrize("text", ["a b", "a a", "a b\nc", "a b c d e f g"])
@pytest.mark.parametrize("options", [{}, {"diagonal": 0}, {"diagonal": 1, "centered": False}])
@pytest.mark.parametrize("dim", [1, 100])
def test_fewer_words_than_dimensions(text, options, dim):
    corpus = Corpus.from_texts(text, min_count=1, markers=False)
    factors = np.array(factorize(CooccurrenceMatrix.count(corpus), dim, **options))
    assert factors.shape == (2, len(corpus.vocabulary), dim)
    assert np.isfinite(factors).all()
    assert factors[0, 4].any() or (text, options) == ("a a", {"diagonal": 0})


@pytest.mark.parametrize(
    "bad", [{"dim": 0}, {"passes": 0}, {"count_exponent": 0}, {"singular_exponent": np.nan}, {"diagonal": -1}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad)).replace("_", ".")):
        factorize(planted(size=10)[-1], **bad)


def test_glove_starts_near_the_log_counts():
    counts, _, matrix = planted()
    vectors, outputs, row_bias, column_bias = glove_start(matrix, Settings(dim=8))
    guesses = (vectors @ outputs.T + row_bias[:, None] + column_bias)[4:, 4:][counts > 0]
    logs = np.log(counts[counts > 0])
    assert np.mean((guesses - logs) ** 2) < 0.35 * logs.var()
