"""`tfwv.train`."""

import inspect
from typing import Any, cast

from tfwv.io.paths import StrPath
from tfwv.settings import RULES, Settings
from tfwv.settings.keywords import show_keywords
from tfwv.training import job
from tfwv.training.reading import Data
from tfwv.word_vectors import WordVectors

_OPTIONS = {
    p.name: p.default for p in inspect.signature(job.train).parameters.values() if p.kind == p.KEYWORD_ONLY
}


def train(data: Any, out: StrPath | None = None, **settings: Any) -> WordVectors:
    """Trains vectors in one call. The keywords are the flags of `tfwv train`, and `encoder=`.

    >>> train(["the cat sat", "the dog sat"] * 5, model="svd", dim=4, verbose=False).most_similar("cat")[0][0]
    'dog'

    Args:
        data: A path, a URL or a list of `Path`s; texts or token lists, in a list, Series, array or generator;
            a DataFrame, with `column=`; a `Corpus`; or a `CooccurrenceMatrix`.
        out: A run folder to write, with checkpoints on the way. By default nothing is written.
    """
    options = {name: settings.pop(name) for name in _OPTIONS if name in settings}
    if (held_out := options.pop("validation", None)) is not None:
        options["validation"] = Data(held_out)
    return cast(WordVectors, job.train(Data(data), out, Settings.of(settings), **options))


show_keywords(train, RULES, _OPTIONS)
