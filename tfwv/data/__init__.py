"""Corpora, and the tf.data pipelines that train on them."""

from tfwv.corpus.cooccurrence_matrix import CooccurrenceMatrix
from tfwv.corpus.corpus import Corpus
from tfwv.data.cooccurrences import cooccurrences
from tfwv.data.pairs import labeled_pairs, pairs
from tfwv.data.windows import windows

__all__ = ["CooccurrenceMatrix", "Corpus", "cooccurrences", "labeled_pairs", "pairs", "windows"]
