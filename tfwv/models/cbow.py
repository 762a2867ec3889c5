"""The continuous bag of words (Mikolov et al. 2013): the words around a word predict it."""

from typing import Any

import keras

from tfwv.models.window_model import WindowModel
from tfwv.nn.encoders.context_bag import ContextBag
from tfwv.settings.keywords import shows_settings
from tfwv.text import Vocabulary


@keras.saving.register_keras_serializable(package="tfwv")
@shows_settings
class CBOW(WindowModel):
    """`WindowModel` with `ContextBag`. Trains on `tfwv.data.windows(corpus)`.

    word2vec draws a width for each window. Here each word is instead weighted by its chance of being within
    that width, which favors near words as much but is not the same loss.

    Args:
        vocabulary: The words, such as `corpus.vocabulary`.
        dim: The size of a vector, 100 by default.
        objective: A name or a layer; negative sampling by default.
        combine, position_dims: For `ContextBag`.

    >>> CBOW(Vocabulary.from_words(["cat", "dog"]), dim=8, combine="sum").encoder.combine
    'sum'
    """

    kind = "cbow"

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int | None = None,
        objective: str | keras.Layer | None = None,
        *,
        combine: str | None = None,
        position_dims: int | None = None,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        bag = ContextBag(position_dims or 0, combine or "mean", banded=True, dtype=dtype, name="bag")
        own = {"dim": dim, "combine": combine, "position_dims": position_dims, "dtype": dtype}
        super().__init__(vocabulary, bag, objective, **own, **settings)
        self.bag = bag  # the name that its weights have in a `.keras` file
