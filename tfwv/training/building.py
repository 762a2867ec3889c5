"""The model and the dataset that a recipe describes."""

from collections.abc import Collection

import keras
import tensorflow as tf

from tfwv import data, models
from tfwv.corpus import Corpus
from tfwv.corpus.counted import counted
from tfwv.io.paths import StrPath
from tfwv.models.starting import check_layers
from tfwv.settings import Settings
from tfwv.settings.keywords import keywords_of
from tfwv.text import Vocabulary
from tfwv.training.reading import Material

_MODELS = {kind.kind: kind for kind in (models.SkipGram, models.CBOW, models.NeuralLM, models.GloVe)}


def new_model(
    recipe: Settings, chosen: Collection[str], vocabulary: Vocabulary, frozen: int = 0
) -> models.EmbeddingModel:
    """The compiled model. A user's layers are copied, so that settings can serve any number of runs."""
    kind = models.WindowModel if recipe.encoder is not None else _MODELS[str(recipe.model)]
    settings = recipe.only("encoder", *keywords_of(kind.kind)).given()
    copies = {
        name: type(layer).from_config(layer.get_config())
        for name, layer in settings.items()
        if isinstance(layer, keras.Layer)
    }
    model = kind(vocabulary, frozen=frozen, **settings | copies)
    for name, copy in copies.items():
        if [w.shape for w in settings[name].weights] == [w.shape for w in copy.weights]:  # it has been built
            copy.set_weights(settings[name].get_weights())
    model.chosen = frozenset(chosen) & settings.keys()
    model.compile(average_every=recipe.average_every)
    check_layers(model)
    return model


def new_dataset(material: Material, recipe: Settings, work_dir: StrPath | None) -> tf.data.Dataset:
    if recipe.model == "glove":
        matrix = counted(material, recipe, work_dir=work_dir)
        return data.cooccurrences(matrix, work_dir=work_dir, **recipe.only("x_max", "alpha").given())
    assert isinstance(material, Corpus)
    return data.windows(material, work_dir=work_dir, **recipe.only("window", "subsample").given())
