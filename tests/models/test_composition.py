"""A user's own encoder, objective and dataset get what the built-in models get."""

import gc
import inspect
import os
import signal
import weakref
from functools import partialmethod

import keras
import keras_tuner
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.toy import topic_purity, topic_sentences
from tfwv.data import cooccurrences, pairs, windows
from tfwv.errors import Interrupted
from tfwv.models import CBOW, GloVe, SkipGram, WindowModel
from tfwv.training.checkpoints import Checkpoints
from tfwv.training.hypermodel import HyperModel


class Mean(keras.layers.Layer):
    def call(self, vectors, weights):
        return tf.matmul(weights, vectors, transpose_a=True) / tf.reduce_sum(weights, 1)[..., None]


class Deep(keras.layers.Layer):
    def __init__(self, units=12, penalty=None, dropout=0.1, **kwargs):
        super().__init__(**kwargs)
        self.dense = keras.layers.Dense(units, "tanh", kernel_regularizer=penalty)
        self.dropout = keras.layers.Dropout(dropout, seed=0)

    def build(self, vectors_shape):
        self.dense.build(vectors_shape)

    def call(self, vectors, weights, training=None):
        self.add_loss(tf.constant(0.25))
        return self.dropout(self.dense(keras.ops.einsum("bsc,bsd->bcd", weights, vectors)), training=training)


class PlainSoftmax(keras.layers.Layer):
    def __init__(self, size, **kwargs):
        super().__init__(**kwargs)
        self.dense = keras.layers.Dense(size, kernel_initializer="zeros")

    def build(self, hidden_shape):
        self.dense.build(hidden_shape)

    def call(self, hidden, targets):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(targets, self.dense(hidden))


def fitted(model, dataset, epochs=1, jit_compile=False):
    model.compile(jit_compile=jit_compile)
    model.fit(dataset, epochs=epochs, verbose=0)
    return model


def table(model):
    return model.embedding.vectors()


def test_a_three_line_encoder_is_cbow(topics):
    own = fitted(WindowModel(topics.vocabulary, encoder=Mean(), dim=8), windows(topics), jit_compile=True)
    np.testing.assert_allclose(
        table(own), table(fitted(CBOW(topics.vocabulary, 8), windows(topics))), atol=2e-3
    )


def test_an_encoder_with_dense_weights_trains_saves_and_exports(topics, tmp_path):
    keras.utils.set_random_seed(0)
    model = fitted(WindowModel(topics.vocabulary, Deep(), dim=16), windows(topics), epochs=None)
    assert topic_purity(model.word_vectors()) > 0.9
    model.save(tmp_path / "m.keras")
    loaded = tfwv.load_model(tmp_path / "m.keras")
    assert loaded.evaluate(windows(topics), verbose=0) == model.evaluate(windows(topics), verbose=0)
    loaded.export(tmp_path / "served", format="tf_saved_model", tokens_only=True)
    served = tf.saved_model.load(tmp_path / "served").signatures["serving_default"]
    np.testing.assert_array_equal(
        served(words=tf.constant(["reda"]))["vectors"][0], model.word_vectors()["reda"]
    )


def test_a_run_with_an_encoder_resumes_to_the_same_bytes_and_can_be_continued(topics, tmp_path, monkeypatch):
    monkeypatch.setattr(WindowModel, "compile", partialmethod(WindowModel.compile, jit_compile=False))
    (encoder := Deep(8)).build((None, None, 8))  # so that every run starts from these weights
    settings = {"encoder": encoder, "dim": 8, "epochs": 2, "subsample": 0, "verbose": False}
    whole = tfwv.train(topics, **settings)
    original = Checkpoints.on_train_batch_end

    def interrupt(*arguments, **keywords):
        monkeypatch.setattr(Checkpoints, "on_train_batch_end", original)
        os.kill(os.getpid(), signal.SIGINT)
        original(*arguments, **keywords)

    monkeypatch.setattr(Checkpoints, "on_train_batch_end", interrupt)
    with pytest.raises(Interrupted):
        tfwv.train(topics, tmp_path / "run", **settings)
    resumed = tfwv.train(topics, tmp_path / "run", resume=True, **settings)
    np.testing.assert_array_equal(resumed.vectors, whole.vectors)

    more = [["reda", "fresh", "redb"]] * 9
    tfwv.train(more, tmp_path / "more", init_from=tmp_path / "run", learning_rate=1e-6, verbose=False)
    old, new = (tfwv.load_model(tmp_path / name) for name in ("run", "more"))
    assert "fresh" in new.vocabulary.words
    np.testing.assert_allclose(new.encoder.dense.kernel, old.encoder.dense.kernel, atol=1e-4)
    assert np.abs(new.encoder.dense.kernel - encoder.dense.kernel).max() > 0.01


def test_each_trial_of_a_search_gets_an_encoder_of_its_own_size(topics):
    search = HyperModel(topics, topic_purity, tfwv.training.Settings(encoder=Deep()), space={"dim": [8]})
    for dim in (100, 8):
        (values := keras_tuner.HyperParameters()).values["dim"] = dim
        assert search.build(values).encoder.dense.kernel.shape == (dim, 12)


def test_a_model_exports_in_the_format_that_is_named(topics, tmp_path):
    model = WindowModel(topics.vocabulary, Mean(), dim=4)
    model.export(tmp_path / "vectors.bin", format="word2vec-binary")
    np.testing.assert_array_equal(
        tfwv.WordVectors.load(tmp_path / "vectors.bin").vectors, model.word_vectors().vectors
    )
    with pytest.raises(ValueError, match="format"):
        model.export(tmp_path / "other", format="tf_save_model")


@pytest.mark.parametrize("kind", [SkipGram, CBOW])
def test_any_layer_that_returns_losses_is_an_objective(kind, topics):
    size = len(topics.vocabulary)
    own, ours = kind(topics.vocabulary, 4, PlainSoftmax(size)), kind(topics.vocabulary, 4, "softmax")
    kernel = np.random.default_rng(0).normal(size=(4, size)) * 9
    own.objective.dense.kernel.assign(kernel)
    ours.objective.table.assign(kernel.T)
    ours.objective.bias.assign(np.zeros(size))
    batch = next(iter(windows(topics, batch_size=256)))
    losses = [float(model.batch_totals(batch, training=True)["loss"]) for model in (own, ours)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


def test_a_transformation_that_keeps_the_elements_keeps_the_bytes(topics):
    def trained(transform):
        model = CBOW(topics.vocabulary, 8, window=10, subsample=0.01)
        return table(fitted(model, transform(windows(topics, batch_size=8192)), epochs=3)).tobytes()

    assert trained(lambda d: d) == trained(lambda d: d.map(lambda x: x).filter(lambda _: True).prefetch(1))


def test_the_dataset_takes_the_models_settings_or_is_refused(topics):
    model = CBOW(topics.vocabulary, 4, window=10)
    assert model.training_data(windows(topics).take(3).prefetch(1)).element_spec["ids"].shape[1] == 32 + 20
    mixed = tf.data.Dataset.sample_from_datasets([windows(topics)] * 2)
    opaque = tf.data.Dataset.from_tensors(next(iter(windows(topics))))
    for dataset in (windows(topics, 5).prefetch(1), mixed, opaque):
        with pytest.raises(tfwv.InputError, match="window=10, and the dataset window=5"):
            model.training_data(dataset)
    assert fitted(CBOW(topics.vocabulary, 4), windows(topics, 2).take(1)).recipe.window == 2


def test_gloves_window_reaches_the_counts():
    corpus = tfwv.Corpus.from_tokens([list("abc")], min_count=1, markers=False)
    for window, cells in [(1, 4), (15, 6)]:
        dataset = GloVe(corpus.vocabulary, 4, window=window).training_data(cooccurrences(corpus, alpha=0))
        assert sum(np.count_nonzero(batch["rows"]) for batch in dataset) == cells
    with pytest.raises(tfwv.InputError, match="window=1, and the dataset window=15"):
        GloVe(corpus.vocabulary, 4, window=1).training_data(
            cooccurrences(tfwv.data.CooccurrenceMatrix.count(corpus))
        )


def test_evaluating_gives_one_loss(topics):
    model, dataset = SkipGram(topics.vocabulary, 4), windows(topics).take(3)
    model.compile(jit_compile=False)
    model.objective.table.assign(table(model) * 9)
    assert len({model.evaluate(dataset, verbose=0) for _ in range(3)}) == 1


def test_a_dataset_of_id_sequences_trains(topics):
    ids = [[topics.vocabulary.index[word] for word in line] for line in topic_sentences(3000)]
    sequences = tf.data.Dataset.from_tensor_slices(tf.ragged.constant(ids))
    model = fitted(
        SkipGram(topics.vocabulary, 16), windows(sequences, vocabulary=topics.vocabulary), epochs=5
    )
    assert topic_purity(model.word_vectors()) > 0.9


def test_an_overridden_train_step_is_called_and_logged(topics):
    class Counting(SkipGram):
        def train_step(self, data):
            self.calls.assign_add(1)
            return super().train_step(data) | {"seven": 7.0}

    model = Counting(topics.vocabulary, 4)
    model.calls = tf.Variable(0.0)
    history = fitted(model, windows(topics).take(9)).history.history
    assert (float(model.calls), history["seven"]) == (9, [pytest.approx(7)])


def test_regularizers_and_added_losses_add_to_the_mean_loss_and_shrink_the_weights(topics):
    model = WindowModel(topics.vocabulary, Deep(penalty=keras.regularizers.L2(0.5)), dim=8)
    model.compile(run_eagerly=True)
    batch, kernel = next(iter(windows(topics, subsample=0))), model.encoder.dense.kernel
    before = np.square(kernel.numpy()).sum()
    # With output vectors of 0, the center and each noise word cost log 2.
    expected = (1 + model.recipe.negatives) * np.log(2) + 0.5 * before + 0.25
    assert model.train_on_batch(batch) == pytest.approx(expected, rel=1e-4)
    assert np.square(kernel.numpy()).sum() < before


@pytest.mark.parametrize("form", ["windows", "pairs"])
def test_sample_weights_scale_the_loss_and_0_trains_nothing(form, topics):
    model = SkipGram(topics.vocabulary, 4)
    model.compile(jit_compile=False)
    data = (next(iter(windows(topics))), None) if form == "windows" else next(iter(pairs(topics).batch(99)))
    ones = np.ones(len(tf.nest.flatten(data)[0]), "f")
    assert model.test_on_batch(*data, sample_weight=3 * ones) == pytest.approx(3 * 6 * np.log(2), rel=1e-4)
    model.fit(tf.data.Dataset.from_tensors((*data, 0 * ones)), epochs=1, verbose=0)
    assert not model.objective.table.numpy().any()


def test_a_trained_model_frees_its_tables(topics):
    model = fitted(CBOW(topics.vocabulary, 4, position_dims=2), windows(topics).take(1), jit_compile=True)
    handles = [weakref.ref(weight.value.handle) for weight in model.weights]
    del model
    keras.backend.clear_session()
    gc.collect()
    assert not any(handle() is not None for handle in handles)


def test_an_id_out_of_range_gets_no_answer(topics):
    model = SkipGram(topics.vocabulary, 4)
    with pytest.raises(tfwv.InputError, match="out of range"):
        model.predict(np.array([4, 99999]), verbose=0)
    found = tf.function(model, jit_compile=True)(np.array([4, 99999, -1]))
    assert np.isnan(found).all(1).tolist() == [False, True, True]


def test_constructors_show_and_check_their_keywords(topics, tmp_path):
    assert {"window", "negatives", "position_dims", "frozen"} <= inspect.signature(CBOW).parameters.keys()
    assert "negatives" not in inspect.signature(GloVe).parameters
    for keywords, message in [({"windw": 3}, "Did you mean window"), ({"min_count": 3}, "tfwv.train")]:
        with pytest.raises(tfwv.InputError, match=message):
            CBOW(topics.vocabulary, **keywords)
    with pytest.raises(tfwv.InputError, match=r"\.keras"):
        CBOW(topics.vocabulary).save(tmp_path / "m.h5")
