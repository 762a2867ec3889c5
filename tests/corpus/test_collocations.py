import random

import pytest

from tests.peers import gensim_models
from tfwv.corpus import pieces
from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io import decoding
from tfwv.text import END, START, Phrases, PhraseSettings


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(pieces, "BATCH_BYTES", 40)
    monkeypatch.setattr(decoding, "MAX_TOKEN_LENGTH", 23)


def test_word2vec_score(small_batches):
    # 16 tokens; "new york" 4 times, "new" 5, "york" 4: (4 - 2) * 16 / (5 * 4) = 1.6.
    texts = ["new york ."] * 4 + ["a new", "b c"]
    for threshold, pairs in (1.59, (("new", "york"),)), (1.61, ()):
        settings = PhraseSettings(threshold=threshold, min_count=2)
        assert Corpus.from_texts(texts, min_count=1, phrases=settings).vocabulary.phrases.pairs == pairs


@pytest.mark.parametrize("threshold", [0.0, 0.1, 0.5])
def test_npmi_equals_gensim(small_batches, threshold):
    rng = random.Random(0)
    units = ["new york", "hong kong", "new", "york city", *"abcdefgh"]
    sentences = [" ".join(rng.choices(units, k=rng.randrange(1, 30))).split() for _ in range(60)]
    peer = gensim_models().Phrases(sentences, min_count=5, threshold=threshold, scoring="npmi")
    corpus = Corpus.from_texts(map(" ".join, sentences), phrases=PhraseSettings("npmi", threshold))
    assert {"_".join(pair) for pair in corpus.vocabulary.phrases.pairs} == set(peer.export_phrases())
    assert "hong_kong" in corpus.vocabulary


def test_joining_ids_equals_joining_strings(small_batches):
    rng, phrases = random.Random(0), Phrases(["aa", "ab", "bc", "ca"])
    texts = [" ".join(rng.choices(["a", "b", "c", "a_b"], k=rng.randrange(1, 70))) for _ in range(60)]
    corpus = Corpus.from_texts(texts, min_count=1, phrases=phrases)
    expected = [i for text in texts for i in (START, *corpus.vocabulary.encode(text), END)]
    assert corpus.read(0, corpus.size).tolist() == expected
    assert corpus.coverage == 1
    assert corpus.counts.tolist() == corpus.vocabulary.counts.tolist()
    assert Corpus.from_texts(texts, vocabulary=corpus.vocabulary).fingerprint == corpus.fingerprint


def test_defaults_find_a_name_among_filler():
    rng = random.Random(0)
    sentences = [[*rng.choices("abcdefgh", k=300), "new", "york"] for _ in range(20)]
    assert Corpus.from_tokens(sentences, phrases=True).vocabulary.phrases.pairs == (("new", "york"),)


def test_npmi_threshold_out_of_range():
    with pytest.raises(InputError, match="below 1"):
        PhraseSettings("npmi", threshold=10)
