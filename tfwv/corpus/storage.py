"""A corpus's folder: a record, the vocabulary, and the ids and any weights as little-endian arrays."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, shown
from tfwv.io.publish import Kind, publish
from tfwv.io.scratch import DiskArray
from tfwv.io.staging import reading
from tfwv.text import Vocabulary

FORMAT_VERSION = 1
RECORD = "corpus.json"
_DTYPES = {"ids.bin": "<i4", "weights.bin": "<f4"}


def is_saved_corpus(path: StrPath) -> bool:
    """A folder of texts may well have a `corpus.json`, but not beside these."""
    folder = Path(path).expanduser()
    return all(os.path.isfile(folder / name) for name in (RECORD, "ids.bin"))  # noqa: PTH113 (never raises)


CORPUS = Kind("a corpus", is_saved_corpus, (RECORD, "vocabulary.json", *_DTYPES))


def write_corpus(
    path: StrPath, record: dict[str, Any], vocabulary: Vocabulary, arrays: list[DiskArray], overwrite: bool
) -> None:
    with publish(path, CORPUS, overwrite=overwrite) as draft:
        vocabulary.save(draft)
        for (name, dtype), array in zip(_DTYPES.items(), arrays, strict=False):
            with (draft / name).open("wb") as file:
                file.writelines(chunk.astype(dtype, copy=False).data for chunk in array.chunks())
        (draft / RECORD).write_text(json.dumps({"format_version": FORMAT_VERSION} | record), encoding="ascii")


@contextmanager
def read_corpus(path: StrPath) -> Iterator[tuple[dict[str, Any], Vocabulary, list[DiskArray]]]:
    """Yields what `write_corpus` was given. A record that the block cannot use is reported as damage."""
    with reading(path) as folder:
        if not is_saved_corpus(folder):
            raise InputError(f"'{shown(path)}' is not a saved corpus: it lacks {RECORD} or ids.bin.")
        try:
            record = json.loads((folder / RECORD).read_bytes())
            if record["format_version"] > FORMAT_VERSION:
                raise InputError(f"'{path}' was saved by a newer tfwv. Upgrade to read it.")
            arrays = [
                DiskArray((folder / name).open("rb"), dtype, record["size"])
                for name, dtype in list(_DTYPES.items())[: 1 + record["weighted"]]
            ]
            yield record, Vocabulary.load(folder), arrays
        except InputError:
            raise
        except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"The corpus in '{path}' is truncated or damaged: {error}") from error
