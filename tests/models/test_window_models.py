import math

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.toy import topic_purity, topic_sentences
from tfwv.data import pairs, windows
from tfwv.models import CBOW, NeuralLM, SkipGram
from tfwv.nn.encoders.window import Window
from tfwv.text.subwords import Subwords

OBJECTIVES = ["negative", "nce", "sampled-softmax", "hierarchical", "softmax"]


def trained(kind, corpus, *args, **settings):
    model = kind(corpus.vocabulary, 16, *args, **settings)
    model.compile()
    model.fit(windows(corpus), epochs=4, verbose=0)
    return model


def first_batch(corpus, window, **settings):
    return next(iter(windows(corpus, window, subsample=0, batch_size=2048, **settings)))


@pytest.mark.parametrize(
    ("kind", "objective"),  # CBOW and the language model hand an objective the same shapes
    [(SkipGram, name) for name in OBJECTIVES] + list(zip([CBOW, NeuralLM] * 3, OBJECTIVES, strict=False)),
)
def test_each_objective_and_encoder_learns_the_topics(kind, objective, topics):
    assert topic_purity(trained(kind, topics, objective).word_vectors()) > 0.9


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (SkipGram, {"context": "left", "subwords": Subwords(buckets=500)}),
        (CBOW, {"context": "nearby", "dtype": "mixed_bfloat16"}),
        (CBOW, {"combine": "sum", "position_dims": 6, "subwords": Subwords(buckets=500)}),
        (NeuralLM, {"context": "both", "objective": "hierarchical", "tree": "balanced"}),
        (NeuralLM, {"context": "last", "subwords": Subwords(buckets=500)}),
    ],
)
def test_variants_learn_and_survive_saving(kind, settings, topics, tmp_path):
    model = trained(kind, topics, **settings)
    assert topic_purity(model.word_vectors()) > 0.9
    model.save(tmp_path / "m.keras")
    loaded = tfwv.load_model(tmp_path / "m.keras")
    assert loaded.get_config() == model.get_config()
    for ours, theirs in zip(*([*m.weights, *m.optimizer.variables] for m in (loaded, model)), strict=True):
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy())


@pytest.mark.parametrize("seed", range(4))
def test_the_block_loss_and_its_gradients_equal_a_double_loop(seed):
    random = np.random.default_rng(seed)
    window, negatives, sentences = random.integers(1, 7), 3, topic_sentences(12, seed)
    corpus = tfwv.Corpus.from_tokens(sentences, min_count=1, markers=bool(seed % 2))
    model = SkipGram(corpus.vocabulary, 5, negatives=negatives, num_sampled=4, dtype="float64")
    inputs, outputs = random.normal(size=(2, len(corpus.vocabulary), 5))
    tables = [model.embedding.embeddings, model.objective.table]
    for table, values in zip(tables, (inputs, outputs), strict=True):
        table.assign(values)
    noise = random.integers(4, len(inputs), 4).astype(np.int32)
    with tf.GradientTape() as tape:
        block = model.block(Window(**first_batch(corpus, window)), training=True)
        loss = tf.reduce_sum(
            model.objective.noise_loss(*block, tf.constant(np.tile(noise[:, None], (64, 1, 1))))
        )
    gradients = tape.gradient(loss, [table.value for table in tables])

    expected, by_input, by_output = 0, np.zeros_like(inputs), np.zeros_like(outputs)
    for sentence in sentences:
        ids = [corpus.vocabulary.index[word] for word in sentence]
        ids = [2, *ids, 3] if corpus.markers else ids
        for width in range(1, window + 1):  # word2vec draws one of these, each as likely
            for i, center in enumerate(ids):
                for context in ids[max(i - width, 0) : i] + ids[i + 1 : i + 1 + width]:
                    for word, sign, times in [(context, 1, 1)] + [(n, -1, negatives / 4) for n in noise]:
                        chance = 1 / (1 + math.exp(-sign * inputs[center] @ outputs[word]))
                        expected -= times * math.log(chance) / window
                        by_input[center] -= times * sign * (1 - chance) * outputs[word] / window
                        by_output[word] -= times * sign * (1 - chance) * inputs[center] / window
    assert float(loss) == pytest.approx(expected, rel=1e-7)
    np.testing.assert_allclose(tf.convert_to_tensor(gradients[0]), by_input, atol=1e-7)
    np.testing.assert_allclose(tf.convert_to_tensor(gradients[1]), by_output, atol=1e-7)


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, {"b": 1 / 6, "c": 2 / 6, "e": 2 / 6, "f": 1 / 6}),
        ({"combine": "sum"}, {"b": 0.5, "c": 1, "e": 1, "f": 0.5}),
        ({"context": "left"}, {"b": 1 / 3, "c": 2 / 3}),
        ({"context": "last"}, {"c": 1}),
    ],
)
def test_cbows_hidden_vector_by_hand(settings, shares):
    corpus = tfwv.Corpus.from_tokens([list("abcdefg")], min_count=1)
    model, index = CBOW(corpus.vocabulary, 4, **settings), corpus.vocabulary.index
    batch = first_batch(corpus, 2)
    hidden, _, _ = model.block(Window(**batch, context=model.recipe.context), training=False)
    expected = sum(share * model.embedding.vectors()[index[word]] for word, share in shares.items())
    np.testing.assert_allclose(hidden[batch["centers"] == index["d"]][0], expected, atol=1e-6)


def test_a_tiny_vocabulary_gets_input_and_output_vectors(topics):
    assert [SkipGram(topics.vocabulary, dim).recipe.output_share for dim in (16, 100)] == [0, 1]


def test_skip_gram_trains_on_batched_pairs(topics):
    model = SkipGram(topics.vocabulary, 16)
    model.compile()
    model.fit(pairs(topics, window=2).batch(500), epochs=2, verbose=0)
    assert topic_purity(model.word_vectors()) > 0.9


@pytest.mark.parametrize("objective", ["sampled-softmax", "negative", "hierarchical"])
def test_perplexity_is_that_of_predicting_word_by_word(objective):
    sentences = [["a", "b", "c", "d"], ["x", "b", "c", "y"]] * 300 + [
        ["a", f"rare{i}", "z"] for i in range(50)
    ]
    corpus = tfwv.Corpus.from_tokens(sentences)
    model = trained(NeuralLM, corpus, objective, history=3)
    assert [model.next_words(prompt, 1)[0][0] for prompt in ("a b c", "x b c", "x b c y")] == [
        "d",
        "y",
        "<end>",
    ]

    held_out = [["a", "b", "c", "y"], ["a", "new", "z"]]
    surprises = []
    for sentence in held_out:
        ids = [2, 2, 2, *(corpus.vocabulary.index.get(word, 1) for word in sentence), 3]
        surprises += [
            -model.log_probabilities(np.array([ids[i - 3 : i]]))[0, ids[i]] for i in range(3, len(ids))
        ]
    dataset = windows(tfwv.Corpus.from_tokens(held_out, vocabulary=corpus.vocabulary))
    logs = model.evaluate(dataset, verbose=0, return_dict=True)
    assert logs["perplexity"] == pytest.approx(math.exp(np.mean(surprises)), rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "dataset", "message"),
    [
        (SkipGram, lambda c: windows(tfwv.Corpus.from_tokens([["a", "b"]] * 9)).take(3), "vocabulary"),
        (SkipGram, lambda c: pairs(c), r"batch\(n\)"),
        (SkipGram, lambda c: windows(c).batch(2), "already batched"),
        (SkipGram, lambda c: np.ones((4, 2)), "dataset from tfwv.data"),
        (SkipGram, lambda c: tf.data.Dataset.from_tensors(([4, 5], [4, 999])), "out of range"),
        (CBOW, lambda c: pairs(c).batch(8), "windows"),
        (NeuralLM, lambda c: windows(c, subsample=1e-3), "subsamples"),
        (NeuralLM, lambda c: tf.data.Dataset.sample_from_datasets([windows(c)] * 2), "subsamples"),
        (NeuralLM, lambda c: windows(c, 2), "history is 4"),
    ],
)
def test_unusable_data_is_refused(kind, dataset, message, topics):
    model = kind(topics.vocabulary, 4)
    model.compile()
    with pytest.raises(tfwv.InputError, match=message):
        model.fit(dataset(topics), verbose=0)


def test_tables_that_cannot_fit_are_refused_with_their_size():
    vocabulary = tfwv.Vocabulary.from_words(["a"])
    with pytest.raises(tfwv.InputError, match=r"need about [\d,.]+ GB"):
        SkipGram(vocabulary, 10_000, subwords=Subwords(buckets=2**30))


def test_a_stock_optimizer_works(topics):
    model = SkipGram(topics.vocabulary, 16)
    model.compile(keras.optimizers.Adam(0.02))
    model.fit(windows(topics), verbose=0)
    assert topic_purity(model.word_vectors()) > 0.9


def test_the_result_mixes_own_row_spelling_and_output_vector(topics):
    model = tfwv.models.SkipGram(topics.vocabulary, 4, subwords=Subwords(buckets=9), word_share=0.25)
    for table, value in [(model.embedding.embeddings, 8), (model.embedding.ngram_embeddings, 1)]:
        table.assign(np.full(table.shape, value))
    model.objective.table.assign(np.full(model.objective.table.shape, 6))
    np.testing.assert_allclose(model.word_vectors(0, centered=False).vectors, 3, 1e-6)  # 8 / 4 + 1
    np.testing.assert_allclose(model.word_vectors(0.5, False, word_share=1).vectors, 8, 1e-6)  # (9 + 3) / 1.5


def test_whitening_evens_out_the_variances_and_treats_unseen_words_alike(topics):
    model = SkipGram(topics.vocabulary, 4, subwords=Subwords(buckets=99), word_share=0.0, whitening=0.5)
    ngrams = np.random.default_rng(0).normal(size=(99, 4)) @ [
        [3, 1, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 2, 1],
        [0, 0, 0, 1],
    ]
    model.embedding.ngram_embeddings.assign(ngrams + 1)
    vectors = model.word_vectors(output_share=0)
    moments = np.einsum("w,wi,wj->ij", vectors.counts**0.75, vectors.vectors, vectors.vectors)
    np.testing.assert_allclose(moments / moments[0, 0], np.eye(4), atol=1e-3)
    spelled = vectors.subword_vectors[vectors.subwords.ids(["reda"])[0]].mean(0)
    np.testing.assert_allclose(spelled, vectors["reda"], atol=1e-5)


@pytest.mark.parametrize(("settings", "centers"), [({}, 1024), ({"dim": 8}, 4096), ({"dim": 300}, 512)])
def test_wider_rows_get_a_smaller_batch(settings, centers):
    corpus = tfwv.Corpus.from_tokens([["a", "b"] * 250_000])
    model = SkipGram(corpus.vocabulary, **settings)
    for batch_size, expected in [(None, centers), (64, 64)]:
        dataset = model.training_data(windows(corpus, subsample=0, batch_size=batch_size))
        assert dataset.element_spec["centers"].shape.num_elements() == expected
