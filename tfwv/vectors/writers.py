"""Writing word2vec text and binary, GloVe and TensorBoard projector files."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tfwv.errors import InputError
from tfwv.io.streams import open_stream
from tfwv.vectors.readers import MAX_KEY_BYTES, read_vectors
from tfwv.vectors.table import VectorTable

_VALUES_A_BATCH = 2**20
_PROJECTOR_CONFIG = "projector_config.pbtxt"
_PROJECTOR_FILES = {_PROJECTOR_CONFIG, "vectors.tsv", "metadata.tsv"}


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
    _check_keys(table.words, r"[\t\r\n]", "a tab or a line break")
    folder.mkdir()
    with (folder / "vectors.tsv").open("wb") as file:
        for _, rows in _batches(table):
            file.write(b"\n".join(_as_text(rows, "\t")) + b"\n")
    # With a second column the projector expects a header, and keeps a word that is only white space.
    labels = "".join(f"{word}\t{count}\n" for word, count in zip(table.words, table.counts, strict=True))
    (folder / "metadata.tsv").write_bytes(f"word\tcount\n{labels}".encode())
    (folder / _PROJECTOR_CONFIG).write_text(
        'embeddings { tensor_name: "words" tensor_path: "vectors.tsv" metadata_path: "metadata.tsv" }\n'
    )


def is_projector(path: Path) -> bool:
    return (path / _PROJECTOR_CONFIG).is_file() and {file.name for file in path.iterdir()} <= _PROJECTOR_FILES


def _write_records(
    path: Path, table: VectorTable, header: str, encode: Callable[[np.ndarray], list[bytes]]
) -> None:
    _check_keys(table.words, r"[ \t\r\n]", "a space, a tab or a line break")
    with open_stream(path, "wb") as file:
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


def _check_keys(words: Sequence[str], forbidden: str, description: str) -> None:
    pattern = re.compile(f"{forbidden}|[\ud800-\udfff]")
    for word in words:
        if not 0 < len(word) <= MAX_KEY_BYTES // 4 or pattern.search(word):
            raise InputError(
                f"This format cannot hold the key {word[:40]!r}: a key is 1 to {MAX_KEY_BYTES // 4:,} valid "
                f"characters without {description}. A run or a SavedModel holds any key."
            )


def _check_reads_back(path: Path, table: VectorTable) -> None:
    """These formats have no signature, so a first row can pass for a header or a byte order mark."""
    try:
        with warnings.catch_warnings(action="ignore"):
            words, rows = read_vectors(path, limit=1)
    except InputError:
        words, rows = [], np.empty(0)
    if words != table.words[:1] or not np.array_equal(rows, table.vectors[:1]):
        raise InputError(
            f"In this format the first row, {table.words[0]!r}, would be misread. Choose another."
        )
