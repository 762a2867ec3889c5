"""What a job trains on: a corpus, read as its settings say, or a count matrix."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfwv.corpus import CooccurrenceMatrix, Corpus
from tfwv.corpus.cooccurrence_matrix import COUNTS
from tfwv.corpus.storage import is_saved_corpus
from tfwv.errors import InputError
from tfwv.io.paths import is_url, path_list
from tfwv.settings import Settings, flag
from tfwv.text import RESERVED
from tfwv.training.progress import Reporter

Material = Corpus | CooccurrenceMatrix


@dataclass(frozen=True)
class Data:
    """Anything that `Corpus.from_data` reads. Without this wrapper, a list of strings names files."""

    contents: Any


@dataclass(frozen=True)
class Read(Data):
    """A corpus or a matrix that has been read with the job's own settings."""


def paths_in(sources: Any) -> list[Any]:
    """The files and folders among `sources`, found without consuming anything."""
    if isinstance(sources, Data):
        many = sources.contents if isinstance(sources.contents, list | tuple) else ()
        is_one = isinstance(sources.contents, str | os.PathLike)
        return (
            [sources.contents]
            if is_one
            else [each for each in many[:10_000] if isinstance(each, os.PathLike)]
        )
    return [] if isinstance(sources, Material) else path_list(sources)


def matrix_in(sources: Any) -> CooccurrenceMatrix | None:
    if isinstance(contents := getattr(sources, "contents", sources), CooccurrenceMatrix):
        return contents
    paths = paths_in(sources)
    saved = [p for p in paths if not is_url(p) and os.path.isfile(Path(p).expanduser() / COUNTS.files[0])]  # noqa: PTH113
    if saved and len(paths) > 1:
        raise InputError(f"'{saved[0]}' is a count matrix, which cannot be joined with other sources.")
    return CooccurrenceMatrix.load(saved[0]) if saved else None


def read_material(
    sources: Any, given: Settings, recipe: Settings, reporter: Reporter, **options: Any
) -> Material:
    """Reads the training data, showing progress and what the vocabulary covers."""
    if isinstance(sources, Read):
        return sources.contents
    if matrix := matrix_in(sources):
        for name in given.given("input", "text"):
            raise InputError(f"A count matrix has its words already, so it takes no {flag(name)}.")
        return matrix
    contents = getattr(sources, "contents", sources)
    # Defaults are for text. A corpus that has been read keeps its own words unless told otherwise.
    is_read = isinstance(contents, Corpus) or any(map(is_saved_corpus, paths_in(sources)))
    shaping = (given if is_read else recipe).given("text")
    if "extend" in options and given.markers is None:
        shaping.pop("markers", None)
    with reporter.bar("Reading", unit="B", unit_scale=True, leave=False, delay=2) as bar:
        corpus = read_corpus(sources, recipe, progress=bar.update, **shaping | options)
    name = (
        "The demo corpus (docstrings of TensorFlow, Keras and NumPy)" if _is_demo(sources) else "The corpus"
    )
    covers = (
        f"a vocabulary of {len(corpus.vocabulary) - RESERVED:,} words covers {corpus.coverage:.1%} of them"
    )
    reporter.say(f"{name} has {corpus.tokens:,} tokens; {covers}.")
    return corpus


def read_corpus(sources: Any, recipe: Settings, **options: Any) -> Corpus:
    """Reads `Data`, a `Corpus`, files, or with none of those the demo corpus."""
    options |= recipe.given("input")
    if isinstance(sources, Data | Corpus):
        return Corpus.from_data(getattr(sources, "contents", sources), **options)
    if not _is_demo(sources):
        return Corpus.from_files(sources, **options)
    from tfwv.text.demo import docstrings

    for name in recipe.given("input"):
        raise InputError(f"{flag(name)} describes a corpus file, and none was given.")
    return Corpus.from_data(docstrings(), **options)


def _is_demo(sources: Any) -> bool:
    return isinstance(sources, list | tuple) and not sources
