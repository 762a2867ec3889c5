"""Writing word2vec text and binary, GloVe and TensorBoard projector files."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from tfwv.errors import InputError
from tfwv.io.publish import Kind
from tfwv.vectors.readers import read_vectors
from tfwv.vectors.table import VectorTable

_VALUES_A_BATCH = 2**20
_ROWS_CHECKED = 1000
_PROJECTOR_CONFIG = "projector_config.pbtxt"
_PROJECTOR_TEXT = (
    b'embeddings { tensor_name: "words" tensor_path: "vectors.tsv" metadata_path: "metadata.tsv" }\n'
)


def write_word2vec(path: Path, table: VectorTable) -> None:
    _write_records(path, table, f"{len(table)} {table.dim}\n", _as_text)


def write_word2vec_binary(path: Path, table: VectorTable) -> None:
    _write_records(
        path, table, f"{len(table)} {table.dim}\n", lambda rows: list(map(np.ndarray.tobytes, rows))
    )


def write_glove(path: Path, table: VectorTable) -> None:
    _write_records(path, table, "", _as_text)


def write_projector(folder: Path, table: VectorTable) -> None:
    """A folder for `tensorboard --logdir`, whose two tables also load at projector.tensorflow.org."""
    with (folder / "vectors.tsv").open("wb") as file:
        for _, rows in _batches(table):
            file.write(b"\n".join(_as_text(rows, "\t")) + b"\n")
    # With a second column the projector expects a header, and keeps a word that is only white space.
    labels = "".join(f"{word}\t{count}\n" for word, count in zip(table.words, table.counts, strict=True))
    (folder / "metadata.tsv").write_bytes(f"word\tcount\n{labels}".encode())
    (folder / _PROJECTOR_CONFIG).write_bytes(_PROJECTOR_TEXT)


def _is_vector_file(path: Path) -> bool:
    """Ratings, word counts and lines of ids would load as vectors too, but are nothing that we write."""
    words, rows = _first_rows(path)
    if not words or (np.array_equal(rows, rows.round()) and (rows.shape[1] == 1 or "".join(words).isdigit())):
        return False
    with _open(path, "rb") as file:
        return b"\t" not in file.readline()


VECTOR_FILE = Kind("a word2vec or GloVe file", _is_vector_file)
PROJECTOR = Kind(
    "a projector folder from tfwv",
    lambda folder: (folder / _PROJECTOR_CONFIG).read_bytes() == _PROJECTOR_TEXT,
    (_PROJECTOR_CONFIG, "vectors.tsv", "metadata.tsv"),
)


def _open(path: Path, mode: str) -> IO[bytes]:
    import fsspec.utils  # opening a run does without it

    compression = fsspec.utils.infer_compression(path.name.lower())
    return fsspec.filesystem("file").open(str(path), mode, compression=compression)


def _write_records(
    path: Path, table: VectorTable, header: str, encode: Callable[[np.ndarray], list[bytes]]
) -> None:
    with _open(path, "wb") as file:
        file.write(header.encode())
        for words, rows in _batches(table):
            records = zip(words, encode(rows), strict=True)
            file.write(b"".join([b"%b %b\n" % (word.encode(), values) for word, values in records]))
    _check_reads_back(path, table)


def _batches(table: VectorTable) -> Iterator[tuple[list[str], np.ndarray]]:
    step = _VALUES_A_BATCH // table.dim
    for start in range(0, len(table), step):
        part = slice(start, start + step)
        yield table.words[part], np.ascontiguousarray(table.vectors[part], "<f4")


def _as_text(rows: np.ndarray, separator: str = " ") -> list[bytes]:
    """Each row in the fewest digits that read back as the same float32."""
    import pyarrow as pa
    from pyarrow import compute

    numbers = pa.array(rows.ravel()).cast(pa.string())
    lists = pa.ListArray.from_arrays(np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32), numbers)
    return compute.binary_join(lists, separator).cast(pa.binary()).to_pylist()


def _first_rows(path: Path) -> tuple[list[str], np.ndarray]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return read_vectors(path, limit=_ROWS_CHECKED)
    except InputError:
        return [], np.empty(0)


def _check_reads_back(path: Path, table: VectorTable) -> None:
    """These formats have no signature, so a first row can pass for a header or a byte order mark."""
    words, rows = _first_rows(path)
    if words != table.words[:_ROWS_CHECKED] or not np.array_equal(rows, table.vectors[:_ROWS_CHECKED]):
        raise InputError(
            f"In this format the first rows, from {table.words[0]!r} on, would be misread. Choose another."
        )
