import warnings

import pytest
import tensorflow as tf

from tests.devices.steps import compiled
from tfwv import devices
from tfwv.data import windows
from tfwv.threads import using_threads


def pretend_gpus(monkeypatch, count):
    gpus = [tf.config.PhysicalDevice(f"/physical_device:GPU:{index}", "GPU") for index in range(count)]
    for name in ("list_physical_devices", "get_visible_devices"):
        monkeypatch.setattr(tf.config, name, lambda kind: gpus if kind == "GPU" else [])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: {"device_name": "H100"})


def test_the_device_is_named(monkeypatch):
    on_cpu = tf.distribute.OneDeviceStrategy("CPU:0")
    pretend_gpus(monkeypatch, 2)
    assert devices.described(tf.distribute.get_strategy()) == "the GPU (H100)"
    with using_threads(3):
        assert devices.described(on_cpu) == "the CPU, with 3 threads"


@pytest.mark.parametrize(
    ("gpus", "has_driver", "visible", "sign"),
    [
        (0, True, None, "driver"),
        (0, False, "0", "CUDA_VISIBLE_DEVICES is 0"),
        (0, True, "", None),
        (0, True, "-1", None),
        (1, True, "0", None),
    ],
)
def test_a_gpu_that_cannot_be_used_is_reported_once(
    gpus, has_driver, visible, sign, topics, monkeypatch, tmp_path
):
    model = compiled("skip-gram", topics.vocabulary)
    pretend_gpus(monkeypatch, gpus)
    (tmp_path / "nvidia-smi").touch(0o755 if has_driver else 0o644)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    devices.warn_of_idle_gpu.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for training in (True, False):
            model.engine._runner(training)
    assert [sign in str(warning.message) for warning in caught] == [True] * bool(sign)


def test_running_out_of_memory_says_what_to_lower(topics):
    model = compiled("skip-gram", topics.vocabulary)
    model.compile(jit_compile=False)
    model.train_step = lambda batch: {"loss": tf.fill([2**56 + tf.cast(batch["ids"][0, 0], tf.int64)], 1.0)}
    with pytest.raises(MemoryError, match=r"too little memory.*--batch-size"):
        model.fit(windows(topics), verbose=0)


def test_other_internal_errors_pass():
    for message, kind in [
        ("Dst tensor is not initialized.", MemoryError),
        ("A bug", tf.errors.InternalError),
    ]:
        with pytest.raises(kind), devices.explaining_memory(tf.distribute.get_strategy()):
            raise tf.errors.InternalError(None, None, message)
