from collections import Counter

import numpy as np
import pytest

import tfwv
from tests.toy import topic_sentences
from tfwv.data import pools
from tfwv.data.noise import RANDOM_LIMIT, alias_table, noise_distribution


def blocks(dataset):
    batches = list(dataset.as_numpy_iterator())
    assert len(batches) == len(dataset)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


@pytest.mark.parametrize(("window", "markers"), [(1, True), (4, False)])
def test_an_epoch_holds_every_pair_once(window, markers, monkeypatch):
    monkeypatch.setattr(pools, "POOL", 2)
    sentences = [
        *topic_sentences(1500),
        [word for line in topic_sentences(900, seed=1) for word in line],
        ["rare", "reda", "odd", "redb"],
    ]
    corpus = tfwv.Corpus.from_tokens(sentences, markers=markers)
    dataset = tfwv.data.windows(corpus, window, subsample=0, batch_size=200)
    assert len(pools.pools_of(corpus.size)) > 1
    assert all(spec.shape.is_fully_defined() for spec in dataset.element_spec.values())
    found, seen = Counter(), blocks(dataset)
    for block, place in zip(*np.nonzero(seen["centers"]), strict=True):
        ids, numbers = seen["ids"][block], seen["sentences"][block]
        for other in range(place, place + 2 * window + 1):
            if other != place + window and numbers[other] == numbers[place + window]:
                found[seen["centers"][block, place], ids[other]] += 1
    centers, contexts = next(tfwv.data.pairs(corpus, window).batch(10**7).as_numpy_iterator())
    assert found == Counter(zip(centers, contexts, strict=True))


def test_subsampling_keeps_word2vecs_share():
    corpus = tfwv.Corpus.from_tokens([["the"] * 9 + [f"w{i % 500}"] for i in range(10_000)], markers=False)
    centers = blocks(tfwv.data.windows(corpus, subsample=0.009))["centers"]
    the = corpus.vocabulary.index["the"]
    assert (centers == the).sum() == pytest.approx(90_000 * (0.1 + 0.01), rel=0.03)  # t / f is 0.01
    assert (centers > the).sum() == 10_000


def test_each_epoch_is_fresh_and_the_seed_fixes_all(topics):
    dataset = tfwv.data.windows(topics)
    first, second = blocks(dataset)["ids"], blocks(dataset)["ids"]
    assert (first != second).any()
    assert (blocks(tfwv.data.windows(topics))["ids"] == first).all()
    assert (blocks(tfwv.data.windows(topics, seed=1))["ids"] != first).any()


def test_a_batch_mixes_the_whole_corpus(monkeypatch):
    monkeypatch.setattr(pools, "POOL", 8)
    corpus = tfwv.Corpus.from_tokens([[word] * 30_000 for word in "abcd"], markers=False)
    batch = next(tfwv.data.windows(corpus, subsample=0, batch_size=2048).as_numpy_iterator())
    assert set(batch["centers"].ravel()) >= {4, 5, 6, 7}


def test_unknown_words_can_hold_their_place():
    corpus = tfwv.Corpus.from_tokens([["a", "x", "a"]], min_count=2)
    centers = blocks(tfwv.data.windows(corpus, subsample=0, keep_unknown=True))["centers"]
    assert centers[centers > 0].tolist() == [2, 4, 1, 4, 3]


@pytest.mark.parametrize("exponent", [0, 0.75, 1, -0.5])
def test_the_alias_table_is_exact(exponent):
    counts = np.random.default_rng(0).zipf(1.5, 300) * (np.arange(300) % 7 > 0)
    thresholds, aliases = alias_table(noise_distribution(counts, exponent)).T
    kept = thresholds / RANDOM_LIMIT
    chances = (kept + np.bincount(aliases, 1 - kept, 300)) / 300
    expected = np.array([float(count) ** exponent if count else 0 for count in counts])
    np.testing.assert_allclose(chances, expected / expected.sum(), atol=1e-8)
    assert not chances[counts == 0].any()


@pytest.mark.parametrize("setting", [{"window": 0}, {"subsample": -1}, {"batch_size": 1.5}, {"seed": -1}])
def test_bad_settings_are_named(topics, setting):
    with pytest.raises(tfwv.InputError, match=next(iter(setting))):
        tfwv.data.windows(topics, **setting)
