"""The parts of a job that come from counts, and need no TensorFlow."""

from collections.abc import Mapping
from typing import Any

from tfwv.corpus import CooccurrenceMatrix, Corpus
from tfwv.corpus.counted import counted
from tfwv.corpus.svd import factorize
from tfwv.io.paths import StrPath
from tfwv.items.attribute_table import read_attributes
from tfwv.items.knn import count_neighbors, find_neighbors
from tfwv.settings import RULES, Settings, resolve
from tfwv.text import RESERVED
from tfwv.training.progress import Reporter
from tfwv.training.reading import Material
from tfwv.vectors.finishing import Tables, ngram_settings
from tfwv.vectors.joining import joined
from tfwv.word_vectors import WordVectors

JOINED_SHARES = (1.5, 1)  # of the trained vectors and the SVD's
_OF_THE_SVD = ["seed", "centered", *(name for name, rule in RULES.items() if list(rule.models) == ["svd"])]


def count(
    material: Material, recipe: Settings, reporter: Reporter, work_dir: StrPath | None
) -> CooccurrenceMatrix:
    if isinstance(material, CooccurrenceMatrix):
        return material
    with reporter.stage("Counting") as progress:
        return counted(material, recipe, work_dir=work_dir, progress=progress)


def factorized(
    matrix: CooccurrenceMatrix, recipe: Settings, reporter: Reporter, work_dir: StrPath | None
) -> WordVectors:
    """The vectors of `--model svd`."""
    with reporter.stage("Factorizing") as progress:
        settings = recipe.only(*_OF_THE_SVD).given()
        tables = Tables(*factorize(matrix, recipe.dim, **settings, work_dir=work_dir, progress=progress))
    tables.finish(recipe.changed(centered=False), matrix.vocabulary.counts)
    return WordVectors.from_vocabulary(matrix.vocabulary, tables.vectors, tables.outputs)


def completed(
    vectors: WordVectors, material: Material, recipe: Settings, reporter: Reporter, work_dir: StrPath | None
) -> WordVectors:
    """`vectors`, joined with an SVD's and given a fitted spelling if the recipe says so."""
    if recipe.joined:
        svd = Settings(model="svd", **recipe.only("dim", "seed", "unordered").given())
        svd = resolve(svd, counts=material.vocabulary.counts[RESERVED:])
        counts = factorized(count(material, svd, reporter, work_dir), svd, reporter, work_dir)
        vectors = joined([vectors, counts], JOINED_SHARES)
    return vectors.with_subwords(**ngram_settings(recipe)) if recipe.spelling else vectors


def attributes_of(recipe: Settings) -> Mapping[Any, Any] | None:
    if recipe.attributes is None or isinstance(recipe.attributes, Mapping):
        return recipe.attributes
    item: Any = recipe.column[0] if isinstance(recipe.column, list | tuple) else recipe.column
    return read_attributes(recipe.attributes, item, recipe.attribute_column or (), encoding=recipe.encoding)


def neighbors_in(material: Material, work_dir: StrPath | None) -> Any:
    """The counts of item-kNN, which an item run keeps so that it can be scored beside it."""
    return count_neighbors(material, work_dir) if isinstance(material, Corpus) else find_neighbors(material)
