from itertools import pairwise

import numpy as np
import pytest
from model2vec import StaticModel

from tfwv import InputError, Vocabulary, WordVectors
from tfwv.text import Phrases, Tokenizer
from tfwv.text.subwords import Subwords

TEXTS = [
    "New York City, new  york; RENEW york and New Yorker's york city",
    "Don’t pay l'homme 3.14 (or 1,000)! aujourd'hui qu'il l'a",
    "ΟΔΟΣ Σ İstanbul STRAßE cafe\u0301 ﬁne soft\xadhyphen a\u2028b\tc\0d\xa0e",
    "🇫🇷🇩🇪 👩🏽‍🚀 東京タワーに行く 한국어 [UNK] <unk>",
    "@Ann #NLP :-) https://example.org/a_(b)?c=1, me@example.org C++ état-major",
]
TOKENIZERS = [
    Tokenizer(),
    Tokenizer(version=1, keep_case=True),
    Tokenizer("social"),
    Tokenizer("cjk"),
    Tokenizer("whitespace"),
    Tokenizer(token_pattern=r"new york|\b\w{2}?\b|\w[\w+-]{2,}"),
]


def vectors_of(tokenizer, phrases=None):
    """Every token of the texts but a few."""
    tokens = [tokenizer.tokenize(text) for text in TEXTS]
    tokens += [phrases.join(each) for each in tokens] if phrases else []
    words = sorted({token for each in tokens for token in each} - {"pay", "and", ","})
    vocabulary = Vocabulary.from_words(words, None, tokenizer, phrases)
    return WordVectors.from_vocabulary(vocabulary, np.random.default_rng(0).normal(size=(len(vocabulary), 8)))


def assert_agrees(vectors, folder, texts, tolerance=1e-5, **options):
    vectors.save(folder, "model2vec", overwrite=True, **options)
    theirs = StaticModel.from_pretrained(folder).encode(texts)
    np.testing.assert_allclose(theirs, vectors.embed_texts(texts)[0], atol=tolerance)


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda tokenizer: tokenizer.kind)
def test_model2vec_embeds_texts_as_we_do(tokenizer, tmp_path):
    assert_agrees(vectors_of(tokenizer), tmp_path, [*TEXTS, "", "zzz", "york " * 600 + "city " * 600])


@pytest.mark.parametrize("tokenizer", TOKENIZERS[:-1], ids=lambda tokenizer: tokenizer.kind)
def test_phrases_are_joined_from_the_left(tokenizer, tmp_path):
    pairs = [pair for text in TEXTS for each in [tokenizer.tokenize(text)] for pair in pairwise(each)]
    for start in range(2):
        assert_agrees(vectors_of(tokenizer, Phrases(pairs[start::2] + pairs[::5])), tmp_path, TEXTS)


def test_a_files_words_are_found_in_another_case(tmp_path):
    assert_agrees(WordVectors(["apple", "pie"], np.eye(2)), tmp_path, ["APPLE pIe Apple"])
    with pytest.warns(UserWarning, match="another case"):
        assert_agrees(WordVectors(["Apple", "apple", "pie"], np.eye(3)), tmp_path, ["Apple APPLE Pie PIE"])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-3), ("int8", 1e-2)])
def test_smaller_types_keep_each_rows_length(dtype, tolerance, tmp_path):
    vectors = WordVectors(["the", "cat"], [[0.001, -0.002], [1.5, 0.7]])
    vectors.save(tmp_path, "model2vec", dtype=dtype)
    model = StaticModel.from_pretrained(tmp_path)
    assert model.embedding.dtype == dtype
    np.testing.assert_allclose(model.encode(["the", "cat"]), vectors.vectors, rtol=tolerance)


def test_what_cannot_be_carried_over_is_said(tmp_path):
    spelled = WordVectors.from_vocabulary(
        Vocabulary.from_words(["a"]), np.ones((5, 2)), None, Subwords(buckets=3), np.ones((3, 2))
    )
    with pytest.warns(UserWarning, match="unknown words"):
        spelled.save(tmp_path / "spelled", "model2vec")
    with pytest.warns(UserWarning, match="phrases"):
        vectors_of(TOKENIZERS[-1], Phrases([("york", "city")])).save(tmp_path / "joined", "model2vec")
    with pytest.raises(InputError, match="float16 cannot hold"):
        WordVectors(["a"], [[1e6]]).save(tmp_path / "large", "model2vec", dtype="float16")
