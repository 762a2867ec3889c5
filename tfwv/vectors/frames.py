"""Vectors as tables: Parquet files and pandas DataFrames, both by way of Arrow."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfwv.errors import InputError
from tfwv.io.opening import File
from tfwv.io.publish import Kind
from tfwv.text import RESERVED, Tokenizer, Vocabulary
from tfwv.vectors.run import Table
from tfwv.vectors.table import VectorTable, as_key, require_finite

if TYPE_CHECKING:  # opening a run does without it
    import pyarrow as pa

_VALUES_A_GROUP = 2**22
_METADATA = b"tfwv"
_RAGGED = "Every row needs a key, and a vector of one length."


def write_parquet(path: Path, table: VectorTable) -> None:
    """The columns `key`, `count` and `vector`, with the tokenizer and phrases in the file's metadata."""
    import pyarrow as pa
    from pyarrow import parquet

    old = table.vocabulary
    reading = Vocabulary.from_words([], None, old.tokenizer, old.phrases).get_config()
    notes = {"format_version": 1, "vocabulary": reading, "lower_case_fallback": table.lower_case_fallback}
    schema = pa.schema(
        {"key": pa.string(), "count": pa.int64(), "vector": pa.list_(pa.float32(), table.dim)},
        {_METADATA: json.dumps(notes)},
    )
    step = _VALUES_A_GROUP // table.dim
    with parquet.ParquetWriter(
        path, schema, use_dictionary=False, write_statistics=["key"], write_page_checksum=True
    ) as writer:
        for start in range(0, len(table), step):
            part = slice(start, start + step)
            rows = pa.FixedSizeListArray.from_arrays(table.vectors[part].ravel(), table.dim)
            writer.write_table(pa.table([table.words[part], table.counts[part], rows], schema=schema))


def _is_ours(path: Path) -> bool:
    from pyarrow import parquet

    try:
        return _METADATA in (parquet.read_schema(path).metadata or {})
    except ValueError:
        return False


PARQUET = Kind("a Parquet file of vectors from tfwv", _is_ours)


def read_parquet(source: File, kind: type[Table], limit: int | None, tokenizer: Tokenizer | None) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(
            source.stream, pre_buffer=False, buffer_size=2**20, page_checksum_verification=True
        ) as file:
            schema, size = file.schema_arrow, min(file.metadata.num_rows, limit or file.metadata.num_rows)
            values = _vector_columns(schema, any_numbers=False)
            words, counts, by_id = _collect(schema, file.iter_batches(8192), size, None, values)
        if tokenizer is not None or _METADATA not in (schema.metadata or {}):
            return kind(words, by_id[RESERVED:], counts, tokenizer=tokenizer)
        notes = json.loads(schema.metadata[_METADATA])
        old = Vocabulary.from_config(notes["vocabulary"])
        vocabulary = Vocabulary.from_words(words, counts, old.tokenizer, old.phrases)
        vocabulary.index  # noqa: B018 - building it refuses a repeated key
        return kind.from_vocabulary(vocabulary, by_id, lower_case_fallback=notes["lower_case_fallback"])
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, StopIteration) as error:
        raise InputError(f"the Parquet file is truncated or damaged ({error}).") from error


def to_pandas(table: VectorTable) -> Any:
    import pandas as pd

    return pd.DataFrame(table.vectors, pd.Index(table.words, name="key"), copy=True)


def from_pandas(frame: Any, kind: type[Table], key: str | None, tokenizer: Tokenizer | None) -> Table:
    import pyarrow as pa

    frame = frame.to_frame("vector") if getattr(frame, "ndim", 2) == 1 else frame
    try:
        columns = pa.Table.from_pandas(
            frame.rename(columns=str), preserve_index=frame.index.name is not None or None
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Expected a DataFrame of keys and vectors: {error}") from error
    values = _vector_columns(columns.schema, any_numbers=True, key=key)
    words, counts, by_id = _collect(columns.schema, iter(columns.to_batches(8192)), len(frame), key, values)
    return kind(words, by_id[RESERVED:], counts, tokenizer=tokenizer)


def _index_columns(schema: "pa.Schema") -> list[str]:
    return [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]


def _vector_columns(schema: "pa.Schema", any_numbers: bool, key: str | None = None) -> list[str]:
    """One column of lists, or else a column for each dimension."""
    from pyarrow import types

    def is_number(type: "pa.DataType") -> bool:
        return types.is_floating(type) or types.is_integer(type)

    columns = {f.name: f.type for f in schema if f.name not in (key, "key", "count", *_index_columns(schema))}
    lists = {
        name: type.value_type
        for name, type in columns.items()
        if type.num_fields and not types.is_struct(type)
    }
    # Lists of whole numbers are more likely a user's history of items.
    found = [
        name for name, type in lists.items() if types.is_floating(type) or (any_numbers and is_number(type))
    ]
    if len(found) == 1:
        return found
    numbered = {
        int(match[2]): name
        for name, type in columns.items()
        if is_number(type) and (match := re.fullmatch(r"(\D*)(\d+)", name))
    }
    if (
        not found
        and len(numbered) > 1
        and len({name.rstrip("0123456789") for name in numbered.values()}) == 1
    ):
        return [numbered[place] for place in sorted(numbered)]
    if not found and any_numbers and columns and all(map(types.is_floating, columns.values())):
        return list(columns)
    raise InputError(
        "Vectors are one column of lists of floats, or numbered columns such as 0, 1, 2 or v1, v2, v3. "
        f"Received: the columns {schema.names[:8]}"
    )


def _key_column(schema: "pa.Schema", key: str | None, values: list[str]) -> str:
    from pyarrow import types

    others = [name for name in schema.names if name not in (*values, "count")]
    if key is None and "key" not in others and len(others) > 1:
        # A DataFrame's index names its rows, unless it is only their numbers.
        index = _index_columns(schema)
        bare = [n for n in index if n.startswith("__index_level_") and types.is_integer(schema.field(n).type)]
        others = [n for n in index if n not in bare] or [n for n in others if n not in bare]
    name = key or ("key" if "key" in others else others[0] if len(others) == 1 else None)
    if name is None or name not in others:
        raise InputError(
            f"Cannot tell which column holds the keys, among {others[:8]}. Call it 'key', or name it with "
            "WordVectors.from_pandas(frame, key=)."
        )
    return name


def _collect(
    schema: "pa.Schema", batches: Iterator["pa.RecordBatch"], size: int, key: str | None, values: list[str]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The first `size` keys, their counts, and their vectors below the reserved rows."""
    key = _key_column(schema, key, values)
    words: list[str] = []
    counts, by_id = np.ones(size, np.int64), np.zeros((RESERVED, 1), np.float32)
    while len(words) < size:
        if not len(batch := next(batches).slice(0, size - len(words))):
            continue
        rows, part = _rows(batch, values), slice(len(words), len(words) + len(batch))
        if not words:
            by_id = np.zeros((RESERVED + size, rows.shape[1]), np.float32)
        if batch[key].null_count or rows.shape[1] != by_id.shape[1]:
            raise InputError(_RAGGED)
        by_id[RESERVED:][part] = rows
        if "count" in schema.names:
            counts[part] = batch["count"].fill_null(1).to_numpy()
        words += map(as_key, batch[key].to_pylist())
    require_finite(words, by_id[RESERVED:])
    return words, counts, by_id


def _rows(batch: "pa.RecordBatch", values: list[str]) -> np.ndarray:
    first = batch[values[0]]
    if not first.type.num_fields:
        return np.column_stack([batch[name].to_numpy(zero_copy_only=False) for name in values])
    if first.null_count or len(first.value_lengths().unique()) != 1:
        raise InputError(_RAGGED)
    return first.flatten().to_numpy(zero_copy_only=False).reshape(len(batch), -1)
