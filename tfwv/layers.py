"""Keras layers: embedding tables, encoders, text layers, and output layers for large vocabularies.

Importing this module registers with Keras every class that a `.keras` file may name.
"""

import tfwv.models  # noqa: F401 (only to register them, and their optimizer)
from tfwv.nn.encoders.center_vector import CenterVector
from tfwv.nn.encoders.context_bag import ContextBag
from tfwv.nn.encoders.stacked_context import StackedContext
from tfwv.nn.objectives.full_softmax import FullSoftmax
from tfwv.nn.objectives.hierarchical_softmax import HierarchicalSoftmax
from tfwv.nn.objectives.nce import NCE
from tfwv.nn.objectives.negative_sampling import NegativeSampling
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.objectives.sampled_objective import SampledObjective
from tfwv.nn.objectives.sampled_softmax import SampledSoftmax
from tfwv.nn.tables.subword_embedding import SubwordEmbedding
from tfwv.nn.tables.svd_initializer import SVDInitializer
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.nn.text.text_bag import TextBag
from tfwv.nn.text.text_to_ids import TextToIds
from tfwv.nn.text.text_to_vectors import TextToVectors

__all__ = [
    "NCE",
    "CenterVector",
    "ContextBag",
    "FullSoftmax",
    "HierarchicalSoftmax",
    "NegativeSampling",
    "Objective",
    "SVDInitializer",
    "SampledObjective",
    "SampledSoftmax",
    "StackedContext",
    "SubwordEmbedding",
    "TextBag",
    "TextToIds",
    "TextToVectors",
    "WordEmbedding",
]
