import json

import numpy as np
import pytest

from tests.peers import datapath, gensim_models
from tfwv import InputError, WordVectors
from tfwv.vectors import evaluation
from tfwv.vectors.evaluation_files import read_evaluation_file


def as_gensim(vectors):
    copy = gensim_models().KeyedVectors(vectors.dim)
    copy.add_vectors(vectors.words, vectors.vectors)
    return copy


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_evaluation_file(tmp_path / "file.txt")

    return read


@pytest.mark.parametrize("limit", [90, 1000])
def test_analogy_scores_equal_gensims(tmp_path, limit, monkeypatch):
    monkeypatch.setattr(evaluation, "_COSINES_AT_ONCE", 20_000)
    rng = np.random.default_rng(0)
    stems = rng.normal(size=(50, 1, 16))
    table = (stems + rng.normal(size=(2, 16)) + 0.6 * rng.normal(size=(50, 2, 16))).reshape(100, 16)
    words = [f"{form}{i}" for i in range(50) for form in "xy"]
    cased = [word.upper() for word in words[:20]]
    vectors = WordVectors(words + cased, np.vstack([table, table[:20] + 0.3 * rng.normal(size=(20, 16))]))
    lines = []
    for section in ["first", "second"]:
        pairs = sorted(rng.choice(55, 2, replace=False).tolist() for _ in range(200))
        lines += [f": {section}", *(f"x{i} y{i} {'xX'[j >= 10]}{j} Y{j}" for i, j in pairs)]
    (tmp_path / "questions.txt").write_text("\n".join(lines))

    result = vectors.evaluate(tmp_path / "questions.txt", limit=limit)
    score, sections = as_gensim(vectors).evaluate_word_analogies(tmp_path / "questions.txt", limit)
    assert 0.2 < score < 0.9
    assert (result.name, result.total) == ("questions", 400)
    for ours, theirs in zip([*result.sections, result], sections, strict=True):
        assert ours.covered == len(theirs["correct"]) + len(theirs["incorrect"])
        assert ours.score == len(theirs["correct"]) / ours.covered


@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
def test_pair_scores_equal_gensims(name):
    words = sorted({word.lower() for pair in read_evaluation_file(datapath(name)).pairs for word in pair})[
        40:
    ]
    vectors = WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))
    result = vectors.evaluate(datapath(name))
    _, spearman, unknown_percent = as_gensim(vectors).evaluate_word_pairs(datapath(name))
    assert result.score == pytest.approx(spearman[0], abs=1e-4)
    assert result.coverage == pytest.approx(1 - unknown_percent / 100)


@pytest.mark.parametrize(("name", "total"), [("wordsim353.tsv", 353), ("questions-words.txt", 19_544)])
def test_nothing_covered_is_no_score(name, total):
    result = WordVectors(["zzz"], [[1]]).evaluate(datapath(name))
    assert f"n/a, coverage 0.0% (0 of {total:,})" in str(result)
    assert json.loads(json.dumps(result.as_json(), allow_nan=False))["score"] is None


@pytest.mark.filterwarnings("ignore:Line")
def test_random_files_are_scored_or_refused(read):
    rng = np.random.default_rng(0)
    vectors = WordVectors(["a", "b", "c", "1"], rng.normal(size=(4, 3)))
    pieces = [
        *'abc1 \t\n\r,;:#"\0',
        "a b 1\n",
        "a,c,2\n",
        "a b c 1\n",
        ": s\n",
        "word1,word2,score\n",
        "1e999",
    ]
    for _ in range(2000):
        try:
            items = read("".join(pieces[i] for i in rng.integers(len(pieces), size=rng.integers(12))))
        except InputError:
            continue
        result = evaluation.evaluate(vectors, items)
        assert 0 <= result.coverage <= 1
        assert not abs(result.score) > 1


def test_an_exact_key_wins_over_its_case_variants(read):
    words = ["masse", "maße", "Apple", "apple", "x", "y"]
    vectors = WordVectors(words, [[0, 1], [1, 0], [0, 1], [1, 0], [1, 0], [1, 1]])
    for near, far in [("maße", "masse"), ("Maße", "MASSE"), ("apple", "Apple")]:
        assert evaluation.evaluate(vectors, read(f"{near} x 9\ny x 5\n{far} x 1")).score == pytest.approx(1)


def test_sentence_pairs_are_scored_by_their_mean_vectors(read):
    vectors = WordVectors(["cat", "dog", "car"], [[1, 0], [1, 1], [-1, 0]])
    items = read(
        'A cat is here.,"Oh, a cat",5\nA cat sits,A dog sits,3\nMy own cat,My own car,0\nNo no no,A big cat,1'
    )
    result = evaluation.evaluate(vectors, items)
    assert (result.score, result.covered, result.total) == (pytest.approx(1), 3, 4)
