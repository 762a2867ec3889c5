import zipfile

import pytest

from tfwv import InputError
from tfwv.vectors.evaluation_files import read_evaluation_file


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_evaluation_file(tmp_path / "file.txt")

    return read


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
        "Word 1\tWord 2\tHuman (mean)\ncat\tdog\t7.5\nnan\t1e5\t2\n",
        "word 1\tword 2\tscore\rcat\tdog\t7.5\rnan\t1e5\t2",
        "Word 1  Word 2  Human (mean)\ncat     dog     7.5\nnan     1e5     2\n",
        ",similarity,word1,word2,relation\n0,7.5,cat,dog,none\n1,2,nan,1e5,none\n2,,,,\n",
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
        (",type,word1,word2,word3,target\n0,7,a x  , b,c,d\n", {"7": [["a x", *"bcd"]]}),
        (": names,,,\na,b,c,new york\n", {"names": [[*"abc", "new york"]]}),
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
    with pytest.raises(InputError, match=rf"file\.txt.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        '"Yes, it is so",It is not so,4.5\nA b c,D e f,1\n',
        "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tjudgment\n"
        "1\tYes, it is so\tIt is not so\t4.5\tNEUTRAL\n2\tA b c\tD e f\t1\tNEUTRAL\n",
        "news\tMSR\t2012\t0001\t4.500\tYes, it is so\tIt is not so\n"
        "news\tMSR\t2012\t2\t1\tA b c\tD e f\tx\ty\n",
    ],
)
def test_sentence_pairs(read, content):
    pairs = read(content)
    assert (pairs.pairs, pairs.ratings) == ([("Yes, it is so", "It is not so"), ("A b c", "D e f")], [4.5, 1])


def test_quotes_between_tabs_swallow_no_pair(read):
    pairs = read('"a\tb\t1\nc\td\t2\ne"\tf\t3\n').pairs
    assert pairs == [('"a', "b"), ("c", "d"), ('e"', "f")]


def test_pairs_with_an_empty_rating_are_counted(read):
    with pytest.warns(UserWarning, match="Skipped 1 pairs"):
        assert read(",score,word1,word2\n0,1,a,b\n1,,c,d\n").pairs == [("a", "b")]


def test_json_lines_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "sets.zip", "w") as archive:
        archive.writestr("README", "About the sets")
        archive.writestr("en/sts.jsonl", '{"score": 0, "sentence1": "a b", "sentence2": "c"}\n')
    pairs = read_evaluation_file(tmp_path / "sets.zip" / "en" / "sts.jsonl")
    assert (pairs.name, pairs.pairs, pairs.ratings) == ("sts", [("a b", "c")], [0])
