import json

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from tfwv import InputError, WordVectors
from tfwv.vectors import evaluation
from tfwv.vectors.evaluation_files import read_evaluation_file


def as_gensim(vectors):
    copy = KeyedVectors(vectors.dim)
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
        lines += [f": {section}", *(f"X{i} y{i} x{j} Y{j}" for i, j in pairs)]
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


@pytest.mark.parametrize(
    "content",
    [
        "cat\tdog\t7.5\nnan\t1e5\t2\n",
        "cat dog 7,5\r\nnan   1e5 2",
        "# a comment\n\nWord 1,Word 2,Human (mean)\ncat, dog, 7.5\nnan,1e5,2\n,,\n",
        '"cat","dog","7,5"\r"nan","1e5","2"\r',
        "\ufeffMy ratings;;\n;;\nw1;w2;score\ncat;dog;7,5\nnan;1e5;2\n",
        "score,word1,word2\n7.5,cat,dog\n2,nan,1e5\n",
        "7.5\tcat\0\tdog\n2\tnan\t1e5\n",
        "sep=;\ncat;dog;7,5;\nnan;1e5;2,0;\n",
        ",word1,word2,rating\n0,cat,dog,7.5\n1,nan,1e5,2\n",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\ncat\tdog\tN\t7.5\t4\nnan\t1e5\tN\t2\t3\n",
        "cat\tdog\t7.5\r\nnan\t1e5\t2\r\n".encode("utf-16"),
    ],
)
def test_pair_files_as_people_save_them(read, content):
    pairs = read(content)
    assert (pairs.pairs, pairs.ratings) == ([("cat", "dog"), ("nan", "1e5")], [7.5, 2])


def test_a_first_line_that_may_be_a_pair_is_not_dropped_silently(read):
    with pytest.warns(UserWarning, match="Line 1 has no rating"):
        assert read("cat,dog,n/a\ncat,cow,7\n").pairs == [("cat", "cow")]


def test_pairs_of_phrases_and_of_numeric_keys(read):
    assert read("new york\tlos angeles\t3\n").pairs == [("new york", "los angeles")]
    assert read("12 34 0.5\n").pairs == [("12", "34")]


@pytest.mark.parametrize(
    ("content", "sections"),
    [
        ("\ufeff# note\r\n: royal names\r\na\tb  c d\r\n\r\n", {"royal names": [list("abcd")]}),
        ("a b c d\n", {"unnamed": [list("abcd")]}),
        (": items\n1 2 3 4\n", {"items": [list("1234")]}),
    ],
)
def test_analogy_files_as_people_save_them(read, content, sections):
    assert read(content).sections == sections


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "no analogies or word pairs"),
        ("cat,dog,7,5\n", "line 1 has several numbers"),
        ("cat,dog,7\ncat,cow,7,5\n", "line 2"),
        ("1\tcat\tdog\t7\n", "several numbers"),
        ("w1,w2,score\ncat,dog,n/a\ncat,cow,7\n", "line 2"),
        ('w1,w2,score\n"two\nlines",dog,7\n', "line 2"),
        ("cat dog 7\n\ncat cow n/a\n", "line 3"),
        (": s\na b c d\na b c\n", "line 3 should be four words"),
        ("Just some prose, of no use at all.\n", "expected analogies"),
        (b"caf\xe9 tea 7\n", "--encoding"),
    ],
)
def test_bad_files_are_refused_by_name(read, content, message):
    with pytest.raises(InputError, match=rf"file\.txt: .*{message}"):
        read(content)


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
