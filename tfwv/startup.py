"""Importing TensorFlow for a command: quietly, quickly, and while the corpus is being read."""

import gc
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

#: Keras imports these if it can, for inputs that a command never gives it, and they take over a second.
_UNNEEDED = {"scipy.signal", "matplotlib.pyplot", "pandas", "sklearn"}
#: The import would add these. Adding one moves the C library's list of variables, which crashes a thread that
#: is reading it. So they exist before the threads part; changing a value is safe.
_ADDED_VARIABLES = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "1",
    "TF2_BEHAVIOR": "1",
    "TPU_ML_PLATFORM": "",
    "TPU_ML_PLATFORM_VERSION": "",
    "HDF5_PLUGIN_PATH": os.devnull,
}

_is_command = False
_importing: threading.Thread | None = None


def own_the_process() -> None:
    """Says that no user's code shares this process, so that Keras can be set up for our needs alone."""
    global _is_command
    _is_command = "tensorflow" not in sys.modules


def begin_import() -> None:
    """In a command, starts the import in the background."""
    global _importing
    if _is_command and _importing is None:
        os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever the user's keras.json prefers
        os.environ.pop("TF_USE_LEGACY_KERAS", None)
        wants_logs = "TF_CPP_MIN_LOG_LEVEL" in os.environ
        for name, value in _ADDED_VARIABLES.items():
            os.environ.setdefault(name, value)
        _importing = threading.Thread(target=_import if wants_logs else _import_quietly)
        _importing.start()


def finish_import() -> None:
    """Call it before importing whatever needs TensorFlow. No device has been touched yet."""
    begin_import()
    if _importing is not None:
        _importing.join()


def import_tensorflow() -> None:
    """For a command that needs it at once."""
    own_the_process()
    finish_import()


def exit_now(status: int) -> NoReturn:
    """Ends a command that has failed, without waiting seconds for an import that it no longer needs."""
    if _importing is None or not _importing.is_alive():
        sys.exit(status)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _import_quietly() -> None:
    with _only_python_on_standard_error():  # some libraries log while they load, before they read the level
        _import()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _import() -> None:
    gc.disable()  # the import makes a million lasting objects; scanning them, now and at exit, takes a second
    blocked = dict.fromkeys(_UNNEEDED - sys.modules.keys())
    sys.modules.update(blocked)  # type: ignore[arg-type]
    try:
        import keras  # noqa: F401
    finally:
        for name in blocked:
            del sys.modules[name]
        gc.freeze()
        gc.enable()


@contextmanager
def _only_python_on_standard_error() -> Iterator[None]:
    sys.stderr.flush()
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    sys.stderr = os.fdopen(saved, "w", 1, sys.stderr.encoding, "backslashreplace")
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(null)
