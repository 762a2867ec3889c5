"""The formats that vectors are saved in: which one a name asks for, and which keys each can hold."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfwv.checks import check_choice
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import Kind, destination, publish
from tfwv.text import Vocabulary
from tfwv.vectors import frames, model2vec, writers
from tfwv.vectors.binary_records import MAX_KEY_BYTES
from tfwv.vectors.run import RUN_OF_VECTORS, write_run
from tfwv.vectors.table import VectorTable, require_finite

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_BY_SUFFIX = {
    ".vec": "word2vec",
    ".txt": "word2vec",
    ".bin": "word2vec-binary",
    ".parquet": "parquet",
    ".run": "run",
}


@dataclass(frozen=True)
class Format:
    """A writer, what it may replace, and a pattern with a description of the keys that it cannot hold."""

    write: Callable[..., None]
    kind: Kind
    bad_key: str = ""
    rule: str = ""


_LONGEST = MAX_KEY_BYTES // 4
_ONE_FIELD = (
    rf"[ \t\r\n\ud800-\udfff]|\A\Z|\A.{{{_LONGEST + 1}}}",
    f"1 to {_LONGEST:,} valid characters without a space, a tab or a line break",
)
_UNICODE = (r"[\ud800-\udfff]", "valid Unicode")
FORMATS = {
    "run": Format(lambda folder, table: write_run(folder, table, {}), RUN_OF_VECTORS),
    "word2vec": Format(writers.write_word2vec, writers.VECTOR_FILE, *_ONE_FIELD),
    "word2vec-binary": Format(writers.write_word2vec_binary, writers.VECTOR_FILE, *_ONE_FIELD),
    "glove": Format(writers.write_glove, writers.VECTOR_FILE, *_ONE_FIELD),
    "parquet": Format(frames.write_parquet, frames.PARQUET, *_UNICODE),
    "model2vec": Format(model2vec.write_model2vec, model2vec.MODEL2VEC, *_UNICODE),
    "projector": Format(
        writers.write_projector,
        writers.PROJECTOR,
        r"[\t\r\n\ud800-\udfff]|\A\Z",
        "one or more valid characters without a tab or a line break",
    ),
}


# `tfwv.export` writes these, but a destination is checked without TensorFlow.
# Ours have an attribute of the first name or, from tfwv 0.1, a signature of the second.
_OUR_NAMES = (b"written_by_tfwv", b"similar_k")

SAVED_MODEL = Kind(
    "a SavedModel from tfwv",
    lambda folder: any(map((folder / "saved_model.pb").read_bytes().__contains__, _OUR_NAMES)),
    ("saved_model.pb", "fingerprint.pb", "variables/variables.index", "variables/variables.data-*"),
)


def choose_format(
    path: StrPath, format: str | None, folder_format: str = "run", dtype: str = "float32"
) -> str:
    """`format` if it is given, or else the one that the suffix of `path` stands for.

    A folder, or a name with no suffix but a number, gets `folder_format`.

    >>> [choose_format(name, None) for name in ("wiki.bin.gz", "wiki.vec", "wiki", "wiki-0.5")]
    ['word2vec-binary', 'word2vec', 'run', 'run']
    """
    is_folder = destination(path).is_dir() or str(path).endswith("/")
    name = Path(Path(path).name.lower())
    compressed = name.suffix in _COMPRESSED
    suffix = Path(name.stem).suffix if compressed else name.suffix
    if format is None and (is_folder or not re.fullmatch(r"\.(?!v\d)[a-z][a-z\d]*", name.suffix)):
        format = folder_format
    elif format is None:
        if suffix not in _BY_SUFFIX:
            raise InputError(
                f"The suffix of '{path}' names no format. Use {', '.join(_BY_SUFFIX)}, or none for a folder, "
                f"or choose with --format (format=) among {', '.join(FORMATS)}."
            )
        format = _BY_SUFFIX[suffix]
    check_choice("format", format, dict.fromkeys([folder_format, *FORMATS]))
    if check_choice("dtype", dtype, model2vec.DTYPES) != "float32" and format != "model2vec":
        raise InputError(f"Only the format model2vec can be {dtype}. Received: {format}")
    is_records = format in FORMATS and FORMATS[format].kind is writers.VECTOR_FILE
    if not is_folder and ((compressed and not is_records) or (suffix == ".parquet" and format != "parquet")):
        raise InputError(f"The suffix of '{path}' would mislead: it does not fit the format {format}.")
    return format


def save_vectors(
    table: VectorTable, path: StrPath, format: str, *, overwrite: bool, skip_bad_keys: bool, dtype: str
) -> int:
    """Publish `table` in one of `FORMATS`, and return how many words were written."""
    chosen, options = FORMATS[format], {} if dtype == "float32" else {"dtype": dtype}
    with publish(path, chosen.kind, overwrite=overwrite) as draft:
        require_finite(table.words, table.vectors)
        if chosen.bad_key:
            table = _without_bad_keys(table, chosen, skip_bad_keys)
        chosen.write(draft, table, **options)
    return len(table)


def _without_bad_keys(table: VectorTable, format: Format, skip: bool) -> VectorTable:
    bad = np.fromiter(map(re.compile(format.bad_key).search, table.words), bool, len(table))
    if not bad.any():
        return table
    which = f"{bad.sum():,} of the {len(table):,} keys, such as {table.words[bad.argmax()][:40]!r}"
    if not skip or bad.all():
        raise InputError(
            f"This format cannot hold {which}: a key is {format.rule}. Leave such keys out with "
            "--skip-bad-keys (skip_bad_keys=True), or save a run or a SavedModel, which holds any key."
        )
    warnings.warn(f"Left out {which}, which this format cannot hold.", stacklevel=4)
    rows, old = np.flatnonzero(~bad), table.vocabulary
    kept = Vocabulary.from_words(
        [table.words[row] for row in rows], table.counts[rows], old.tokenizer, old.phrases
    )
    return table.from_vocabulary(
        kept, table.by_id(table.vectors[rows]), lower_case_fallback=table.lower_case_fallback
    )
