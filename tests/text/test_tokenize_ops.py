import functools
import random
import unicodedata

import pytest
import tensorflow as tf

from tfwv.corpus.corpus import Corpus
from tfwv.nn.text.tokenize import join_phrases, normalize, phrase_table, tokenize
from tfwv.text import Phrases, Tokenizer

TOKENIZERS = [Tokenizer(), Tokenizer(keep_case=True), Tokenizer("whitespace"), Tokenizer(version=1)]
PATTERNS = [
    r"(?u)\b\w\w+\b",
    r"[^\W\d_]+|\d{1,2}|\b\S",
    r"[^,]+",
    r"(?i)(z|É)+?\p{L}{,2}|\b\.+\b",
    "(?x) [a-z]+ (?: - [a-z]+ )*  # with hyphens\n | [][.#] ",
]
OTHERS = [
    Tokenizer("social"),
    Tokenizer("cjk", keep_case=True),
    *(Tokenizer(token_pattern=p) for p in PATTERNS),
]
PIECES = "l' Qu' é 🇫 🇷 🏴 \U000e0067 http:// www. .com / ( ) @ # : ; D p 3 ^ ー か ก ้ I"
AWKWARD = (
    "aZe19 ..,,''_-<\0\1\t\x1c\x7f\x85\xa0\xad\u0301\u030c\u200b\u200d\u2028\u3000\ufeff’ﬃİJΣßẞǅ٣हि्中👍🏽"
)


@functools.cache
def random_texts(count):
    rng = random.Random(0)

    # The two regex engines know different versions of Unicode, both newer than Python's.
    assigned = [c for c in map(chr, range(0x21, 0x3400)) if unicodedata.category(c) != "Cn"]

    def character():
        return rng.choice([*AWKWARD, *PIECES.split()] if rng.random() < 0.9 else assigned)

    return ["".join(character() for _ in range(rng.randrange(14))) for _ in range(count)]


def decoded(ragged):
    return [[token.decode() for token in row] for row in ragged.to_list()]


@pytest.mark.parametrize("tokenizer", TOKENIZERS + OTHERS)
def test_ops_equal_python(tokenizer):
    texts = random_texts(2500)
    in_graph = tf.function(
        lambda x: tokenize(x, tokenizer), input_signature=[tf.TensorSpec([None], tf.string)]
    )
    assert decoded(in_graph(texts)) == [tokenizer.tokenize(text) for text in texts]
    assert [w.decode() for w in normalize(texts, tokenizer).numpy()] == list(map(tokenizer.normalize, texts))


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_corpus_equals_python(tokenizer):
    texts = random_texts(2500)
    corpus = Corpus.from_texts(texts, min_count=1, tokenizer=tokenizer)
    sentences = filter(None, map(tokenizer.tokenize, texts))
    expected = [word for tokens in sentences for word in ("<start>", *tokens, "<end>")]
    assert [corpus.vocabulary.words[i] for i in corpus.read(0, corpus.size)] == expected


@pytest.mark.parametrize("pairs", [["aa", "ab", "bc", "ca"], []])
def test_join_phrases_equals_python(pairs):
    rng, phrases = random.Random(0), Phrases(pairs)
    table = phrase_table(phrases)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def join(texts):
        return join_phrases(tf.strings.split(texts), table)

    rows = [rng.choices("abc", k=rng.randrange(9)) for _ in range(300)]
    assert decoded(join([" ".join(row) for row in rows])) == [phrases.join(row) for row in rows]
    assert decoded(join([""])) == [[]]
    assert decoded(join(tf.constant([], tf.string))) == []
