"""Writing a folder that Model2Vec and sentence-transformers load."""

import json
from pathlib import Path

import numpy as np

from tfwv.errors import InputError
from tfwv.io.publish import Kind
from tfwv.vectors.table import VectorTable
from tfwv.vectors.tokenizer_json import tokenizer_json

DTYPES = {"float32": "F32", "float16": "F16", "int8": "I8"}  # and their names in a safetensors file

MODEL2VEC = Kind(
    "a Model2Vec folder from tfwv",
    lambda folder: b'"written_by": "tfwv"' in (folder / "config.json").read_bytes(),
    ("config.json", "modules.json", "tokenizer.json", "model.safetensors"),
)


def write_model2vec(folder: Path, table: VectorTable, dtype: str = "float32") -> None:
    """The mean of a text's rows is `table.embed_text(text)`, as far as `tokenizer_json` allows."""
    tokenizer, rows = tokenizer_json(table)
    embeddings = table.vectors[rows]
    embeddings[np.less(rows, 0)] = 0
    _write_safetensors(folder / "model.safetensors", _quantized(embeddings, dtype))
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": table.dim,
        "embedding_dtype": dtype,
        "normalize": False,
        "max_length": None,
        "written_by": "tfwv",
    }
    modules = [{"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"}]
    for name, contents in {"config": config, "modules": modules, "tokenizer": tokenizer}.items():
        (folder / f"{name}.json").write_bytes(json.dumps(contents, ensure_ascii=False).encode())


def _quantized(embeddings: np.ndarray, dtype: str) -> dict[str, np.ndarray]:
    peaks = np.maximum(embeddings.max(axis=1), -embeddings.min(axis=1))
    if dtype == "int8":  # Model2Vec multiplies each row by its weight, so short rows keep their precision
        weights = np.where(peaks > 0, peaks / 127, 1)
        embeddings /= weights[:, None]
        return {"weights": weights, "embeddings": embeddings.round(out=embeddings).astype(np.int8)}
    if peaks.max() > np.finfo(dtype).max:
        raise InputError(
            f"These vectors reach {peaks.max():g}, which {dtype} cannot hold. Use float32 or int8."
        )
    return {"embeddings": embeddings.astype(dtype, copy=False)}


def _write_safetensors(path: Path, tensors: dict[str, np.ndarray]) -> None:
    """The length of a JSON header, the header, and the arrays' bytes."""
    entries, start = {}, 0
    for name, array in tensors.items():
        span = [start, start := start + array.nbytes]
        entries[name] = {"dtype": DTYPES[array.dtype.name], "shape": array.shape, "data_offsets": span}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(array.data for array in tensors.values())
