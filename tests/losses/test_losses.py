import keras
import numpy as np
import pytest
import tensorflow as tf

from tfwv import losses
from tfwv.losses import softmax

random = np.random.default_rng(0)


def value_and_gradients(function, *arrays):
    tensors = [tf.constant(array) for array in arrays]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        value = function(*tensors)
    return [value, *map(tf.convert_to_tensor, tape.gradient(value, tensors))]


def assert_same(ours, theirs, *arrays, atol=1e-7):
    for found, expected in zip(
        value_and_gradients(ours, *arrays), value_and_gradients(theirs, *arrays), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=atol, rtol=1e-7)


def test_negative_sampling_is_the_logistic_loss_at_any_logit():
    logits = np.array([[-1e4, -30, -1, 0, 1e-9, 2, 30, 1e4]] * 2)
    labels = np.array([[1.0] * 8, [0.0] * 8])
    loss = losses.NegativeSamplingLoss(reduction=None, dtype="float64")
    assert_same(
        lambda x: loss(labels, x),
        lambda x: tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels, x), 1),
        logits,
    )


def test_softmax_equals_keras():
    labels = random.integers(9, size=(4, 3))
    loss = losses.SoftmaxLoss(reduction=None, dtype="float64")
    assert_same(
        lambda x: loss(labels, x),
        lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x),
        random.normal(size=(4, 3, 9)),
    )


def test_the_chunked_normalizer_equals_the_plain_one(monkeypatch):
    monkeypatch.setattr(softmax, "MAX_LOGITS", 1)
    scale = random.normal(size=300)
    assert_same(
        lambda h, t, b: scale * losses.log_normalizer(h, t, b),
        lambda h, t, b: scale * tf.reduce_logsumexp(h @ tf.transpose(t) + b, 1),
        *(random.normal(size=shape) for shape in [(300, 4), (11, 4), 11]),
    )


@pytest.mark.parametrize(
    ("kind", "oracle"),
    [(losses.NCELoss, tf.nn.nce_loss), (losses.SampledSoftmaxLoss, tf.nn.sampled_softmax_loss)],
)
def test_candidate_losses_equal_tensorflows(kind, oracle):
    counts = np.arange(1.0, 11)
    expected = (4 * counts / counts.sum()).astype("f")
    targets, noise = np.array([[0], [3], [7]]), np.array([3, 9, 2, 5])
    ids = np.hstack([targets, np.tile(noise, (3, 1))])
    loss = keras.losses.deserialize(keras.losses.serialize(kind(counts, noise_exponent=1, reduction=None)))
    samples = noise, expected[targets], expected[noise]
    assert_same(
        lambda h, t: loss(ids, tf.einsum("bd,bkd->bk", h, tf.gather(t, ids))),
        lambda h, t: oracle(t, tf.zeros(10), targets, h, 4, 10, sampled_values=samples),
        *(random.normal(size=shape).astype("f") for shape in [(3, 5), (10, 5)]),
        atol=1e-5,
    )


def test_glove_by_hand():
    # Weights (1/16) ** 0.75 = 1/8 and 1; errors 2 - log 1 = 2 and 3.
    counts, scores = np.array([1.0, 0.0, np.e**4]), np.array([2.0, 5.0, 7.0])
    loss = losses.GloVeLoss(x_max=16, reduction=None, dtype="float64")
    value, gradient = value_and_gradients(lambda s: loss(counts, s), scores)
    np.testing.assert_allclose(value, [0.5, 0, 9])
    np.testing.assert_allclose(gradient, [0.5, 0, 6])


def test_glove_is_unchanged_by_a_change_of_basis():
    theta, e, change = random.normal(size=(3, 6, 6))
    counts = tf.constant(random.poisson(2, (6, 6)).astype(float))
    moved = (theta @ change.T) @ (e @ np.linalg.inv(change)).T
    np.testing.assert_allclose(
        losses.glove_loss(counts, moved), losses.glove_loss(counts, theta @ e.T), atol=1e-8
    )
