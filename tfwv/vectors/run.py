"""The run folder: JSON and NumPy arrays, with no pickle. docs/run-format.md describes it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import Kind
from tfwv.io.staging import reading
from tfwv.text import RESERVED, Vocabulary
from tfwv.text.subwords import Subwords
from tfwv.text.vocabulary import FILE_NAME as VOCABULARY_FILE
from tfwv.vectors.table import Table, VectorTable

FORMAT = "tfwv-run"
FORMAT_VERSION = 2
RECORD_FILE = "run.json"
MODEL_FILE = "model.keras"
_ARRAYS = ("vectors", "output_vectors", "subword_vectors", "neighbors")
_FILES = (RECORD_FILE, VOCABULARY_FILE, MODEL_FILE, *(f"{name}.npy" for name in _ARRAYS))
_VALUES_A_WRITE = 2**22


def write_run(folder: StrPath, vectors: VectorTable, record: dict[str, Any]) -> None:
    """Write `vectors` and the JSON `record` of their training into `folder`, which the caller publishes."""
    arrays = {name: array for name in _ARRAYS if (array := getattr(vectors, name)) is not None}
    vectors.vocabulary.save(folder)
    for name, array in arrays.items():
        if name == "neighbors":
            np.save(Path(folder, f"{name}.npy"), array, allow_pickle=False)
        else:
            _write_array(Path(folder, f"{name}.npy"), array, 0 if name == "subword_vectors" else RESERVED)
    contents = {
        "arrays": list(arrays),
        "subwords": vectors.subwords.get_config() if vectors.subwords else None,
        "lower_case_fallback": vectors.lower_case_fallback,
    }
    record = {**record, "format": FORMAT, "format_version": FORMAT_VERSION, "contents": contents}
    Path(folder, RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="ascii")


def _write_array(path: Path, rows: np.ndarray, reserved: int) -> None:
    """Write `rows` below `reserved` rows of zeros, a piece at a time, so that no table is copied."""
    width = rows.shape[1]
    header = {"descr": rows.dtype.str, "fortran_order": False, "shape": (reserved + len(rows), width)}
    step = max(_VALUES_A_WRITE // width, 1)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(reserved * width * rows.itemsize))
        for start in range(0, len(rows), step):
            piece = np.ascontiguousarray(rows[start : start + step])
            if not np.isfinite(piece).all():
                raise InputError(f"The {path.stem.replace('_', ' ')} are not finite, so they were not saved.")
            file.write(piece.data)


def is_run(path: StrPath) -> bool:
    """Whether `path` is a run of any version. Other programs write a run.json too."""
    try:
        _parse_record(path)
    except InputError:
        return False
    return True


def _is_untrained_run(path: Path) -> bool:
    if is_run(path) and ((path / MODEL_FILE).exists() or "recipe" in _parse_record(path)):
        raise InputError(
            f"'{path}' holds a trained model, which saving vectors there would delete. Name a new path."
        )
    return is_run(path)


#: What training publishes, and what `WordVectors.save` does.
RUN = Kind("a run", is_run, _FILES)
RUN_OF_VECTORS = Kind("a run", _is_untrained_run, _FILES)


def read_record(path: StrPath) -> dict[str, Any]:
    """The contents of a run's run.json: the record given to `write_run`, and the format's own fields."""
    record = _parse_record(path)
    if record.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has run format {record.get('format_version')}, and this tfwv reads up to "
            f"{FORMAT_VERSION}. Upgrade to a newer tfwv."
        )
    return record


def read_run(path: StrPath, kind: type[Table]) -> Table:
    """The vectors of a run, memory-mapped."""
    with reading(path) as folder:
        return _read_tables(folder, read_record(folder), Vocabulary.load(folder), kind)


def _read_tables(path: Path, record: dict[str, Any], vocabulary: Vocabulary, kind: type[Table]) -> Table:
    try:
        contents = record["contents"]
        arrays = {
            name: np.lib.format.open_memmap(Path(path, f"{name}.npy"), "r") for name in contents["arrays"]
        }
        return kind.from_vocabulary(
            vocabulary,
            subwords=contents["subwords"] and Subwords.from_config(contents["subwords"]),
            lower_case_fallback=contents["lower_case_fallback"],
            **arrays,
        )
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(f"The run {path} is damaged: {error}") from error


def _parse_record(path: StrPath) -> dict[str, Any]:
    try:
        with reading(path) as folder:
            record = json.loads((folder / RECORD_FILE).read_bytes())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} is not a run: cannot read its {RECORD_FILE} ({error.strerror}).") from error
    except ValueError as error:
        raise InputError(f"The run {path} is damaged: its {RECORD_FILE} is not JSON ({error}).") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is not a run: tfwv did not write its {RECORD_FILE}.")
    return record
