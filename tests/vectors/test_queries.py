import pickle

import numpy as np
import pytest

from tests.peers import gensim_models
from tfwv import InputError, Vocabulary, WordVectors
from tfwv.text import Phrases, Tokenizer
from tfwv.text.subwords import Subwords


@pytest.fixture(scope="module")
def ours():
    rng = np.random.default_rng(0)
    lengths = rng.uniform(0.1, 9, (20_011, 1))
    return WordVectors([f"w{i}" for i in range(20_011)], rng.normal(size=(20_011, 12)) * lengths)


@pytest.fixture(scope="module")
def gensim(ours):
    vectors = gensim_models().KeyedVectors(ours.dim)
    vectors.add_vectors(ours.words, ours.vectors)
    return vectors


def assert_same(found, expected):
    assert [word for word, _ in found] == [word for word, _ in expected]
    np.testing.assert_allclose([s for _, s in found], [s for _, s in expected], rtol=1e-4, atol=1e-6)


def trained(words, phrases=None, tokenizer=None, **tables):
    vocabulary = Vocabulary.from_words(words, None, tokenizer or Tokenizer(), phrases)
    return WordVectors.from_vocabulary(vocabulary, np.eye(len(vocabulary)), **tables)


@pytest.mark.parametrize("top", [1, 10, 100])
def test_neighbors_equal_gensims(ours, gensim, top):
    assert_same(ours.most_similar("w7", top=top), gensim.most_similar("w7", topn=top))
    assert_same(
        ours.most_similar(["w1", "w2"], negative="w3", top=top),
        gensim.most_similar(["w1", "w2"], ["w3"], topn=top),
    )
    assert_same(ours.most_similar(ours["w5"], top=top), gensim.similar_by_vector(gensim["w5"], topn=top))


@pytest.mark.parametrize(("size", "top"), [(0, 3), (5, 3), (40, 1), (1100, 3)])
def test_a_batch_equals_single_queries(ours, gensim, size, top):
    words = ours.words[len(ours) - size :]
    answers = ours.most_similar_batch(words, top=top)
    assert len(answers) == size
    for word, found in list(zip(words, answers, strict=True))[:: 1 + size // 100]:
        assert_same(found, gensim.most_similar(word, topn=top))


def test_a_batch_of_vectors_finds_rows_in_the_last_partial_group(ours):
    answers = ours.most_similar_batch(ours.vectors[-50:], top=1)
    assert [answer[0][0] for answer in answers] == ours.words[-50:]


def test_other_queries_equal_gensims(ours, gensim):
    assert ours.similarity("w1", "w2") == pytest.approx(gensim.similarity("w1", "w2"), abs=1e-6)
    assert_same(ours.analogy("w1", "w2", "w3"), gensim.most_similar(["w2", "w3"], ["w1"]))
    assert_same(
        ours.analogy("w1", "w2", "w3", method="mul"), gensim.most_similar_cosmul(["w2", "w3"], ["w1"])
    )
    assert ours.odd_one_out(ours.words[:6]) == gensim.doesnt_match(ours.words[:6])
    np.testing.assert_allclose(
        ours.embed_text("W1 w2, w2 zebra"),
        gensim.get_mean_vector(["w1", "w2", "w2"], pre_normalize=False),
        1e-5,
    )


def test_among_limits_the_candidates(ours, gensim):
    expected = sorted(((w, gensim.similarity("w1", w)) for w in ["w9", "w4", "w8"]), key=lambda p: -p[1])
    assert_same(ours.most_similar("w1", among=["w9", "w1", "w4", "w8", "w4"]), expected)


def test_a_small_table_gives_what_it_has():
    vectors = WordVectors(["a", "b", "zero"], [[3, 4], [4, 3], [0, 0]])
    assert vectors.most_similar("a", top=10**9) == [("b", pytest.approx(0.96)), ("zero", 0)]
    assert vectors.most_similar([0.0, 1.0], top=1) == [("a", pytest.approx(0.8))]
    with pytest.raises(InputError, match="zero vector"):
        vectors.most_similar("zero")


def test_an_integer_is_a_key_never_a_row():
    vectors = WordVectors([123, 0], [[1, 0], [0, 1]])
    assert vectors[123].tolist() == vectors["123"].tolist() == [1, 0]
    assert vectors[np.array([0, 123])].tolist() == [[0, 1], [1, 0]]
    assert vectors.most_similar(np.int64(0)) == [("123", 0)]
    assert 1 not in vectors


def test_downloaded_vectors_try_the_exact_key_first():
    vectors = WordVectors(["Apple", "apple", "café"], np.eye(3))
    assert [vectors.row(word) for word in ["Apple", "apple", "APPLE", "Cafe\u0301"]] == [0, 1, 1, 2]
    assert vectors.embed_text("Apple, CAFÉ").tolist() == [0.5, 0, 0.5]


def test_a_run_reads_words_as_training_did():
    vectors = trained(["france", "new_york", "don't"], Phrases([("new", "york")]))
    assert [vectors.row(word) for word in ["France", "New York", "Don’t"]] == [0, 1, 2]
    assert vectors.embed_text("New York!").tolist() == vectors["new_york"].tolist()
    assert "France" not in trained(["france"], tokenizer=Tokenizer("whitespace"))


def test_reserved_ids_are_no_words_but_their_spellings_can_be():
    vectors = trained(["a", "<unk>", "nan"])
    assert vectors.words == ["a", "<unk>", "nan"]
    assert vectors["<unk>"].argmax() == 5
    assert "<start>" not in vectors
    assert [word for word, _ in vectors.most_similar("a")] == ["<unk>", "nan"]


def test_an_unknown_word_names_close_spellings():
    with pytest.raises(
        KeyError, match=r"^'frnace' is not in the vocabulary. Did you mean 'france'\?"
    ) as caught:
        trained(["france", "spain"])["frnace"]
    assert isinstance(caught.value, InputError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_unseen_word_is_the_mean_of_its_ngrams():
    subwords, table = Subwords(3, 3, 50), np.random.default_rng(0).normal(size=(50, 5))
    vectors = trained(["cat"], subwords=subwords, subword_vectors=table)
    first, second = subwords.ids(["ox"])[0]  # "<ox" and "ox>"
    np.testing.assert_allclose(vectors["OX"], (table[first] + table[second]) / 2, 1e-5)
    assert "ox" not in vectors
    assert vectors["cat"].tolist() == [0, 0, 0, 0, 1]
    np.testing.assert_array_equal(vectors[["ox", "cat", "oxen"]], [vectors[w] for w in ("ox", "cat", "oxen")])
    for word in ["", "x" * 1001, ["cat", ""]]:
        with pytest.raises(KeyError):
            vectors[word]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda v: v.most_similar(), "at least one"),
        (lambda v: v.most_similar("w1", top=0), "at least 1"),
        (lambda v: v.most_similar(np.ones(3)), r"shape \[12\]"),
        (lambda v: v.most_similar(np.full(12, np.nan)), "finite"),
        (lambda v: v.most_similar_batch(v.vectors[:3000], top=20_000), "at most 50,000,000"),
        (lambda v: v.analogy("w1", "w2", "w3", method="sum"), "3CosMul"),
        (lambda v: v.embed_text("zebra"), "No word"),
        (lambda v: v[1.5], "strings or integers"),
        (lambda v: WordVectors(["a", "a"], np.eye(2)), "twice: 'a'"),
        (lambda v: WordVectors(["a"], np.eye(2)), "shape"),
        (lambda v: WordVectors(["a"], np.ones((1, 10_001))), "1 to 10,000"),
        (lambda v: WordVectors(["a", "b"], [[1], [np.nan]]).most_similar("a"), "'b' is not finite"),
    ],
)
def test_mistakes_are_named(ours, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(ours)
