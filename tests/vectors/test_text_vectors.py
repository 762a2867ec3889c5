import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tfwv import InputError, Vocabulary, WordVectors
from tfwv.nn.text.word_lookup import WordLookup
from tfwv.text import Phrases
from tfwv.text.subwords import Subwords
from tfwv.vectors.search import unit


@pytest.fixture(scope="module", params=[False, True])
def spelled(request):
    rng = np.random.default_rng(0)
    phrases = None if request.param else Phrases([("new", "york")])
    vocabulary = Vocabulary.from_words(["the", "cat", "new_york", "17"], phrases=phrases)
    tables = rng.normal(size=(8, 3)), None, Subwords(buckets=97), rng.normal(size=(97, 3))
    return WordVectors.from_vocabulary(vocabulary, *tables, lower_case_fallback=request.param)


@pytest.mark.parametrize("copies", [1, 300])
def test_unknown_words_count_through_subwords_and_unknown_punctuation_does_not(spelled, copies):
    texts = ["Wonderfull!", "The cats, the dogs and a rat", "?!", ""] * copies
    right = [spelled["wonderfull"], spelled[["the", "cats", "the", "dogs", "and", "a", "rat"]].mean(0)]
    lookup = WordLookup(spelled.vocabulary, spelled.lower_case_fallback)
    in_ops = lookup.text_means(tf.constant(texts), spelled.vectors, spelled.subwords, spelled.subword_vectors)
    for means, known in (spelled.embed_texts(texts), in_ops):
        np.testing.assert_allclose(means, [*right, [0] * 3, [0] * 3] * copies, atol=1e-6)
        assert list(np.array(known)) == [True, True, False, False] * copies


def test_texts_as_pandas_holds_them():
    vectors = WordVectors(["text", "cat", 17.0], np.eye(3))
    frame = pd.DataFrame({"text": ["cat", np.nan], "tokens": [["Cat", 17.0], None]})
    assert vectors.embed_texts(frame[["text"]])[0].tolist() == [[0, 1, 0], [0, 0, 0]]
    assert vectors.embed_texts(frame.tokens)[0].tolist() == [[0, 0.5, 0.5], [0, 0, 0]]
    assert vectors.embed_texts([])[0].shape == (0, 3)
    assert vectors[np.float64(17)].tolist() == vectors["17"].tolist() == [0, 0, 1]
    with pytest.raises(InputError, match="one of its columns"):
        vectors.embed_texts(frame)


@pytest.mark.parametrize("has_counts", [True, False])
def test_the_mean_follows_the_rare_words_of_a_text(has_counts):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghij"), 8)) for _ in range(3000)]
    table = rng.normal(size=(3000, 64)) * np.where(np.arange(64) < 3, 10, 1) + 3  # a few directions rule
    vectors = WordVectors(words, table, 10**6 // np.arange(1, 3001) if has_counts else None)
    topics = [rng.choice(words[1000:], 2) for _ in range(100)]
    first, second = ([[*topic, *rng.choice(words[:8], 6)] for topic in topics] for _ in range(2))

    def matched(each):
        cosines = unit(each.embed_texts(first)[0]) @ unit(each.embed_texts(second)[0]).T
        return np.mean(cosines.argmax(1) == np.arange(100))

    assert matched(vectors) < 0.5
    assert matched(vectors.for_texts()) > 0.95


def test_spelling_tells_apart_words_with_one_vector():
    rng = np.random.default_rng(0)
    words = ["guitar", "guitars", "piano", *map(str, range(500))]
    table = rng.normal(size=(503, 100))
    table[1:3] = table[0]
    vectors = WordVectors(words, table)
    assert vectors.for_texts(spelling=0).similarity("guitar", "piano") == pytest.approx(1)
    assert vectors.for_texts().similarity("guitar", "guitars") == pytest.approx(1)
    assert 0.3 < vectors.for_texts().similarity("guitar", "piano") < 0.7


def test_an_unknown_word_weighs_about_as_a_rare_one():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghij"), 7)) for _ in range(600)]
    vocabulary = Vocabulary.from_words(words[:500], [10**9] + [5] * 499)
    tables = rng.normal(size=(504, 50)) + 5, None, Subwords(buckets=5000), rng.normal(size=(5000, 50)) * 9 + 5
    vectors = WordVectors.from_vocabulary(vocabulary, *tables).for_texts()
    known, unknown = (np.linalg.norm(vectors[part], axis=1).mean() for part in (words[1:500], words[500:]))
    assert 0.5 < unknown / known < 1
