import heapq

import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tfwv.layers import NCE, FullSoftmax, HierarchicalSoftmax, NegativeSampling, SampledSoftmax
from tfwv.nn.objectives.word_tree import WordTree

SIZE, DIM = 40, 6
COUNTS = np.round(1e5 * 0.8 ** np.arange(SIZE)) + 1
random = np.random.default_rng(0)
HIDDEN = tf.constant(random.normal(size=(7, DIM)), tf.float32)
TARGETS = tf.constant([0, 3, 3, 39, 17, 8, 25])
PROBABILISTIC = [FullSoftmax, HierarchicalSoftmax, NCE, SampledSoftmax]


def randomized(head):
    head.build(HIDDEN.shape)
    random = np.random.default_rng(1)
    for weight in head.trainable_weights:
        weight.assign(random.normal(size=weight.shape) / 2)
    return head


def with_gradients(function, head, hidden=HIDDEN):
    sources = [hidden, *(weight.value for weight in head.trainable_weights)]
    with tf.GradientTape() as tape:
        tape.watch(hidden)
        value = function()
    return [value, *map(tf.convert_to_tensor, tape.gradient(value, sources))]


def assert_same(ours, theirs, head, hidden=HIDDEN):
    for found, expected in zip(
        with_gradients(ours, head, hidden), with_gradients(theirs, head, hidden), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=3e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "oracle"), [(NCE, tf.nn.nce_loss), (SampledSoftmax, tf.nn.sampled_softmax_loss)]
)
def test_values_and_gradients_equal_tensorflows(kind, oracle):
    head, noise = randomized(kind(SIZE, 5, counts=COUNTS)), np.array([3, 1, 39, 12, 0])
    expected = (5 * COUNTS**0.75 / (COUNTS**0.75).sum()).astype("f")
    labels = TARGETS.numpy().astype(int)[:, None]
    samples = noise, expected[labels], expected[noise]
    block = TARGETS[None, None], tf.ones((1, 1, 7)), tf.constant(noise[None, :, None], tf.int32)
    assert_same(
        lambda: head.noise_loss(HIDDEN[None], *block)[0],
        lambda: oracle(head.table.value, head.bias.value, labels, HIDDEN, 5, SIZE, sampled_values=samples),
        head,
    )


def test_the_full_softmax_equals_tensorflows():
    head = randomized(FullSoftmax(SIZE))
    assert_same(
        lambda: head(HIDDEN, TARGETS),
        lambda: tf.nn.sparse_softmax_cross_entropy_with_logits(
            TARGETS, HIDDEN @ tf.transpose(head.table.value) + head.bias.value
        ),
        head,
    )


def test_the_full_softmax_never_holds_a_batchs_logits():
    head = FullSoftmax(100_000)
    head.build((None, 8))

    @tf.function(jit_compile=True)
    def step(hidden, targets):
        with tf.GradientTape() as tape:
            loss = head(hidden, targets)
        return tape.gradient(loss, head.table.value)

    program = step.experimental_get_compiler_ir(tf.zeros((8192, 8)), tf.zeros(8192, tf.int32))("hlo")
    assert "[100000,128]" in program
    assert "100000,8192" not in program
    assert "8192,100000" not in program


@pytest.mark.parametrize("kind", PROBABILISTIC)
def test_probabilities_sum_to_one_and_give_the_exact_loss(kind):
    head = randomized(kind(SIZE, counts=COUNTS))
    logs = head.log_probabilities(HIDDEN).numpy()
    np.testing.assert_allclose(np.exp(logs).sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(head(HIDDEN, TARGETS, training=False), -logs[range(7), TARGETS], rtol=1e-4)
    assert (head.top_k(HIDDEN, 3)[1] == np.argsort(-logs)[:, :3]).numpy().all()


@pytest.mark.parametrize("kind", [*PROBABILISTIC, NegativeSampling])
def test_a_new_layer_predicts_by_frequency(kind):
    settings = {"noise_exponent": 1} if kind is NegativeSampling else {}
    found = np.exp(kind(SIZE, counts=COUNTS, **settings).log_probabilities(HIDDEN))
    np.testing.assert_allclose(found[0], COUNTS / COUNTS.sum(), rtol=1e-3)


def test_negative_samplings_exact_loss_is_the_mean_of_its_draws():
    head = randomized(NegativeSampling(SIZE, 50_000, counts=COUNTS, seed=0))
    np.testing.assert_allclose(head(HIDDEN, TARGETS), head(HIDDEN, TARGETS, training=False), rtol=0.02)


@pytest.mark.parametrize("kind", [*PROBABILISTIC, NegativeSampling])
@pytest.mark.parametrize("columns", [1, 7])
def test_a_block_is_the_weighted_sum_of_its_pairs(kind, columns):
    head = randomized(kind(SIZE, counts=COUNTS))
    targets, weights = (
        random.integers(SIZE, size=(1, 3, columns), dtype="i"),
        random.random((1, 3, 7)).astype("f"),
    )
    noise = tf.constant(random.integers(SIZE, size=(1, getattr(head, "num_sampled", 1), 1)), tf.int32)
    loss = (lambda *block: head.noise_loss(*block, noise)) if hasattr(head, "noise_loss") else head.block_loss
    assert_same(
        lambda: loss(HIDDEN[None], tf.constant(targets), tf.constant(weights)),
        lambda: sum(
            loss(HIDDEN[None], tf.broadcast_to(targets[:, [i]], (1, 1, 7)), tf.constant(weights[:, [i]]))
            for i in range(3)
        ),
        head,
    )


@pytest.mark.parametrize("shared", [False, True])
def test_sampled_tree_nodes_are_unbiased(shared):
    head = randomized(HierarchicalSoftmax(SIZE, counts=COUNTS, sampled_nodes=2, seed=0))
    hidden = tf.tile(HIDDEN[None], [4000, 1, 1])
    targets = tf.tile(TARGETS[None, :3, None] if shared else TARGETS[None, None], [4000, 1, 1])
    targets += 20 * shared
    weights = tf.ones((4000, 3 if shared else 1, 7))
    sampled = head.block_loss(hidden, targets, weights).numpy()
    assert sampled.std(0).max() > 0
    np.testing.assert_allclose(sampled.mean(0), head.exact_loss(hidden, targets, weights)[0], rtol=0.03)


def test_the_huffman_tree_is_optimal_and_the_balanced_one_logarithmic():
    counts = random.zipf(1.3, 500).clip(max=10**6)
    heap, least = sorted(counts.tolist()), 0
    while len(heap) > 1:
        least += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert (WordTree.huffman(counts).paths() >= 0).sum(1) @ counts == least
    assert WordTree.balanced(1000).paths().shape == (1000, 10)
    assert WordTree.huffman(np.array([5] + [0] * 1023)).paths().shape == (1024, 10)


@pytest.mark.parametrize("kind", [*PROBABILISTIC, NegativeSampling])
def test_masks_and_weights_scale_each_example(kind):
    head = randomized(kind(SIZE, counts=COUNTS))
    hidden, targets = tf.reshape(HIDDEN[:6], (2, 3, DIM)), np.array([[1, 2, -100], [4, 5, 6]])
    plain = head(hidden, np.maximum(targets, 0), training=False)
    weighted = head(hidden, targets, sample_weight=np.array([2.0, 0.5]), mask=targets >= 0, training=False)
    np.testing.assert_allclose(weighted, plain * np.array([[2, 2, 0], [0.5] * 3]), rtol=1e-6)
    with pytest.raises(tfwv.InputError, match=r"0 to 39\. Received: -100"):
        head(hidden, targets)


@pytest.mark.parametrize("tree", ["huffman", "balanced"])
def test_the_search_of_the_tree_finds_what_sorting_every_word_would(tree):
    head = randomized(HierarchicalSoftmax(SIZE, counts=COUNTS, tree=tree))
    logs, order = head.log_probabilities(HIDDEN).numpy(), np.argsort(-head.log_probabilities(HIDDEN))
    histories = [row[:length].tolist() for row, length in zip(order, [0, 1, 5, 20, 38, 40, 2], strict=True)]
    histories[0] += [-1, 999]
    any_batch = tf.function(
        lambda x: head.top_k(x, 3, histories), input_signature=[tf.TensorSpec([None, DIM])]
    )
    for values, ids in (head.top_k(HIDDEN, 3, histories), any_batch(HIDDEN)):
        for row, history in enumerate(histories):
            best = [word for word in order[row] if word not in history][:3]
            assert ids[row].numpy().tolist() == best + [-1] * (3 - len(best))
            np.testing.assert_allclose(values[row, : len(best)], logs[row, best], rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(head.top_k(HIDDEN[None], SIZE)[1], order[None])
    np.testing.assert_array_equal(tf.function(head.top_k, jit_compile=True)(HIDDEN, 4)[1], order[:, :4])
    assert head.top_k(HIDDEN[:0], 2)[1].shape == (0, 2)
    assert head.top_k(HIDDEN * np.nan, 2)[1].numpy().tolist() == [[-1, -1]] * len(HIDDEN)
