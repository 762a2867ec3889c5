"""Keras models composed from `tfwv.layers`."""

from tfwv.models.cbow import CBOW
from tfwv.models.embedding_model import EmbeddingModel, load_model
from tfwv.models.glove import GloVe
from tfwv.models.neural_lm import NeuralLM
from tfwv.models.predictor import Predictor
from tfwv.models.skip_gram import SkipGram

__all__ = ["CBOW", "EmbeddingModel", "GloVe", "NeuralLM", "Predictor", "SkipGram", "load_model"]
