"""Skip-gram (Mikolov et al. 2013): a word predicts each word near it."""

from typing import Any

import keras

from tfwv.models.window_model import WindowModel
from tfwv.nn.encoders.center_vector import CenterVector
from tfwv.settings.keywords import shows_settings
from tfwv.text import Vocabulary


@keras.saving.register_keras_serializable(package="tfwv")
@shows_settings
class SkipGram(WindowModel):
    """`WindowModel` with `CenterVector`. Trains on `windows(corpus)`, or on `pairs(corpus).batch(n)`.

    Args:
        vocabulary: The words, such as `corpus.vocabulary`.
        dim: The size of a vector, 100 by default.
        objective: A name or a layer; negative sampling by default.

    >>> import tfwv
    >>> corpus = tfwv.Corpus.from_texts(["the cat sat", "the dog sat"] * 50)
    >>> model = SkipGram(corpus.vocabulary, dim=8)
    >>> model.compile()
    >>> history = model.fit(tfwv.data.windows(corpus), epochs=2, verbose=0)
    >>> model.word_vectors()["cat"].shape
    (8,)
    """

    kind = "skipgram"

    def __init__(
        self,
        vocabulary: Vocabulary,
        dim: int | None = None,
        objective: str | keras.Layer | None = None,
        *,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__(vocabulary, CenterVector(dtype=dtype), objective, dim=dim, dtype=dtype, **settings)
