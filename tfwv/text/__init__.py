"""How text becomes words, and words become ids. Loads without TensorFlow."""

from tfwv.text.phrases import Phrases, PhraseSettings
from tfwv.text.tokenizer import Tokenizer
from tfwv.text.vocabulary import END, PADDING, RESERVED, RESERVED_WORDS, START, UNKNOWN, Vocabulary

__all__ = [
    "END",
    "PADDING",
    "RESERVED",
    "RESERVED_WORDS",
    "START",
    "UNKNOWN",
    "PhraseSettings",
    "Phrases",
    "Tokenizer",
    "Vocabulary",
]
