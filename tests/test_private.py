"""Each use of a private name has a test of the same name, which says what an upgrade broke."""

import ast
import gc
import inspect
import re
import time
import weakref
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from tfwv import private

SOURCES = {
    path: ast.parse(path.read_text(encoding="utf-8")) for path in Path(private.__file__).parent.rglob("*.py")
}
PRIVATE_MODULE = re.compile(r"(tensorflow|tensorflow_text|keras|keras_tuner)\.(.*\.)?(python|src|core|_)")


def private_names(tree, ours=()):
    """The private modules that it imports, and the private attributes that it uses, bar `ours`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from filter(PRIVATE_MODULE.match, (prefix + alias.name for alias in node.names))
        name = node.attr if isinstance(node, ast.Attribute) else ""
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("getattr", "setattr", "hasattr"):
            name = getattr(node.args[1], "value", "")
        if re.fullmatch("_[a-z].*|__internal__", str(name)) and name not in ours:
            yield name


def defined_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield node.attr if ast.unparse(node).startswith("self._") and hasattr(node, "attr") else ""
            yield getattr(node, "id", "")


def test_no_other_file_uses_a_private_name():
    others = {path: tree for path, tree in SOURCES.items() if path.name != "private.py"}
    ours = {name for tree in others.values() for name in defined_names(tree)} | {
        "_replace",
        "_asdict",
        "_fields",
        "_exit",
    }
    assert not [(path.name, name) for path, tree in others.items() for name in private_names(tree, ours)]
    found = set(private_names(SOURCES[Path(private.__file__)], ours))
    assert {
        "keras.src.saving.serialization_lib",
        "__internal__",
        "_keras_mask",
        "_convert_input_args",
    } <= found


def test_quick_joins_end_a_wait_early_and_only_meanwhile():
    def waited():
        started = time.monotonic()
        tf.train.Coordinator().wait_for_stop(0.5)
        return time.monotonic() - started

    with private.quick_joins():
        quick = waited()
    assert quick < 0.5 <= waited()


def test_every_function_has_a_test():
    names = [name for name, value in vars(private).items() if inspect.getmodule(value) is private]
    tested = " ".join(name for name in globals() if name.startswith("test_")).replace("_", "")
    assert not [name for name in names if name.lower().replace("_", "") not in tested]


def test_require_tensorflow_backend(monkeypatch):
    private.require_tensorflow_backend()
    monkeypatch.setenv("TF_USE_LEGACY_KERAS", "True")
    with pytest.raises(ImportError, match="Keras 3"):
        private.require_tensorflow_backend()
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    with pytest.raises(ImportError, match="set to jax"):
        private.require_tensorflow_backend()


def test_in_xla():
    seen = []
    for compiles in (False, True):
        tf.function(
            lambda: seen.append(private.in_xla()), jit_compile=compiles, autograph=False
        ).get_concrete_function()
    assert seen == [False, True]


def test_optimization_barrier():
    doubled = tf.function(lambda x: 2 * private.optimization_barrier(x + 1), jit_compile=True)
    assert doubled(tf.ones(3)).numpy().tolist() == [4, 4, 4]
    assert "opt-barrier" in doubled.experimental_get_compiler_ir(tf.ones(3))()


def test_call_with_variables():
    traced, other, shared = tf.Variable(1.0), tf.Variable(10.0), tf.Variable(2.0)
    program = tf.function(lambda x: traced.assign_add(x * shared)).get_concrete_function(tf.constant(0.0))
    assert private.call_with_variables(program, [tf.constant(3.0)], [(traced, other)]) == 16
    assert (traced, other) == (1, 16)


def test_host_counter():
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        counter = private.host_counter()
    assert not isinstance(counter, tf.distribute.DistributedValues)
    assert counter.assign_add(2**40).numpy() == 2**40


def test_with_custom_gradient():
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = private.with_custom_gradient(lambda x: (x * x, lambda up: 7 * up), x)
        return tape.gradient(y, x)

    traced = tf.function(slope, autograph=False).get_concrete_function(tf.constant(1.0))
    assert traced(tf.constant(1.0)) == slope(tf.constant(1.0)) == 7
    graph = weakref.ref(traced.graph)
    del traced
    gc.collect()
    assert graph() is None


def test_wrapped_dataset_and_upstream_datasets():
    inner, other = tf.data.Dataset.range(3), tf.data.Dataset.range(1)
    wrapped = private.WrappedDataset(inner)
    joined = wrapped.concatenate(other).batch(4)
    assert next(iter(joined)).numpy().tolist() == [0, 1, 2, 0]
    assert {inner, other, wrapped, joined} <= set(private.upstream_datasets(joined))


def test_accept_raw_inputs():
    class Echo(keras.Layer):
        def call(self, texts):
            self.seen = repr(texts)
            return tf.zeros(())

    private.accept_raw_inputs(layer := Echo())
    layer(["a", "b"])
    assert layer.seen == "['a', 'b']"


def test_keras_mask_and_set_keras_mask():
    masked = keras.layers.Embedding(2, 1, mask_zero=True)(np.array([[1, 0]]))
    assert private.keras_mask(masked).numpy().tolist() == [[True, False]]
    values = tf.constant([[[1.0], [9.0]]])
    assert private.keras_mask(values) is None
    private.set_keras_mask(values, tf.constant([[True, False]]))
    assert keras.layers.GlobalAveragePooling1D()(values) == 1


def test_all_layers():
    inner = keras.layers.Dense(1)
    outer = keras.Sequential([middle := keras.Sequential([inner])])
    assert private.all_layers(outer) == [outer, middle, inner]


def test_clear_losses():
    layer = keras.layers.ActivityRegularization(l1=1.0)
    layer(tf.ones((1, 1)))
    assert layer.losses
    private.clear_losses(layer)
    assert not layer.losses


def test_has_compiled_metrics():
    model = keras.Sequential([keras.layers.Dense(1)])
    for metrics in (None, ["mae"]):
        model.compile(loss="mse", metrics=metrics)
        assert private.has_compiled_metrics(model) == bool(metrics)


def test_restored_epoch(tmp_path):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile()
    model.optimizer.build(model.trainable_weights)
    backup = keras.callbacks.BackupAndRestore(tmp_path)
    backup.set_model(model)
    backup.on_epoch_end(2)
    assert private.restored_epoch(model) is None
    backup.on_train_begin()
    assert private.restored_epoch(model) == 3


@pytest.fixture
def weights():
    return [keras.Variable([1.0], name=name) for name in ("kernel", "bias")]


def test_variable_index(weights):
    (optimizer := keras.optimizers.SGD()).build(weights)
    assert [private.variable_index(optimizer, each) for each in (weights[1], weights[0].value)] == [1, 0]


def test_clipped():
    gradient, absent = private.clipped(keras.optimizers.SGD(clipnorm=1), [tf.constant([3.0, 4.0]), None])
    assert gradient.numpy() == pytest.approx([0.6, 0.8])
    assert absent is None


def test_decays(weights):
    optimizer = keras.optimizers.SGD(weight_decay=0.1)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    optimizer.build(weights)
    assert [private.decays(optimizer, each) for each in weights] == [True, False]


def test_count_step_and_step_counter():
    private.count_step(optimizer := keras.optimizers.SGD())
    assert optimizer.iterations.numpy() == private.step_counter(optimizer).numpy() == 1


class Holder(keras.Layer):
    def __init__(self, held):
        super().__init__()
        self.held = held

    def get_config(self):
        return {"held": keras.saving.serialize_keras_object(self.held)}

    @classmethod
    def from_config(cls, config):
        if not (held := private.loaded("held")):
            private.note_loaded(held := keras.saving.deserialize_keras_object(config["held"]))
        return cls(held)

    def call(self, x):
        return self.held(x)


def test_note_loaded_and_mark_shared(tmp_path):
    private.mark_shared(held := keras.layers.Identity(name="held"))
    model = keras.Sequential([keras.Input((1,)), Holder(held), Holder(held)])
    model.save(tmp_path / "model.keras")
    first, second = keras.saving.load_model(tmp_path / "model.keras", {"Holder": Holder}).layers
    assert first.held is second.held
    assert private.loaded("held") is None

    keras.Sequential([keras.Input((1,)), held]).save(tmp_path / "once.keras")
    assert b"shared_object_id" in (tmp_path / "once.keras").read_bytes().split(b'"name": "held"')[1]
