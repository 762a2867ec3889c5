"""Publishing a SavedModel."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tfwv.export.recommending import RecommendingService
from tfwv.export.service import LanguageModel
from tfwv.io.paths import StrPath
from tfwv.io.publish import check_destination, publish
from tfwv.vectors.formats import SAVED_MODEL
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
        overwrite: Whether a SavedModel that tfwv wrote at `path` may be replaced.
        language_model: Adds the `next_words` signature.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_saved_model(WordVectors(["cat", "dog"], [[3, 4], [4, 3]]), folder, tokens_only=True)
    ...     served = tf.saved_model.load(folder)
    >>> served.signatures["similar"](words=tf.constant(["cat"]))["words"].numpy()[0, 0]
    b'dog'
    """
    check_destination(path, SAVED_MODEL, overwrite=overwrite)
    with tf.device("CPU"):  # the tables are only written out, so they need no accelerator memory
        service = RecommendingService(vectors, tokens_only, language_model)
    write_saved_model(service, service.traced_signatures(), path, overwrite=overwrite)


def write_saved_model(
    module: tf.Module, signatures: Mapping[str, Any], path: StrPath, *, overwrite: bool = False
) -> None:
    """Publish `module`, which tracks the variables and lookup tables that `signatures` use."""
    module.written_by_tfwv = tf.Module()
    with publish(path, SAVED_MODEL, overwrite=overwrite) as draft:
        try:
            tf.saved_model.save(module, str(draft), dict(signatures))
        except tf.errors.OpError as error:  # TensorFlow's own file system reports a full disk so
            raise OSError(error.message.rsplit("; ", 1)[-1].splitlines()[0].split(" [Op:")[0]) from error
