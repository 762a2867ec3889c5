"""Importing TensorFlow without its log lines."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

#: Keras imports these if it can, for audio and pictures, and they take most of a second.
_UNNEEDED = {"scipy.signal", "matplotlib.pyplot", "pandas", "sklearn"}


def import_tensorflow() -> ModuleType:
    """Import and return TensorFlow, silenced unless the user has set `TF_CPP_MIN_LOG_LEVEL`.

    No device is touched, so the caller can still configure threads, devices and clusters.
    """
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever the user's keras.json prefers
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ or "tensorflow" in sys.modules:
        import tensorflow as tf

        return tf
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    gc.disable()  # the import makes a million lasting objects; scanning them, now and at exit, takes a second
    blocked = dict.fromkeys(_UNNEEDED - sys.modules.keys())
    sys.modules.update(blocked)  # type: ignore[arg-type]
    with _no_standard_error():  # some libraries log while they load, before that setting is read
        import keras  # noqa: F401
        import tensorflow as tf
    for name in blocked:
        del sys.modules[name]
    gc.freeze()
    gc.enable()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return tf


@contextmanager
def _no_standard_error() -> Iterator[None]:
    sys.stderr.flush()
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)
