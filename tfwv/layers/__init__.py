"""Keras layers: embedding tables, and output layers for large vocabularies.

Importing this module registers with Keras every class that a `.keras` file may name.
"""

from importlib import import_module

from tfwv.layers.full_softmax import FullSoftmax
from tfwv.layers.hierarchical_softmax import HierarchicalSoftmax
from tfwv.layers.nce import NCE
from tfwv.layers.negative_sampling import NegativeSampling
from tfwv.layers.objective import Objective
from tfwv.layers.sampled_softmax import SampledSoftmax
from tfwv.layers.subword_embedding import SubwordEmbedding
from tfwv.layers.text_to_ids import TextToIds
from tfwv.layers.text_to_vectors import TextToVectors
from tfwv.layers.word_embedding import WordEmbedding

__all__ = [
    "NCE",
    "FullSoftmax",
    "HierarchicalSoftmax",
    "NegativeSampling",
    "Objective",
    "SampledSoftmax",
    "SubwordEmbedding",
    "TextToIds",
    "TextToVectors",
    "WordEmbedding",
]

import_module("tfwv.models")  # only to register them, and their optimizer
