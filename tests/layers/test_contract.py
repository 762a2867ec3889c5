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
IDS = np.random.default_rng(0).integers(SIZE - 20, SIZE, (64, 3))
LAYERS = {
    "WordEmbedding": lambda **k: layers.WordEmbedding(SIZE, DIM, mask_zero=True, **k),
    "SubwordEmbedding": lambda **k: layers.SubwordEmbedding(WORDS, DIM, buckets=500, sampled_ngrams=4, **k),
    "FullSoftmax": lambda **k: layers.FullSoftmax(SIZE, **k),
    "HierarchicalSoftmax": lambda **k: layers.HierarchicalSoftmax(SIZE, counts=COUNTS, **k),
    "NegativeSampling": lambda **k: layers.NegativeSampling(SIZE, 32, counts=COUNTS, **k),
    "NCE": lambda **k: layers.NCE(SIZE, 32, counts=COUNTS, **k),
    "SampledSoftmax": lambda **k: layers.SampledSoftmax(SIZE, 32, counts=COUNTS, noise_exponent=1, **k),
}
each_layer = pytest.mark.parametrize("name", LAYERS)


def model_around(layer, dtype=None):
    """Learns to copy its input."""
    is_head = isinstance(layer, layers.Objective)
    table = LAYERS["WordEmbedding"](dtype=dtype) if is_head else layer
    ids = keras.Input((3,), dtype="int32")
    head = layer if is_head else LAYERS["SampledSoftmax"](dtype=dtype)
    return tfwv.models.Predictor(keras.Model(ids, table(ids)), head)


@each_layer
def test_config_and_shapes(name):
    layer = LAYERS[name]()
    assert type(layer).from_config(layer.get_config()).get_config() == layer.get_config()
    ids = keras.Input((3,), dtype="int32")
    if isinstance(layer, layers.Objective):
        hidden = keras.Input((3, DIM))
        assert layer(hidden, ids).shape == (None, 3)
        assert layer(hidden).shape == (None, 3, SIZE)
        assert layer(tf.ones((5, DIM)), IDS[:5, 0]).shape == (5,)
        assert layer(tf.ones((1, DIM)), IDS[:1, :1]).shape == (1,)
    else:
        assert layer(ids).shape == (None, 3, DIM)
        assert layer(IDS).shape == (64, 3, DIM)


@each_layer
def test_gradients_stay_sparse(name):
    model = model_around(LAYERS[name]())
    with tf.GradientTape() as tape:
        loss = model.head(model.body(IDS, training=True), IDS)
    weights = model.body.trainable_weights if name == "FullSoftmax" else model.trainable_weights
    assert {type(gradient) for gradient in tape.gradient(loss, [w.value for w in weights])} == {
        tf.IndexedSlices
    }


@each_layer
@pytest.mark.parametrize(("dtype", "optimizer"), [("float32", "rows"), ("mixed_bfloat16", "adam")])
def test_it_trains_under_xla(name, dtype, optimizer):
    keras.utils.set_random_seed(0)
    model = model_around(LAYERS[name](dtype=dtype), dtype)
    model.compile(
        keras.optimizers.Adam(0.05) if optimizer == "adam" else tfwv.optimizers.RowAdagrad(), jit_compile=True
    )
    model.fit(np.tile(IDS, (60, 1)), np.tile(IDS, (60, 1)), batch_size=64, verbose=0)
    assert (np.argmax(model(IDS), -1) == IDS).mean() > 0.9


def test_keras_files_open_in_a_fresh_process(tmp_path):
    for name, make in LAYERS.items():
        model = model_around(make())
        model.compile(tfwv.optimizers.RowAdagrad(), jit_compile=False)
        model.train_on_batch(IDS, IDS)
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / name, ids=IDS, expected=model(IDS))
    script = f"""
import keras, numpy as np, tfwv.layers
for name in {list(LAYERS)}:
    stored, model = np.load(name + ".npz"), keras.saving.load_model(name + ".keras")
    np.testing.assert_allclose(model(stored["ids"]), stored["expected"], atol=1e-6)
    assert model.optimizer.iterations.numpy() == 1
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
