import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tfwv import Vocabulary, WordVectors
from tfwv.nn.text.subword_ids import subword_ids
from tfwv.text import Phrases
from tfwv.text.subwords import Subwords

WORDS = ["the", "cat", "new_york", "!", "<unk>", "[UNK]", "a\u2028b", "\x85", "", "café"]
TEXTS = ["The cat in New York!", "", "CAFE\u0301 cats"]


@pytest.fixture(scope="module")
def vectors():
    rng = np.random.default_rng(0)
    vocabulary = Vocabulary.from_words(WORDS, phrases=Phrases([("new", "york")]))
    table, ngrams = rng.normal(size=(len(vocabulary), 3)), rng.normal(size=(97, 3))
    return WordVectors.from_vocabulary(vocabulary, table, None, Subwords(buckets=97), ngrams)


def averaging(*layers, shape=()):
    return keras.Sequential(
        [keras.Input(shape, dtype="string"), *layers, keras.layers.GlobalAveragePooling1D()]
    )


def test_text_becomes_the_vocabularys_ids(vectors):
    assert vectors.as_text_layer()(TEXTS).numpy().tolist() == [
        [4, 5, 1, 6, 7],
        [1, 0, 0, 0, 0],
        [13, 1, 0, 0, 0],
    ]
    assert vectors.as_text_layer(sequence_length=3)(np.array(TEXTS)[:, None]).numpy().tolist() == [
        [4, 5, 1],
        [1, 0, 0],
        [13, 1, 0],
    ]
    assert vectors.as_text_layer()([""]).numpy().tolist() == [[1]]


def test_downloaded_vectors_try_the_exact_key_first():
    layer = WordVectors(["Apple", "apple"], np.eye(2)).as_text_layer()
    assert layer(["Apple apple APPLE pear"]).numpy().tolist() == [[4, 5, 5, 1]]


def test_the_embedding_has_the_vectors_and_a_mask(vectors):
    layer = vectors.as_layer()
    np.testing.assert_array_equal(layer(np.array([5, 0, 1])), [vectors["cat"], [0] * 3, [0] * 3])
    assert layer.compute_mask(np.array([5, 0, 1])).numpy().tolist() == [True, False, True]
    assert not layer.trainable_weights


@pytest.mark.parametrize("as_list", [False, True])
def test_rows_line_up_with_a_text_vectorization(as_list):
    vectors = WordVectors(["dog", "[UNK]", "cat"], [[1, 2], [9, 9], [3, 4]])
    vectorize = keras.layers.TextVectorization(vocabulary=["cat", "emu", "dog"])
    with pytest.warns(UserWarning, match="1 of 3 words"):
        layer = vectors.as_layer(vocabulary=vectorize.get_vocabulary() if as_list else vectorize)
    assert layer.missing_words == ["emu"]
    assert layer(vectorize(["dog emu cat yak"])).numpy().tolist() == [[[1, 2], [0, 0], [3, 4], [0, 0]]]


def test_each_token_that_is_kept_sends_its_gradient_to_its_row(vectors):
    layer = vectors.as_text_embedding(sequence_length=3, trainable=True)
    with tf.GradientTape() as tape:
        outputs = layer(["cat the cat the", "cat"])
    assert not outputs[1, 1:].numpy().any()
    gradient = tf.convert_to_tensor(tape.gradient(outputs, layer.embeddings.value))
    assert gradient[:7, 0].numpy().tolist() == [0, 0, 0, 0, 1, 3, 0]


def test_unseen_words_get_the_vectors_of_word_vectors(vectors):
    model = averaging(vectors.as_text_embedding())
    expected = [
        vectors[["cats", "new york"]].mean(axis=0),
        vectors[["the", "naïve", "日本", "!"]].mean(axis=0),
    ]
    np.testing.assert_allclose(model(tf.constant(["Cats New York", "the Naïve 日本!"])), expected, atol=1e-6)


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize("subwords", [False, True])
def test_a_model_trains_and_survives_saving(vectors, subwords, trainable, tmp_path):
    if subwords:
        model = averaging(vectors.as_text_embedding(trainable=trainable), shape=(1,))
    else:
        model = averaging(vectors.as_text_layer(), vectors.as_layer(trainable=trainable), shape=(1,))
    texts = tf.constant([["The cat in New York!"], ["café cats"]])
    before = model(texts).numpy()
    model.compile("sgd", "mse")
    (model.fit if trainable else model.evaluate)(texts, np.ones((2, 3)), verbose=0)
    assert np.array_equal(model(texts), before) != trainable

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(texts), model(texts))
    assert loaded.layers[0].vocabulary.words[4:] == tuple(WORDS)
    assert bool(loaded.trainable_weights) == trainable


def test_a_sequential_model_needs_no_input_layer(vectors):
    for layers in ([vectors.as_text_layer(), vectors.as_layer()], [vectors.as_text_embedding()]):
        np.testing.assert_array_equal(keras.Sequential(layers)(tf.constant(["Cat"])), [[vectors["cat"]]])


def test_keras_exports_a_model_with_the_text_layers(vectors, tmp_path):
    model = averaging(vectors.as_text_embedding())
    model.export(tmp_path / "model", verbose=False)
    texts = tf.constant(["Cats in New York"])
    loaded = tf.saved_model.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.serve(texts), model(texts), atol=1e-6)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.text(min_size=1, max_size=8), max_size=4), st.sampled_from([(3, 6), (1, 2), (5, 5)]))
def test_tensorflow_and_numpy_hash_alike(words, sizes):
    subwords = Subwords(*sizes, buckets=2**31 - 1)
    found, (ids, offsets) = subword_ids(tf.constant(words, tf.string), subwords), subwords.ids(words)
    assert found.values.numpy().tolist() == ids.tolist()
    assert found.row_splits.numpy().tolist() == offsets.tolist()


@pytest.mark.parametrize("one_layer", [False, True])
def test_a_blank_text_leaves_a_classifier_finite(vectors, one_layer):
    layers = (
        [vectors.as_text_embedding(trainable=True)]
        if one_layer
        else [vectors.as_text_layer(), vectors.as_layer()]
    )
    model = averaging(*layers)
    model.add(keras.layers.Dense(2, activation="softmax"))
    model.compile("sgd", "sparse_categorical_crossentropy")
    texts = tf.constant(["The cat", "", " \n"])
    assert np.isfinite(model.train_on_batch(texts, np.array([0, 1, 1])))
    assert np.isfinite(model(texts)).all()


def test_unknown_punctuation_gets_zeros_but_in_a_layer_from_the_first_release(vectors):
    layer = vectors.as_text_embedding()
    assert not layer(["?"]).numpy().any()
    old = type(layer).from_config(
        {key: value for key, value in layer.get_config().items() if key != "spell_all"}
    )
    old.set_weights(layer.get_weights())
    np.testing.assert_allclose(old(["?"])[0, 0], vectors["?"], atol=1e-6)
