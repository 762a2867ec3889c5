"""What holds for every layer."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tfwv import layers

SIZE, DIM = 300, 16
WORDS = [f"w{i}" for i in range(SIZE)]
COUNTS = np.arange(1, SIZE + 1)
VOCABULARY = tfwv.Vocabulary.from_words(WORDS[tfwv.text.RESERVED :])
IDS = np.random.default_rng(0).integers(SIZE - 20, SIZE, (64, 3))
TEXTS = tf.constant([" ".join(WORDS[i] for i in row) for row in IDS])
VECTORS = tfwv.WordVectors(WORDS[tfwv.text.RESERVED :], np.random.default_rng(0).normal(size=(SIZE - 4, DIM)))

TABLES = {
    "WordEmbedding": lambda **k: layers.WordEmbedding(SIZE, DIM, mask_zero=True, **k),
    "SubwordEmbedding": lambda **k: layers.SubwordEmbedding(WORDS, DIM, buckets=500, sampled_ngrams=4, **k),
}
HEADS = {
    "FullSoftmax": lambda **k: layers.FullSoftmax(SIZE, **k),
    "HierarchicalSoftmax": lambda **k: layers.HierarchicalSoftmax(SIZE, counts=COUNTS, **k),
    "NegativeSampling": lambda **k: layers.NegativeSampling(SIZE, 32, counts=COUNTS, **k),
    "NCE": lambda **k: layers.NCE(SIZE, 32, counts=COUNTS, **k),
    "SampledSoftmax": lambda **k: layers.SampledSoftmax(SIZE, 32, counts=COUNTS, noise_exponent=1, **k),
}
WINDOW = np.ones((2, 9, DIM), "f"), np.full((2, 9, 5), 1 / 9, "f")
#: Each layer, and inputs for it.
LAYERS = {
    **{name: (make, (IDS,)) for name, make in TABLES.items()},
    **{name: (make, (np.ones((64, 3, DIM), "f"),)) for name, make in HEADS.items()},
    "CenterVector": (layers.CenterVector, WINDOW[:1]),
    "ContextBag": (lambda: layers.ContextBag(position_dims=4), WINDOW),
    "StackedContext": (lambda: layers.StackedContext(2, 8), WINDOW),
    "TextBag": (lambda: layers.TextBag(VOCABULARY, DIM, bigrams=99), (TEXTS,)),
    "TextToIds": (lambda: layers.TextToIds(VOCABULARY, 3), (TEXTS,)),
    "TextToVectors": (lambda: layers.TextToVectors(VOCABULARY, DIM, sequence_length=3), (TEXTS,)),
}
#: Between them, these have every table and every head.
PAIRS = [("SubwordEmbedding" if head == "NCE" else "WordEmbedding", head) for head in HEADS]
each_pair = pytest.mark.parametrize(("table", "head"), PAIRS)


def copier(body, head, **settings):
    """A model that is to predict its own input."""
    return tfwv.models.Predictor(body, HEADS[head](**settings))


def test_every_layer_is_here():
    assert {*LAYERS, "Objective", "SampledObjective", "SVDInitializer"} == set(layers.__all__)


@pytest.mark.parametrize("name", LAYERS)
def test_a_copy_from_the_config_gives_the_same_answer_in_the_shape_promised(name):
    make, inputs = LAYERS[name]
    layer, inputs = make(), [tf.constant(x) for x in inputs]
    promised = layer(*(keras.Input(x.shape[1:], dtype=x.dtype.name) for x in inputs))
    for weight in layer.trainable_weights:
        weight.assign(np.random.default_rng(0).normal(size=weight.shape))
    found = layer(*inputs)
    assert (promised.shape, promised.dtype) == ((None, *found.shape[1:]), found.dtype.name)
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    assert copy.get_config() == layer.get_config()
    copy.set_weights(layer.get_weights())
    np.testing.assert_array_equal(copy(*inputs), found)


@pytest.mark.parametrize("name", HEADS)
def test_a_head_gives_a_loss_for_each_target(name):
    head = HEADS[name]()
    assert head(keras.Input((3, DIM)), keras.Input((3,), dtype="int32")).shape == (None, 3)
    assert head(tf.ones((37, DIM)), IDS[:37, 0]).shape == (37,)
    assert head(tf.ones((1, DIM)), IDS[:1, :1]).shape == (1,)


@each_pair
def test_gradients_stay_sparse(table, head):
    model = copier(TABLES[table](), head)
    with tf.GradientTape() as tape:
        loss = model.head(model.body(IDS, training=True), IDS)
    weights = model.body.trainable_weights if head == "FullSoftmax" else model.trainable_weights
    assert {type(gradient) for gradient in tape.gradient(loss, [w.value for w in weights])} == {
        tf.IndexedSlices
    }


@each_pair
@pytest.mark.parametrize(("dtype", "compiled"), [("float32", True), ("mixed_bfloat16", False)])
def test_it_trains_under_xla_and_in_mixed_precision(table, head, dtype, compiled):
    keras.utils.set_random_seed(0)
    model = copier(TABLES[table](dtype=dtype), head, dtype=dtype)
    model.compile(
        tfwv.optimizers.RowAdagrad() if compiled else keras.optimizers.Adam(0.05), jit_compile=compiled
    )
    model.fit(tf.data.Dataset.from_tensors((IDS, IDS)).repeat(60), verbose=0)
    assert (np.argmax(model(IDS), -1) == IDS).mean() > 0.9


def test_keras_files_open_in_a_fresh_process_and_train_there_on_two_devices(tmp_path, pytestconfig):
    bodies = [
        TABLES["WordEmbedding"](),
        VECTORS.as_layer(trainable=True),
        VECTORS.as_text_embedding(trainable=True),
        TABLES["SubwordEmbedding"](),
        keras.Sequential([layers.TextToIds(VOCABULARY), TABLES["WordEmbedding"]()]),
    ]
    for body, head in zip(bodies, HEADS, strict=True):
        model, x = copier(body, head), TEXTS if isinstance(body, layers.TextToIds | keras.Sequential) else IDS
        # Under a strategy, RowAdagrad compiles a program for each weight, so one model has it.
        optimizer = (
            tfwv.optimizers.RowAdagrad() if head == "NegativeSampling" else keras.optimizers.Adam(0.05)
        )
        model.compile(optimizer, run_eagerly=True)
        model.train_on_batch(x, IDS)
        model.compile(optimizer)
        np.savez(tmp_path / head, x=np.array(x, "S" if x is TEXTS else None), y=IDS, expected=model(x))
        model.save(tmp_path / f"{head}.keras")
    command = [sys.executable, "-m", "tests.layers.fresh_process", tmp_path]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.split() == sorted(HEADS)
