"""The run folder: JSON and NumPy arrays, with no pickle. docs/run-format.md describes it."""

import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.text import Vocabulary
from tfwv.text.subwords import Subwords
from tfwv.text.vocabulary import FILE_NAME as VOCABULARY_FILE
from tfwv.vectors.table import VectorTable

FORMAT = "tfwv-run"
FORMAT_VERSION = 1
RECORD_FILE = "run.json"
MODEL_FILE = "model.keras"
_FILES = {
    RECORD_FILE,
    MODEL_FILE,
    VOCABULARY_FILE,
    "vectors.npy",
    "output_vectors.npy",
    "subword_vectors.npy",
}

Table = TypeVar("Table", bound=VectorTable)


def write_run(folder: StrPath, vectors: VectorTable, record: dict[str, Any]) -> None:
    """Write `vectors` and the JSON `record` of their training into `folder`, which the caller publishes."""
    arrays = {"vectors": vectors.by_id(vectors.vectors)}
    if vectors.output_vectors is not None:
        arrays["output_vectors"] = vectors.by_id(vectors.output_vectors)
    if vectors.subword_vectors is not None:
        arrays["subword_vectors"] = vectors.subword_vectors
    for name, array in arrays.items():
        if not np.isfinite([array.min(), array.max()]).all():
            raise InputError(f"The {name.replace('_', ' ')} are not finite, so they were not saved.")

    vectors.vocabulary.save(folder)
    for name, array in arrays.items():
        np.save(Path(folder, f"{name}.npy"), array, allow_pickle=False)
    contents = {
        "arrays": list(arrays),
        "subwords": vectors.subwords.get_config() if vectors.subwords else None,
        "lower_case_fallback": vectors.lower_case_fallback,
    }
    record = {**record, "format": FORMAT, "format_version": FORMAT_VERSION, "contents": contents}
    Path(folder, RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="ascii")


def is_run(path: StrPath) -> bool:
    """Whether `path` is a run of any version. Other programs write a run.json too."""
    try:
        _parse_record(path)
    except InputError:
        return False
    return True


def is_only_a_run(path: Path) -> bool:
    """Whether `path` is a run that may be replaced. One that holds anything else is refused by name."""
    if not is_run(path):
        return False
    if others := sorted({entry.name for entry in path.iterdir() if entry.name[0] != "."} - _FILES):
        raise InputError(f"'{path}' also holds {', '.join(others[:3])}, which replacing it would delete.")
    return True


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
    record, vocabulary = read_record(path), Vocabulary.load(path)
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
        record = json.loads(Path(path, RECORD_FILE).read_bytes())
    except OSError as error:
        raise InputError(f"{path} is not a run: cannot read its {RECORD_FILE} ({error.strerror}).") from error
    except ValueError as error:
        raise InputError(f"The run {path} is damaged: its {RECORD_FILE} is not JSON ({error}).") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is not a run: tfwv did not write its {RECORD_FILE}.")
    return record
