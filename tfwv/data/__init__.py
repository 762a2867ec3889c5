"""The tf.data pipelines that models train on."""

from tfwv.corpus import CooccurrenceMatrix, Corpus
from tfwv.data.cooccurrences import cooccurrences
from tfwv.data.pairs import labeled_pairs, pairs
from tfwv.data.windows import windows

__all__ = ["CooccurrenceMatrix", "Corpus", "cooccurrences", "labeled_pairs", "pairs", "windows"]
