import math
import tracemalloc

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.toy import topic_purity, topic_sentences
from tfwv.data import cooccurrences, pairs, windows
from tfwv.models import CBOW, GloVe, NeuralLM, SkipGram
from tfwv.models.saving import save_from_disk


def compiled(corpus, seed=0, **settings):
    model = SkipGram(corpus.vocabulary, 16, seed=seed, epochs=5)
    model.compile(**settings)
    return model


def table(model):
    return model.embedding.vectors().tobytes()


class StopAfter(keras.callbacks.Callback):
    def __init__(self, calls):
        self.calls = calls

    def on_train_batch_end(self, batch, logs=None):
        self.calls, self.step = self.calls - 1, batch + 1
        self.model.stop_training = self.calls == 0

    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch


def test_the_bytes_depend_on_the_seed_but_not_on_stops_or_stacking(topics):
    whole, parts, other = compiled(topics), compiled(topics, steps_per_execution=7), compiled(topics, seed=1)
    assert len(whole.fit(windows(topics), verbose=0).history["loss"]) == 5
    other.fit(windows(topics), verbose=0)
    parts.fit(windows(topics), verbose=0, callbacks=[stop := StopAfter(25)])
    assert table(parts) != table(whole)
    parts.fit(windows(topics), verbose=0, initial_epoch=stop.epoch, initial_step=stop.step)
    assert table(parts) == table(whole) != table(other)
    assert parts.history.history["loss"][-1] == pytest.approx(whole.history.history["loss"][-1])


@pytest.mark.parametrize("dataset", [windows, lambda corpus: pairs(corpus, 1).batch(1000)])
def test_the_logged_loss_is_a_mean_for_each_pair(topics, dataset):
    # With output vectors of 0, the context word and each of 5 noise words cost log 2.
    history = compiled(topics, learning_rate=0).fit(dataset(topics), epochs=1, verbose=0).history
    assert history == {"loss": [pytest.approx(6 * math.log(2), rel=1e-5)]}


def test_validation_callbacks_and_a_second_fit(topics, tmp_path):
    held_out = windows(tfwv.Corpus.from_tokens(topic_sentences(500, seed=9), vocabulary=topics.vocabulary))
    model = compiled(topics, learning_rate=0.4)
    callbacks = [
        keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=100),
        keras.callbacks.EarlyStopping(patience=2, min_delta=100),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True),
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
    ]
    history = model.fit(
        windows(topics), epochs=9, validation_data=held_out, callbacks=callbacks, verbose=1
    ).history
    assert history["learning_rate"] == pytest.approx([0.4, 0.4, 0.2])
    assert history["val_loss"][-1] == pytest.approx(history["loss"][-1], rel=0.1)
    assert model.evaluate(held_out, verbose=0) == history["val_loss"][-1]
    assert (tmp_path / "log.csv").read_text().startswith("epoch,learning_rate,loss,val_loss")
    assert topic_purity(tfwv.load_model(tmp_path / "best.keras").word_vectors()) > 0.9
    before = table(model)
    model.fit(windows(topics), epochs=1, verbose=0)
    assert table(model) != before


def test_the_rate_falls_linearly_from_the_initial_epoch(topics):
    model, seen = compiled(topics), []
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.append(float(model.optimizer.decay.numpy()))
    )
    model.fit(windows(topics), epochs=4, initial_epoch=1, steps_per_epoch=100, callbacks=[note], verbose=0)
    assert seen == pytest.approx([201 / 400, 101 / 400, 1 / 400])
    assert model.optimizer.iterations.numpy() == 300


@pytest.mark.parametrize(
    ("transform", "settings", "steps"),
    [
        (lambda d: d.take(70), {}, 140),
        (lambda d: d.take(70).filter(lambda _: True), {}, 140),
        (lambda d: d.repeat(), {"steps_per_epoch": 100}, 200),
    ],
)
def test_transformed_datasets_run_their_own_length(topics, transform, settings, steps):
    model = compiled(topics)
    model.fit(transform(windows(topics)), epochs=2, verbose=0, **settings)
    assert model.optimizer.iterations.numpy() == steps


def test_a_loss_that_is_not_finite_stops_training(topics):
    with pytest.raises(FloatingPointError, match="learning rate"):
        compiled(topics, learning_rate=1e30).fit(windows(topics), verbose=0)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (SkipGram, {"subwords": True}),
        (CBOW, {"objective": "hierarchical", "position_dims": 2}),
        (NeuralLM, {}),
        (GloVe, {}),
    ],
)
def test_a_step_is_fit_for_a_tpu(kind, settings, topics):
    model = kind(topics.vocabulary, 4, **settings)
    model.compile()
    batch = next(iter((cooccurrences if kind is GloVe else windows)(topics)))
    step = tf.function(model.train_step, jit_compile=True)
    operations = step.get_concrete_function(batch).graph.get_operations()
    assert not [op for op in operations if "Table" in op.type or tf.string in {t.dtype for t in op.outputs}]
    program = step.experimental_get_compiler_ir(batch)("hlo")
    assert "scatter" in program
    assert "[<=" not in program  # how XLA writes a dynamic size
    assert np.isfinite(step(batch)["loss"])


def test_finishing_and_saving_make_one_copy_of_the_tables(topics, tmp_path):
    model = SkipGram(topics.vocabulary, 50, subwords=True, buckets=200_000, whitening=0.1)
    for finish in (model.word_vectors, lambda: save_from_disk(model, tmp_path / "m.keras")):
        tracemalloc.start()
        finish()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.3 * 200_000 * 50 * 4
