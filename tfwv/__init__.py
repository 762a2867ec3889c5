"""Word embeddings for TensorFlow and Keras.

Names load on first use, so that querying vectors never imports TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfwv import data, layers, losses, models, optimizers, training
    from tfwv.corpus import Corpus
    from tfwv.errors import InputError
    from tfwv.models import load_model
    from tfwv.text import Vocabulary
    from tfwv.training.one_call import train
    from tfwv.word_vectors import WordVectors

__all__ = [
    "Corpus",
    "InputError",
    "Vocabulary",
    "WordVectors",
    "data",
    "layers",
    "load_model",
    "losses",
    "models",
    "optimizers",
    "train",
    "training",
]

_HOMES = {
    "Corpus": "corpus",
    "InputError": "errors",
    "Vocabulary": "text",
    "WordVectors": "word_vectors",
    "load_model": "models",
    "train": "training.one_call",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"tfwv.{_HOMES[name]}"), name)
    if name in {*__all__, "corpus", "export", "items", "settings", "text", "vectors"}:
        return import_module(f"tfwv.{name}")
    raise AttributeError(f"module 'tfwv' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
