"""Trained or downloaded vectors: queries, evaluation, files and runs. Loads without TensorFlow."""

from tfwv.vectors.evaluation import Evaluation
from tfwv.vectors.table import UnknownWordError

__all__ = ["Evaluation", "UnknownWordError"]
