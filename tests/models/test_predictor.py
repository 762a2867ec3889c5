import keras
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tfwv.layers import SampledSoftmax, WordEmbedding
from tfwv.models import Predictor

X = np.random.default_rng(0).integers(1, 30, (32, 5)) * (np.arange(5) < 4)
Y = np.where(X, X % 29 + 1, 0)


def repeated(x, y, steps):
    return tf.data.Dataset.from_tensors((x, y)).repeat(steps)


def small_model(tied=False, kind=WordEmbedding, compiled=False, **settings):
    keras.utils.set_random_seed(0)
    table = kind(30, 8, mask_zero=not settings)
    body = keras.Sequential([table, keras.layers.Dense(8, "tanh")])
    model = Predictor(body, SampledSoftmax(30, 8, tied_to=table if tied else None), **settings)
    model.compile("adam", jit_compile=compiled)
    return model


@pytest.mark.parametrize("settings", [{}, {"ignore_label": 0}])
def test_validation_is_the_exact_mean_over_unmasked_labels(settings):
    model, weights = small_model(**settings), np.linspace(0, 2, 32)
    history = model.fit(X, Y, epochs=2, validation_data=(X, Y, weights), verbose=0).history
    surprise = -np.take_along_axis(model.predict(X, verbose=0), Y[..., None], -1)[:, :4, 0]
    assert set(history) == {"loss", "val_loss"}
    assert history["val_loss"][-1] == pytest.approx((weights[:, None] * surprise).mean(), rel=1e-4)


@pytest.mark.parametrize("kind", [WordEmbedding, keras.layers.Embedding])
def test_a_tied_head_stays_tied_after_saving(kind, tmp_path):
    model = small_model(tied=True, kind=kind)
    model.run_eagerly = True
    model.train_on_batch(X, Y)
    model.save(tmp_path / "m.keras")
    loaded = tfwv.load_model(tmp_path / "m.keras")
    assert loaded.head.table is loaded.body.layers[0].embeddings
    np.testing.assert_allclose(loaded(X), model(X), atol=1e-6)


def test_a_label_out_of_range_is_an_error_under_xla():
    model = small_model(compiled=True)
    with pytest.raises(tfwv.InputError, match=r"label .* from 0 to 29"):
        model.fit(X, Y + 1, verbose=0)
    assert np.isfinite(model.fit(X, Y, verbose=0).history["loss"]).all()


def test_metrics_see_log_probabilities():
    model = Predictor(WordEmbedding(30, 8), SampledSoftmax(30, 8))
    model.compile(tfwv.optimizers.RowAdagrad(), metrics=["sparse_categorical_accuracy"])
    history = model.fit(
        repeated(X, Y, 15), epochs=2, validation_data=(X, Y), validation_freq=2, verbose=0
    ).history
    assert history["sparse_categorical_accuracy"][-1] > 0.9
    assert history["val_sparse_categorical_accuracy"][-1] > 0.9


def test_a_functional_model_can_take_the_labels_as_an_input(tmp_path):
    ids, labels = keras.Input((5,), dtype="int32"), keras.Input((5,), dtype="int32")
    table = WordEmbedding(30, 16, mask_zero=True)
    hidden, head = keras.layers.Dense(16)(table(ids)), SampledSoftmax(30, 8, tied_to=table)
    model = keras.Model([ids, labels], head(hidden, labels))
    model.compile(tfwv.optimizers.RowAdagrad(), lambda _, losses: losses)
    model.fit(repeated((X, Y), Y, 150), verbose=0)
    assert (np.argmax(keras.Model(ids, head(hidden))(X), -1) == Y)[:, :4].mean() > 0.9
    assert not np.any(model([X, Y])[:, 4])
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras", compile=False)
    assert loaded.get_layer(head.name).tied_to is loaded.get_layer(table.name)
    np.testing.assert_allclose(loaded([X, Y], training=False), model([X, Y], training=False), atol=1e-6)


class OwnBody(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.table = keras.layers.Embedding(30, 8)

    def call(self, ids):
        return self.table(ids)


@pytest.mark.parametrize("form", ["nested", "subclassed", "functional"])
def test_a_head_stays_tied_to_a_table_at_any_depth(form, tmp_path):
    body = (
        OwnBody()
        if form == "subclassed"
        else keras.Sequential([keras.Sequential([keras.layers.Embedding(30, 8)])])
    )
    head = SampledSoftmax(30, 8, tied_to=body.table if form == "subclassed" else body.layers[0].layers[0])
    ids = keras.Input((5,), dtype="int32")
    model = keras.Model(ids, head(body(ids))) if form == "functional" else Predictor(body, head)
    expected = model(X)
    model.save(tmp_path / "m.keras")
    loaded = tfwv.load_model(tmp_path / "m.keras", {"OwnBody": OwnBody})
    assert len(loaded.weights) == len(model.weights)
    np.testing.assert_allclose(loaded(X), expected, atol=1e-6)


def test_a_loaded_model_exports_its_best_ids_and_refuses_a_stray_one(tmp_path):
    model = small_model()
    model(X)
    model.head.table.assign(np.random.default_rng(0).normal(size=(30, 8)) * 9)
    model.save(tmp_path / "m.keras")
    tfwv.load_model(tmp_path / "m.keras").export(tmp_path / "served", top_k=3, exclude_inputs=True)
    served, ids = tf.saved_model.load(tmp_path / "served"), tf.constant(X, tf.int32)
    scores = np.array(model(X))
    np.testing.assert_allclose(served.serve(ids), scores, atol=1e-5)
    for row, own in zip(scores, X, strict=True):
        row[:, own] = -np.inf
    np.testing.assert_array_equal(
        served.signatures["serving_default"](ids)["ids"], np.argsort(-scores)[..., :3]
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of range"):
        served.serve(ids + 99999)


def test_top_k_with_exclusions_in_a_functional_model(tmp_path):
    history = keras.Input((2,), dtype="int32")
    hidden = keras.layers.GlobalAveragePooling1D()(WordEmbedding(4, 3)(history))
    model = keras.Model(history, SampledSoftmax(4, 2, counts=[8, 4, 2, 1]).top_k(hidden, 3, exclude=history))
    model.save(tmp_path / "m.keras")
    scores, ids = tfwv.load_model(tmp_path / "m.keras").predict(np.array([[0, 0], [2, 1]]), verbose=0)
    assert ids.tolist() == [[1, 2, 3], [0, 3, -1]]
    np.testing.assert_allclose(np.exp(scores[0]) * 15, [4, 2, 1], rtol=1e-5)


@pytest.mark.parametrize("form", ["ids", "vectors"])
def test_a_loaded_model_of_texts_exports_strings(form, tmp_path):
    vectors = tfwv.WordVectors(["cat", "dog"], [[1, 0], [0, 1]])
    first = [vectors.as_text_embedding()]
    if form == "ids":
        first = [tfwv.layers.TextToIds(vectors.vocabulary), vectors.as_layer()]
    model = Predictor(keras.Sequential([*first, keras.layers.GlobalMaxPooling1D()]), SampledSoftmax(2, 2))
    model(texts := tf.constant(["A dog!", "Cat"]))
    model.head.table.assign(np.eye(2))
    model.save(tmp_path / "m.keras")
    tfwv.load_model(tmp_path / "m.keras").export(tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served").signatures["serving_default"]
    assert served(texts)["ids"].numpy().tolist() == [[1, 0], [0, 1]]
    with pytest.raises(tfwv.InputError, match="exclude_inputs needs"):
        model.export(tmp_path / "other", exclude_inputs=True)


def test_added_losses_count_once_in_training_and_in_validation():
    body = keras.Sequential(
        [WordEmbedding(30, 8, initializer="ones"), keras.layers.ActivityRegularization(1)]
    )
    model = Predictor(body, tfwv.layers.FullSoftmax(30))
    model.compile(keras.optimizers.SGD(0.0), run_eagerly=True)
    losses = [step(X[:1], Y[:1]) for step in (model.train_on_batch, model.test_on_batch)]
    np.testing.assert_allclose(losses, np.log(30) + 5 * 8, rtol=1e-5)


def test_a_folder_loads_again_and_a_damaged_file_is_named(tmp_path):
    model, path = small_model(), tmp_path / "m.keras"
    expected = model(X)
    model.save(tmp_path / "folder", zipped=False)
    np.testing.assert_array_equal(tfwv.load_model(tmp_path / "folder")(X), expected)
    with pytest.raises(tfwv.InputError, match=r"\.keras"):
        model.save(tmp_path / "m.h5")
    model.save(path)
    whole, table = path.read_bytes(), model.weights[0].numpy().tobytes()
    for damaged in (b"", whole[:-99], whole.replace(table, table[::-1]), whole.replace(b"head", b"hexd")):
        path.write_bytes(damaged)
        with pytest.raises(tfwv.InputError, match=r"m\.keras' is damaged"):
            tfwv.load_model(path)
