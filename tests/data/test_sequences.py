"""The pipelines on any dataset of id sequences."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tfwv.data import labeled_pairs, pairs, windows

VOCABULARY = tfwv.Vocabulary(["<pad>", "<unk>", "<start>", "<end>", *"abcdef"], [0, 0, 9, 9, *[50] * 6])
LISTS = [np.random.default_rng(n).integers(4, 10, n % 7).tolist() for n in range(1500)]
SEQUENCES = tf.data.Dataset.from_tensor_slices(tf.ragged.constant(LISTS))


def by_hand(window):
    marked = [[2, *ids, 3] for ids in LISTS if ids]
    return [
        (a, b)
        for ids in marked
        for i, a in enumerate(ids)
        for j, b in enumerate(ids)
        if 0 < abs(i - j) <= window
    ]


def listed(dataset):
    return list(zip(*(ids.tolist() for ids in next(dataset.batch(10**6).as_numpy_iterator())), strict=True))


@pytest.mark.parametrize(
    "form", [lambda d: d, lambda d: d.ragged_batch(99), lambda d: d.map(lambda x: x + 0).padded_batch(99)]
)
def test_pairs_equal_a_double_loop(form):
    assert listed(pairs(form(SEQUENCES), 2, vocabulary=VOCABULARY)) == by_hand(2)


def test_pairs_can_be_shuffled_and_subsampled():
    shuffled = pairs(SEQUENCES, 2, vocabulary=VOCABULARY, shuffle=True)
    first, second = listed(shuffled), listed(shuffled)
    assert first != second
    assert Counter(first) == Counter(second) == Counter(by_hand(2))
    assert len(listed(pairs(SEQUENCES, 2, vocabulary=VOCABULARY, subsample=0.005))) < len(first) / 2
    labeled = labeled_pairs(SEQUENCES, 1, 2, vocabulary=VOCABULARY, shuffle=True)
    assert next(labeled.batch(10**6).as_numpy_iterator())[1].tolist() == [1, 0, 0] * len(by_hand(1))


def test_windows_go_through_the_tf_data_service():
    service = tf.data.experimental.service
    dispatcher = service.DispatchServer()
    worker = service.WorkerServer(service.WorkerConfig(dispatcher.target.split("://")[1]))
    dataset = windows(SEQUENCES, 2, vocabulary=VOCABULARY, subsample=0, batch_size=512)
    served = dataset.apply(service.distribute("parallel_epochs", dispatcher.target))
    centers = Counter(np.concatenate([batch["centers"].numpy().ravel() for batch in served]).tolist())
    del centers[0], worker
    assert centers == Counter(i for ids in LISTS if ids for i in [2, *ids, 3])


def test_an_unordered_basket_pairs_its_ends_as_often_as_its_neighbors():
    corpus = tfwv.Corpus.from_tokens([list("abcdefgh")] * 4000, markers=False)
    batch = next(windows(corpus, 1, subsample=0, unordered=True, batch_size=2**16).as_numpy_iterator())
    after_a = batch["ids"][:, 2:][
        (batch["centers"] == 4) & (batch["sentences"][:, 2:] == batch["sentences"][:, 1:-1])
    ]
    np.testing.assert_allclose(np.bincount(after_a)[5:], 500, rtol=0.15)


@pytest.mark.parametrize(
    ("dataset", "vocabulary", "message"),
    [
        (SEQUENCES, None, "vocabulary="),
        (tf.data.Dataset.from_tensors(["a"]), VOCABULARY, "integer ids"),
        ([[4]], None, "Corpus"),
    ],
)
def test_other_input_is_refused(dataset, vocabulary, message):
    with pytest.raises(tfwv.InputError, match=message):
        windows(dataset, vocabulary=vocabulary)


def test_an_id_out_of_range_is_an_error():
    with pytest.raises(tf.errors.InvalidArgumentError, match="from 0 to 9"):
        list(windows(tf.data.Dataset.from_tensors([4, 10]), vocabulary=VOCABULARY))
