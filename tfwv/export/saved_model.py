"""Publishing vectors as a SavedModel."""

from pathlib import Path

import tensorflow as tf

from tfwv.export.service import LanguageModel, Service
from tfwv.io.paths import StrPath
from tfwv.io.publish import publish
from tfwv.word_vectors import WordVectors


def export_saved_model(
    vectors: WordVectors,
    path: StrPath,
    *,
    tokens_only: bool = False,
    overwrite: bool = False,
    language_model: LanguageModel | None = None,
) -> None:
    """Write a SavedModel, whole or not at all. docs/serving.md lists its signatures.

    Args:
        vectors: What to serve.
        path: The folder. TensorFlow Serving expects its name to be a version number.
        tokens_only: Leave out normalization and tokenizing, and with them the need for tensorflow-text.
            Words are then matched exactly, and texts are split at white space.
        overwrite: Whether a SavedModel at `path` may be replaced.
        language_model: Adds the `next_words` signature.
    """
    with publish(path, overwrite=overwrite, replaces=is_saved_model) as draft:
        with tf.device("CPU"):  # the tables are only written out, so they need no accelerator memory
            service = Service(vectors, tokens_only, language_model)
        tf.saved_model.save(service, str(draft), service.traced_signatures())


def is_saved_model(path: Path) -> bool:
    return (path / "saved_model.pb").is_file()
