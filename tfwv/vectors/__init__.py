"""Trained or downloaded vectors: queries, evaluation, files and runs. Loads without TensorFlow."""

from tfwv.vectors.evaluation import Evaluation
from tfwv.vectors.table import UnknownWordError
from tfwv.vectors.word_vectors import Alignment, WordVectors

__all__ = ["Alignment", "Evaluation", "UnknownWordError", "WordVectors"]
