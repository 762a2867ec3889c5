"""Which kind of device trains, and what follows from that."""

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import tensorflow as tf

from tfwv.threads import thread_count

#: How many times the CPU's batch a GPU or a TPU gets: 32,768 centers for 1,024.
ACCELERATOR_SCALE = 32


def kind(strategy: tf.distribute.Strategy | None = None) -> str:
    """CPU, GPU or TPU, under `strategy` or else the one in force. It starts no device."""
    strategy = strategy or tf.distribute.get_strategy()
    if isinstance(strategy, tf.distribute.TPUStrategy):
        return "TPU"
    try:
        return tf.DeviceSpec.from_string(strategy.extended.worker_devices[0]).device_type
    except RuntimeError:  # the default strategy names none
        return "GPU" if tf.config.get_visible_devices("GPU") else "CPU"


def batch_scale(objective: object, strategy: tf.distribute.Strategy | None = None) -> int:
    """The factor of the default batch. A full softmax, with a score for each word, fills any device."""
    is_full = getattr(objective, "defaults_of", objective) == "softmax"
    return 1 if is_full or kind(strategy) == "CPU" else ACCELERATOR_SCALE


def described(strategy: tf.distribute.Strategy) -> str:
    """Such as "the CPU, with 8 threads" or "4 GPUs (NVIDIA H100)"."""
    name, replicas = kind(strategy), strategy.num_replicas_in_sync
    devices = f"the {name}" if replicas == 1 else f"{replicas} {name}s"
    if name == "CPU":
        threads = thread_count()
        return f"{devices}, with {threads} thread{'s' * (threads > 1)}{' here' * (replicas > 1)}"
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices(name)[:1])
    return devices + "".join(f" ({each['device_name']})" for each in details if "device_name" in each)


@cache
def warn_of_idle_gpu() -> None:
    """Once in a process. TensorFlow itself falls back to the CPU with only a line in its log."""
    if not tf.config.list_physical_devices("GPU") and (sign := _sign_of_gpu()):
        warnings.warn(
            f"TensorFlow finds no usable GPU, though {sign}, so this runs on the CPU. Check the driver with "
            "nvidia-smi, and install the extra tfwv[gpu]; TF_CPP_MIN_LOG_LEVEL=0 shows what fails to load. "
            "If you want the CPU, set CUDA_VISIBLE_DEVICES=-1.",
            stacklevel=2,
        )


def _sign_of_gpu() -> str | None:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return f"CUDA_VISIBLE_DEVICES is {visible}" if visible[:1].isalnum() else None
    if shutil.which("nvidia-smi") or any(Path("/dev").glob("nvidia[0-9]*")):
        return "this machine has NVIDIA's driver"
    # tensorflow[and-cuda] brings this one, and PyTorch does not.
    if any(distributions(name="nvidia-cuda-nvcc-cu12")):
        return "its CUDA libraries are installed"
    return None


@contextmanager
def explaining_memory(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """Turns TensorFlow's pages about a failed allocation into a `MemoryError` that says what to do."""
    try:
        yield
    except (tf.errors.ResourceExhaustedError, tf.errors.InternalError) as error:
        is_failed_copy = "Dst tensor is not initialized" in error.message  # to a full GPU
        if isinstance(error, tf.errors.InternalError) and not is_failed_copy:
            raise
        raise MemoryError(
            f"The {kind(strategy)} has too little memory for the model and a batch. "
            "Lower --batch-size, --dim or --max-vocab, or stop other programs that use it."
        ) from error
