"""Keras models composed from `tfwv.layers`."""

from tfwv.models.cbow import CBOW
from tfwv.models.embedding_model import EmbeddingModel
from tfwv.models.engine import Engine
from tfwv.models.glove import GloVe
from tfwv.models.neural_lm import NeuralLM
from tfwv.models.predictor import Predictor
from tfwv.models.saving import load_model
from tfwv.models.skip_gram import SkipGram
from tfwv.models.text_classifier import TextClassifier
from tfwv.models.window_model import WindowModel

__all__ = [
    "CBOW",
    "EmbeddingModel",
    "Engine",
    "GloVe",
    "NeuralLM",
    "Predictor",
    "SkipGram",
    "TextClassifier",
    "WindowModel",
    "load_model",
]
