import keras
import numpy as np
import pytest
import tensorflow as tf

from tfwv.optimizers import RowAdagrad


@pytest.mark.parametrize("mode", ["eager", "xla", "dense"])
@pytest.mark.parametrize("shape", [(9,), (9, 4), (9, 2, 3)])
def test_steps_equal_a_plain_loop(mode, shape):
    random = np.random.default_rng(0)
    expected, sums = random.normal(size=shape).astype("f"), np.full(9, 0.5)
    variable, optimizer = keras.Variable(expected.copy()), RowAdagrad(0.3, 0.5)
    optimizer.build([variable])
    optimizer.forgetting.assign(0.1)

    def step(rows, values):
        gradient = tf.IndexedSlices(values, rows, tf.constant(shape))
        optimizer.apply([tf.convert_to_tensor(gradient) if mode == "dense" else gradient], [variable])

    step = tf.function(step, jit_compile=True) if mode == "xla" else step
    for _ in range(4):
        rows, values = random.integers(7, size=12), random.normal(size=(12, *shape[1:])).astype("f")
        step(tf.constant(rows), tf.constant(values))
        for row in set(rows):
            whole = values[rows == row].sum(0)
            sums[row] = 0.9 * sums[row] + np.mean(whole**2)
            expected[row] -= 0.3 * whole / np.sqrt(sums[row])
    np.testing.assert_allclose(variable.numpy(), expected, atol=1e-5)
    np.testing.assert_allclose(optimizer.accumulator(variable).numpy(), sums, rtol=1e-5)


def test_a_row_repeated_a_thousand_times_moves_no_further_than_the_rate():
    variable = keras.Variable(np.zeros((3, 2), "f"))
    RowAdagrad(0.1).apply([tf.IndexedSlices(tf.ones((1000, 2)), tf.ones(1000, tf.int32))], [variable])
    np.testing.assert_allclose(variable.numpy(), [[0, 0], [-0.1, -0.1], [0, 0]], rtol=1e-5)


def test_the_defaults_train_an_ordinary_model_and_survive_saving(tmp_path):
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(512, 4)).astype("f")
    y = x[:, 0] * x[:, 1] > 0
    model = keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(32, "relu"), keras.layers.Dense(1, "sigmoid")]
    )
    model.compile(RowAdagrad(), "binary_crossentropy", metrics=["accuracy"])
    assert model.fit(x, y, epochs=25, verbose=0).history["accuracy"][-1] > 0.9
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras")
    for each in (model, loaded):
        each.train_on_batch(x, y)
    np.testing.assert_allclose(loaded.get_weights()[0], model.get_weights()[0], atol=1e-6)
