"""The run or the vectors that a job continues."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfwv import startup
from tfwv.errors import InputError
from tfwv.io.paths import is_url
from tfwv.io.staging import reading
from tfwv.settings import Settings, inheritance, resolve
from tfwv.text import Tokenizer, Vocabulary
from tfwv.training.identity import stored_settings
from tfwv.vectors.run import MODEL_FILE, is_run, read_record
from tfwv.word_vectors import WordVectors


@dataclass(frozen=True)
class Start:
    """What `init_from` names.

    Attributes:
        vocabulary: What the new text extends, and is read by.
        inherited: The settings that shaped it.
        model: Its Keras model, if it has one and the new run is of the same kind.
    """

    vectors: WordVectors
    vocabulary: Vocabulary
    inherited: dict[str, Any]
    model: Any = None

    @classmethod
    def load(cls, path: Any, given: Settings) -> Self:
        if is_url(path):
            return cls._of_file(WordVectors.load(path), given)
        with reading(path) as place:
            if place.suffix == ".keras":
                model = _load_model(place)
                return cls(
                    model.word_vectors(), model.vocabulary, inheritance(model.recipe, model.chosen), model
                )
            vectors = WordVectors.load(place)
            if vectors.lower_case_fallback or not is_run(place):
                return cls._of_file(vectors, given)
            record = read_record(place)
            if "recipe" not in record:  # vectors that were saved from Python
                return cls(vectors, vectors.vocabulary, _of_vectors(vectors, given))
            inherited, model = inheritance(stored_settings(record), record["settings"]), None
            if (place / MODEL_FILE).is_file() and resolve(given, inherited, warns=False).model == inherited[
                "model"
            ]:
                model = _load_model(place)
                layers = model.recipe.only("encoder", "objective").given()
                inherited |= {name: layer for name, layer in layers.items() if callable(layer)}
            return cls(vectors, vectors.vocabulary, inherited, model)

    @classmethod
    def _of_file(cls, vectors: WordVectors, given: Settings) -> Self:
        """A file does not say how its text was read, so the settings do, and its words' case."""
        cased = sum(word != word.lower() for word in vectors.words) > len(vectors) / 100
        tokenizer = given.tokenizer or "unicode"
        if isinstance(tokenizer, str):
            tokenizer = Tokenizer(
                tokenizer, cased if given.keep_case is None else given.keep_case, given.token_pattern
            )
        elif not isinstance(tokenizer, Tokenizer):
            tokenizer = Tokenizer("custom")
        return cls(
            vectors, Vocabulary.from_words(vectors.words, None, tokenizer), _of_vectors(vectors, given)
        )

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.vectors.at(np.arange(min(len(self.vectors), 100_000))).data).hexdigest()[
            :32
        ]


def _of_vectors(vectors: WordVectors, given: Settings) -> dict[str, Any]:
    """The new vectors can still spell if these could. A model's result is its input vectors, as they were."""
    as_they_were = (
        {} if resolve(given, warns=False).model == "svd" else {"output_share": 0.0, "centered": False}
    )
    return {"dim": vectors.dim, "spelling": vectors.subwords is not None, **as_they_were}


def _load_model(path: Path) -> Any:
    startup.finish_import()
    from tfwv.models import EmbeddingModel, load_model

    if not isinstance(model := load_model(path), EmbeddingModel):
        raise InputError(f"'{path}' holds a {type(model).__name__}, which has no word vectors to continue.")
    return model
