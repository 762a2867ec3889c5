import numpy as np
import pytest
import tensorflow as tf

from tfwv.layers import SubwordEmbedding, WordEmbedding
from tfwv.nn.encoders.context_bag import ContextBag
from tfwv.nn.ops.block_products import scores, weighted_sums

random = np.random.default_rng(0)


def test_position_weights_equal_a_plain_loop():
    offsets, vectors = (-2, -1, 1, 2), tf.constant(random.normal(size=(2, 9, 5)), tf.float32)
    weights = np.zeros((2, 9, 5), "f")
    for offset in offsets:
        weights[:, np.arange(5) + 2 + offset, np.arange(5)] = random.random((2, 5))
    bag = ContextBag(position_dims=3)
    bag.build(vectors.shape)
    bag.positions.assign(random.normal(size=bag.positions.shape))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(vectors)
        ours = bag(vectors, tf.constant(weights))
        scale = {k: tf.concat([bag.positions.value[32 + k], tf.ones(2)], 0) for k in offsets}
        terms = [
            [weights[:, c + 2 + k, c, None] * scale[k] * vectors[:, c + 2 + k] for k in offsets]
            for c in range(5)
        ]
        plain = tf.stack([sum(each) for each in terms], 1)
        losses = [tf.sin(ours), tf.sin(plain)]
    np.testing.assert_allclose(ours, plain, atol=1e-5)
    for source in (vectors, bag.positions.value):
        np.testing.assert_allclose(
            *(tf.convert_to_tensor(tape.gradient(x, source)) for x in losses), atol=1e-5
        )


@pytest.mark.parametrize("margin", [1, 5, 9])
def test_a_banded_bag_and_its_gradient_equal_einsum(margin):
    span = 6 + 2 * margin
    in_window = abs(np.arange(span)[:, None] - margin - np.arange(6)) <= margin
    weights = tf.constant(random.random((2, span, 6)) * in_window, tf.float32)
    vectors = tf.constant(random.normal(size=(2, span, 5)), tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(vectors)
        ours = tf.sin(ContextBag(banded=True)(vectors, weights))
        plain = tf.sin(tf.einsum("bsc,bsd->bcd", weights, vectors))
    np.testing.assert_allclose(ours, plain, atol=1e-5)
    np.testing.assert_allclose(tape.gradient(ours, vectors), tape.gradient(plain, vectors), atol=1e-5)


def test_a_subword_vector_is_its_row_plus_the_mean_of_its_ngrams():
    words = ["a", "ёжик", "incomprehensible"]
    layer = SubwordEmbedding(words, 4, buckets=1000, sampled_ngrams=4, seed=0)
    layer.build()
    layer.ngram_embeddings.assign(random.normal(size=(1000, 4)))
    buckets = [layer.subwords.ids([word])[0] for word in words]
    assert [len(each) for each in buckets] == [1, 10, 58]  # characters, not bytes
    expected = layer.embeddings.numpy() + [layer.ngram_embeddings.numpy()[each].mean(0) for each in buckets]
    np.testing.assert_allclose(layer(np.arange(3)), expected, atol=1e-6)
    np.testing.assert_allclose(layer.vectors(), expected, atol=1e-6)
    sampled = layer(np.tile(np.arange(3), (20_000, 1)), training=True)
    np.testing.assert_allclose(np.mean(sampled, 0), expected, atol=0.02)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("training", [None, True])
def test_unsampled_ngrams_and_their_gradient_equal_a_plain_mean(compiled, training):
    words = ["<pad>", "<unk>", "<start>", "<end>", "a", "word", "long" * 200]  # the reserved have no n-grams
    layer = SubwordEmbedding(words, 3, buckets=50, sampled_ngrams=None)
    layer.build()
    table, ids = layer.ngram_embeddings.value, np.array([[0, 6, 5], [1, 4, 0]])
    table.assign(random.normal(size=(50, 3)))

    def with_gradient(embed):
        with tf.GradientTape() as tape:
            vectors = embed()
            loss = tf.sin(vectors)
        return vectors, tape.gradient(loss, table)

    def plain():
        lists = [layer.subwords.ids([words[i]])[0] if i > 3 else [] for i in ids.ravel()]
        means = [tf.reduce_mean(tf.gather(table, each), 0) if len(each) else tf.zeros(3) for each in lists]
        return tf.reshape(means, [2, 3, 3]) + layer.embeddings.numpy()[ids]

    ours = tf.function(lambda x: with_gradient(lambda: layer(x, training=training)), jit_compile=compiled)(
        ids
    )
    assert isinstance(ours[1], tf.IndexedSlices)
    for found, expected in zip(ours, with_gradient(plain), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(found), tf.convert_to_tensor(expected), atol=1e-4)
    assert layer(np.zeros([0], int)).shape == (0, 3)


def test_frozen_rows_get_no_gradient():
    layer = WordEmbedding(4, 2, frozen=2)
    with tf.GradientTape() as tape:
        vectors = layer(np.arange(4))
    assert tf.convert_to_tensor(tape.gradient(vectors, layer.embeddings.value))[:, 0].numpy().tolist() == [
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("centers", [3, 70])
def test_block_products_and_their_gradients_equal_einsum(centers):
    rows, hidden, weights = (
        tf.constant(random.normal(size=shape)) for shape in [(2, 5, 4), (2, centers, 4), (2, 5, centers)]
    )
    with tf.GradientTape(persistent=True) as tape:
        tape.watch([rows, hidden])
        ours = tf.sin(scores(rows, hidden)), tf.sin(weighted_sums(weights, rows) * hidden)
        plain = (
            tf.sin(tf.einsum("bnd,bcd->bnc", rows, hidden)),
            tf.sin(tf.einsum("bnc,bnd->bcd", weights, rows) * hidden),
        )
    for a, b in zip(ours, plain, strict=True):
        for found, expected in zip(*([x, *tape.gradient(x, [rows, hidden])] for x in (a, b)), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-12)
