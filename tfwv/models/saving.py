"""Writing and opening `.keras` files."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, shown
from tfwv.io.staging import reading
from tfwv.nn.text import text_to_vectors  # noqa: F401 (registers the text layers)
from tfwv.vectors.run import MODEL_FILE, is_run, read_record


def load_model(path: StrPath, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """Opens a `.keras` file, or the model in a run folder, with its optimizer.

    Args:
        custom_objects: Your own classes by name, unless they are registered with Keras. An encoder or an
            objective need only have been defined.

    >>> import tfwv
    >>> path = Path(tempfile.mkdtemp(), "cats.keras")
    >>> tfwv.models.CBOW(tfwv.Vocabulary.from_words(["cat"]), dim=8).save(path)
    >>> load_model(path).recipe.dim
    8
    """
    with reading(path) as file:
        if is_run(file):
            read_record(file)  # refuses a newer format
            if not (file := file / MODEL_FILE).is_file():
                raise InputError(
                    f"'{shown(path)}' has vectors but no Keras model. Open it with WordVectors.load."
                )
        elif not (file.is_file() or (file / "config.json").is_file()):
            raise InputError(f"'{shown(path)}' is neither a .keras file nor a run folder.")
        try:
            if file.is_file():
                _check_sums(file)
            return keras.saving.load_model(file, custom_objects)
        except InputError:
            raise
        except TypeError as error:
            if "Could not locate" not in str(error):
                raise InputError(f"'{file}' is damaged: {str(error)[-300:]}") from error
            missing = str(error).split("Could not locate")[-1].split(".")[0].strip()
            raise InputError(
                f"'{file}' needs the {missing}. Define it first, or pass custom_objects."
            ) from None
        except (ValueError, KeyError, OSError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
            raise InputError(f"'{file}' is damaged, or is not a .keras file: {error!s:.300}") from error


def _check_sums(file: Path) -> None:
    """Keras seeks about in the weights, and after a seek `zipfile` checks nothing."""
    with zipfile.ZipFile(file) as archive:
        if member := archive.testzip():
            raise zipfile.BadZipFile(f"the checksum of {member} is wrong")


def save_from_disk(model: keras.Model, path: Path) -> None:
    """`model.save(path)`, but by way of a folder: Keras would first build the whole file in memory."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, zipfile.ZipFile(path, "w") as archive:
        model.save(folder, zipped=False)
        for file in sorted(Path(folder).rglob("*")):
            archive.write(file, file.relative_to(folder))


def check_keras_path(path: StrPath) -> StrPath:
    if os.fspath(path).lower().endswith((".h5", ".hdf5")):
        raise InputError(
            "This model could not be loaded from HDF5. Name the file .keras, or use save_weights."
        )
    return path


def defined_layers(configs: Mapping[str, Any]) -> dict[str, type]:
    """The classes of a user's serialized layers that this process has defined. Nothing is imported."""
    wanted = {(config.get("module"), config["class_name"]) for config in _serialized(dict(configs))}
    found = (kind for kind in _subclasses(keras.Layer) if not kind.__module__.startswith(("keras.", "tfwv.")))
    names = {name for _, name in wanted}
    # A class of the same module comes last, and wins over one that only has the name.
    ranked = sorted(
        (k for k in found if k.__name__ in names), key=lambda k: (k.__module__, k.__name__) in wanted
    )
    return {kind.__name__: kind for kind in ranked}


def _serialized(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict) and "class_name" in config:
        yield config
    for part in config.values() if isinstance(config, dict) else config if isinstance(config, list) else ():
        yield from _serialized(part)


def _subclasses(kind: Any) -> Iterator[type]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
