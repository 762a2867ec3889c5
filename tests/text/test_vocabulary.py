import json

import pytest

from tfwv.errors import InputError
from tfwv.text import RESERVED_WORDS, UNKNOWN, Phrases, Tokenizer, Vocabulary


def test_reserved_spellings_are_ordinary_words():
    vocabulary = Vocabulary.from_words(["a", "<unk>"], tokenizer=Tokenizer("whitespace"))
    assert vocabulary.encode("<unk> <start> a") == [5, UNKNOWN, 4]


def test_encode_joins_phrases():
    vocabulary = Vocabulary.from_words(["new", "new_york"], phrases=Phrases([("new", "york")]))
    assert vocabulary.encode("New New York york") == [4, 5, UNKNOWN]


def test_any_word_survives_saving(tmp_path):
    words = ["a\nb", "\u2028", "\0", "nan", "\ud800", " ", "😀", '"']
    saved = Vocabulary.from_words(words, [2**40, *range(7)], Tokenizer(keep_case=True), Phrases([("a", "b")]))
    saved.save(tmp_path)
    for copy in Vocabulary.load(tmp_path), Vocabulary.from_config(json.loads(json.dumps(saved.get_config()))):
        assert copy.words[4:] == tuple(words)
        assert copy.counts.tolist() == [0, 0, 0, 0, 2**40, *range(7)]
        assert copy.tokenizer == Tokenizer(keep_case=True)
        assert copy.phrases.pairs == (("a", "b"),)
        assert copy.fingerprint == saved.fingerprint


def test_fingerprint_follows_words_and_order():
    lists = (["a", "b"], ["b", "a"], ["ab"], ["a\nb"])
    assert len({Vocabulary.from_words(words).fingerprint for words in lists}) == 4


def test_merged():
    old = Vocabulary([*RESERVED_WORDS, "a", "b", "c"], [0, 1, 2, 2, 9, 8, 7])
    new = Vocabulary([*RESERVED_WORDS, "d", "c", "a"], [0, 3, 4, 4, 30, 20, 10], Tokenizer("whitespace"))
    merged = old.merged(new)
    assert merged.words[4:] == ("a", "b", "c", "d")
    assert merged.counts.tolist() == [0, 4, 6, 6, 19, 8, 27, 30]
    assert merged.tokenizer == old.tokenizer
    dropped = old.merged(new, drop_unseen=True)
    assert dropped.words[4:] == ("a", "c", "d")
    assert dropped.counts.tolist() == [0, 12, 6, 6, 19, 27, 30]


def test_mistakes(tmp_path):
    with pytest.raises(InputError, match="from_words"):
        Vocabulary(["a"], [1])
    with pytest.raises(InputError, match="as many counts"):
        Vocabulary.from_words(["a"], [1, 2])
    with pytest.raises(InputError, match="twice: 'a'"):
        Vocabulary.from_words(["a", "b", "a"]).encode("a")
    (tmp_path / "vocabulary.json").write_text('{"words": [')
    with pytest.raises(InputError, match="damaged"):
        Vocabulary.load(tmp_path)


def test_saving_replaces_only_a_vocabulary_that_stands_alone(tmp_path):
    for word in ("old", "new"):
        Vocabulary.from_words([word]).save(tmp_path)
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(InputError, match="vocabulary"):
        Vocabulary.from_words(["other"]).save(tmp_path)
    assert Vocabulary.load(tmp_path).words[4:] == ("new",)
    with pytest.raises(InputError, match="URL"):
        Vocabulary.from_words(["other"]).save("memory://bucket/words")
