"""Text as ids on disk, and its co-occurrence counts. Loads without TensorFlow."""

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus

__all__ = ["CooccurrenceMatrix", "Corpus"]
