import itertools

import numpy as np
import pytest

from tfwv.errors import InputError
from tfwv.text.subwords import Subwords


def ngrams(word, min_n, max_n):
    word = f"<{word}>"
    sizes = range(min_n, max_n + 1)
    return [word[i : i + n] for i in range(len(word)) for n in sizes if i + n <= len(word)]


@pytest.mark.parametrize(("min_n", "max_n"), [(3, 6), (1, 2), (5, 5)])
def test_equal_ngrams_and_only_they_share_a_bucket(min_n, max_n):
    words = ["where", "her", "a", "", "straße", "straßen", "日本語", "😀😀x", "a><b"]
    ids, offsets = Subwords(min_n, max_n, 2**31 - 1).ids(words)
    expected = [ngrams(word, min_n, max_n) for word in words]
    assert (ids.dtype, offsets.dtype) == (np.int32, np.int64)
    assert np.diff(offsets).tolist() == [len(grams) for grams in expected]
    flat = list(itertools.chain(*expected))
    assert len(set(zip(flat, ids.tolist(), strict=True))) == len(set(flat)) == len(set(ids.tolist()))


def test_buckets_fill_evenly():
    words = ["".join(letters) for letters in itertools.product("abcdefghijklmnop", repeat=4)]
    ids, _ = Subwords(6, 6, 1024).ids(words)
    assert np.bincount(ids, minlength=1024).var() == pytest.approx(64, rel=0.2)  # Poisson, with mean 64


def test_no_words():
    ids, offsets = Subwords().ids([])
    assert (ids.tolist(), offsets.tolist()) == ([], [0])


def test_config_round_trip():
    assert Subwords.from_config(Subwords(2, 4, 99).get_config()) == Subwords(2, 4, 99)


@pytest.mark.parametrize("settings", [{"min_n": 0}, {"min_n": 7}, {"buckets": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match="Received"):
        Subwords(**settings)


@pytest.mark.parametrize("subwords", [Subwords(), Subwords(1, 2, 7), Subwords(5, 9, 2**31 - 1)])
def test_one_word_hashes_as_many_do(subwords):
    for word in ["a", "where", "straße", "😀日\0x", "w" * 300]:
        assert subwords.word_ids(word).tolist() == subwords.ids([word])[0].tolist()
