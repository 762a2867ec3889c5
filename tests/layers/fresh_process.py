"""The checks of test_contract.py that need a process that has not imported tfwv or used a device."""

import importlib
import os
import sys
from pathlib import Path
from unittest.mock import patch

import keras
import numpy as np
import pytest
import tensorflow as tf

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
for name in ("models", "layers", "losses"):
    with patch.dict(os.environ, TF_USE_LEGACY_KERAS="1"), pytest.raises(ImportError, match="needs Keras 3"):
        importlib.import_module(f"tfwv.{name}")
    with patch("keras.backend.backend", lambda: "jax"), pytest.raises(ImportError, match="KERAS_BACKEND"):
        importlib.import_module(f"tfwv.{name}")

tfwv = __import__("tfwv.layers")  # which registers every class
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
for path in sorted(Path(sys.argv[1]).glob("*.keras")):
    stored = np.load(path.with_suffix(".npz"))
    x, y = tf.constant(stored["x"]), stored["y"]
    with strategy.scope():
        model = keras.saving.load_model(path)
    assert model.optimizer.iterations.numpy() == 1
    np.testing.assert_allclose(model(x), stored["expected"], atol=1e-5)
    model.fit(tf.data.Dataset.from_tensors((x, y)).repeat(40), verbose=0)
    assert (np.argmax(model(x), -1) == y).mean() > 0.9, path.stem
    for weight in model.trainable_weights:
        np.testing.assert_array_equal(*(copy.numpy() for copy in weight.value.values))
    print(path.stem)
