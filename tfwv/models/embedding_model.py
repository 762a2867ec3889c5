"""What every model has: a vocabulary, a table of word vectors, and ways to take them elsewhere."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfwv.checks import check_whole
from tfwv.data.feed import Feed, origins
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.models.memory import check_memory
from tfwv.models.recipe import Recipe
from tfwv.models.trainer import Trainer
from tfwv.nn.tables.subword_embedding import SubwordEmbedding
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.text import RESERVED, Vocabulary
from tfwv.text.subwords import Subwords
from tfwv.vectors.run import MODEL_FILE, is_run, read_record
from tfwv.vectors.table import MAX_DIM
from tfwv.vectors.whitening import mean_vector, whitener
from tfwv.word_vectors import WordVectors


class EmbeddingModel(Trainer):
    """The base of `SkipGram`, `CBOW`, `NeuralLM` and `GloVe`.

    Args:
        subwords: True, or a `Subwords`, to build each vector from character n-grams too.
        frozen: The ids below this one do not train.
        seed: Fixes the first weights and every random draw.
        **kwargs: Any field of `Recipe` replaces the model's default; the rest go to Keras.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int,
        recipe: Recipe,
        *,
        subwords: bool | Subwords = False,
        frozen: int = 0,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        changes = {f.name: kwargs.pop(f.name, None) for f in dataclasses.fields(Recipe)}
        super().__init__(**kwargs)
        if not isinstance(vocabulary, Vocabulary):
            raise InputError(
                f"A model takes a Vocabulary, such as corpus.vocabulary. Received: {vocabulary!r:.80}"
            )
        self.vocabulary = vocabulary
        self.dim = check_whole("dim", dim, most=MAX_DIM)
        recipe = recipe.changed(changes)
        if subwords:
            rates = {"inputs/embeddings": recipe.word_rate, "inputs/ngram_embeddings": recipe.ngram_rate}
            recipe = dataclasses.replace(recipe, rate_scales={**rates, **recipe.rate_scales})
        self.recipe = recipe
        self.subwords = Subwords() if subwords is True else subwords or None
        self.frozen = frozen
        self.seed = check_whole("seed", seed, least=0)
        check_memory(2 * len(vocabulary) + (self.subwords.buckets if self.subwords else 0), dim)

        table = {
            "initializer": self.uniform(0),
            "frozen": frozen,
            "dtype": self.dtype_policy,
            "name": "inputs",
        }
        if self.subwords:
            self.embedding = SubwordEmbedding(
                vocabulary.words,
                dim,
                **self.subwords.get_config(),
                sampled_ngrams=self.recipe.sampled_ngrams,
                seed=seed,
                **table,
            )
        else:
            self.embedding = WordEmbedding(len(vocabulary), dim, **table)
        self.embedding.build((None,))
        if frozen:
            # A result also depends on means and on tree nodes, which go on changing; `warm_start` fills this.
            self.frozen_vectors = self.add_weight(
                (frozen, dim), "zeros", trainable=False, name="frozen_vectors"
            )
        self.built = True

    def uniform(self, index: int) -> keras.Initializer:
        """The first values of the model's table number `index`."""
        return keras.initializers.RandomUniform(
            -1 / self.dim, 1 / self.dim, seed=self.seed * 4 % 2**30 + index + 1
        )

    def call(self, ids: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        """The input vectors of `ids`."""
        return self.embedding(ids, training=training)

    def output_vectors(self) -> np.ndarray:
        raise NotImplementedError

    def word_weights(self) -> list[keras.Variable]:
        """The trainable weights that have a row for each id."""
        return [self.embedding.embeddings]

    @property
    def frozen_outputs(self) -> int:
        """Output vectors hold still only where they are part of the result."""
        return self.frozen if self.recipe.output_share else 0

    def training_data(self, dataset: tf.data.Dataset) -> Feed | tf.data.Dataset:
        if not isinstance(dataset, tf.data.Dataset):
            raise InputError(
                f"{type(self).__name__} trains on a dataset from tfwv.data. Received: {dataset!r:.80}"
            )
        for origin in origins(dataset):
            if origin.vocabulary.fingerprint != self.vocabulary.fingerprint:
                raise InputError(
                    "The dataset's vocabulary is not the model's, so its ids mean other words. "
                    "Build its corpus with vocabulary=model.vocabulary."
                )
        return getattr(dataset, "feed", dataset)

    def word_vectors(
        self, output_share: float | None = None, centered: bool | None = None, **more: float
    ) -> WordVectors:
        """A copy of the vectors, to query, evaluate or save.

        The arguments, and `word_share` and `whitening`, replace those of the model's `Recipe`.
        """
        changes: dict[str, Any] = {"output_share": output_share, "centered": centered, **more}
        recipe = self.recipe.changed(changes)
        vectors, outputs, ngrams = self.embedding.embeddings.numpy(), self.output_vectors(), None
        if self.subwords:
            ngrams, spelling = self.embedding.ngram_embeddings.numpy(), self.embedding.ngram_means()
            vectors = spelling + recipe.word_share * vectors
        if recipe.output_share:
            if outputs.shape != vectors.shape:
                raise InputError(
                    f"Cannot add output vectors {outputs.shape} to input vectors {vectors.shape}."
                )
            vectors += recipe.output_share * outputs
            vectors /= 1 + recipe.output_share
        # New words must line up with frozen ones, which were centered and whitened without them.
        words = slice(RESERVED, self.frozen or None)
        if recipe.centered or recipe.whitening:
            weights = self.vocabulary.counts[words] ** 0.75 if recipe.whitening else None
            vectors -= mean_vector(vectors[words], weights)
            if ngrams is not None:
                ngrams -= mean_vector(spelling[words], weights)
            if weights is not None:
                matrix = whitener(vectors[words], weights, recipe.whitening)
                vectors, ngrams = vectors @ matrix, None if ngrams is None else ngrams @ matrix
        if self.frozen and (kept := self.frozen_vectors.numpy()).any():
            vectors[: self.frozen] = kept
        matching = outputs if outputs.shape == vectors.shape else None
        return WordVectors.from_vocabulary(self.vocabulary, vectors, matching, self.subwords, ngrams)

    def export(self, filepath: StrPath, *, tokens_only: bool = False, overwrite: bool = False) -> None:
        """Writes a SavedModel that serves the vectors. See `tfwv.export.export_saved_model`."""
        from tfwv.export import export_saved_model  # which imports the layers, which register this class

        language_model = self if hasattr(self, "next_words") else None
        export_saved_model(
            self.word_vectors(),
            filepath,
            tokens_only=tokens_only,
            overwrite=overwrite,
            language_model=language_model,
        )

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "dtype": self.dtype_policy.name,
            "vocabulary": self.vocabulary.get_config(),
            "dim": self.dim,
            "subwords": self.subwords and self.subwords.get_config(),
            "frozen": self.frozen,
            "seed": self.seed,
            **dataclasses.asdict(self.recipe),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        vocabulary = Vocabulary.from_config(config["vocabulary"])
        subwords = config["subwords"] and Subwords.from_config(config["subwords"])
        settings: dict[str, Any] = config | {"vocabulary": vocabulary, "subwords": subwords}
        return cls(**settings)

    def get_build_config(self) -> None:
        """Nothing: the constructor makes every weight."""


def load_model(path: StrPath) -> EmbeddingModel:
    """Opens a `.keras` file, or the model in a run folder, with its optimizer."""
    path = Path(path)
    file = path
    if is_run(path):
        read_record(path)  # refuses a newer format
        file = path / MODEL_FILE
    if not file.is_file():
        raise InputError(f"'{path}' is neither a .keras file nor a run folder with a model in it.")
    return keras.saving.load_model(file)
