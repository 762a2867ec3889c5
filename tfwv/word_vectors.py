"""`WordVectors`: what a trained model or a downloaded file becomes."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.text import RESERVED, Tokenizer, Vocabulary
from tfwv.vectors.evaluation import Evaluation, evaluate
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.vectors.formats import choose_format, save_vectors
from tfwv.vectors.queries import VectorQueries
from tfwv.vectors.readers import read_vectors
from tfwv.vectors.run import read_run
from tfwv.vectors.search import unit
from tfwv.vectors.table import Key, UnknownWordError

if TYPE_CHECKING:
    from tfwv.nn.tables.word_embedding import WordEmbedding
    from tfwv.nn.text.text_to_ids import TextToIds
    from tfwv.nn.text.text_to_vectors import TextToVectors


@dataclass(frozen=True)
class Alignment:
    """The result of `WordVectors.align_to`.

    Attributes:
        vectors: The rotated vectors.
        rotation: The orthogonal matrix, [dim, dim].
        moved: Each shared word and its cosine distance between the two spaces, largest first.
    """

    vectors: "WordVectors"
    rotation: np.ndarray = field(repr=False)
    moved: list[tuple[str, float]] = field(repr=False)


class WordVectors(VectorQueries):
    """Words and their vectors, from a model, a run, a file, or `WordVectors(words, vectors)`.

    Attributes:
        words: The words, without the reserved ids.
        vectors: [words, dim], float32.
        counts: How often each word occurred in training; 1 where that is not known.
        output_vectors: The objective's vector for each word, or None.
        vocabulary: The words with their ids, and how text becomes them.

    >>> vectors = WordVectors(["cat", "dog", "car"], [[3, 4], [4, 3], [-1, 0]])
    >>> vectors.most_similar("Cat", top=1)[0][0]
    'dog'
    """

    @classmethod
    def load(
        cls,
        path: StrPath,
        *,
        limit: int | None = None,
        encoding: str = "utf-8",
        tokenizer: Tokenizer | None = None,
    ) -> Self:
        """Open a run, memory-mapped, or read a word2vec, GloVe or fastText `.vec` file.

        Args:
            path: A run folder, or a file, which may be compressed.
            limit: Keep only the first rows, which are the commonest words.
            encoding: That of a file's keys.
            tokenizer: How to read typed words and texts for a file. A run has its own.
        """
        if limit is not None:
            check_whole("limit", limit, most=np.inf)
        if not Path(path).expanduser().is_dir():
            return cls(*read_vectors(path, limit=limit, encoding=encoding), tokenizer=tokenizer)
        if tokenizer is not None:
            raise InputError(f"{path} is a run, which keeps the tokenizer that it was trained with.")
        vectors = read_run(Path(path).expanduser(), cls)
        return vectors if limit is None else vectors._derived(limit, lambda rows: rows)

    def save(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        overwrite: bool = False,
        skip_bad_keys: bool = False,
    ) -> None:
        """Write the vectors, whole or not at all. Only a run keeps the tokenizer, phrases and subwords.

        Args:
            path: A local file or folder. A word2vec or GloVe file is compressed as its suffix says.
            format: `"run"`, `"word2vec"`, `"word2vec-binary"`, `"glove"` or `"projector"`. By default the
                suffix decides: `.vec` and `.txt` are word2vec, `.bin` is binary, and none is a run.
            overwrite: Whether a result of the same kind may be replaced.
            skip_bad_keys: Leave out the keys that the format cannot hold, with a warning that counts them.
        """
        save_vectors(
            self, path, choose_format(path, format), overwrite=overwrite, skip_bad_keys=skip_bad_keys
        )

    def evaluate(self, path: StrPath, *, limit: int | None = None, encoding: str = "utf-8") -> Evaluation:
        """Score an analogy or word-pair file, on the `limit` commonest words (30,000 or 300,000)."""
        return evaluate(self, read_evaluation_file(path, encoding), limit)

    def align_to(self, other: "WordVectors", *, anchors: Iterable[Key] | None = None) -> Alignment:
        """Rotate these vectors into the space of `other` (orthogonal Procrustes), keeping every cosine.

        The rotation is fitted on `anchors`, by default on all the words that the two share.
        """
        if other.dim != self.dim:
            raise InputError(f"Aligned vectors need one dimension. Received: {self.dim} and {other.dim}")
        shared = [word for word in self.words if word in other.vocabulary]
        fitted = shared if anchors is None else list(anchors)
        if len(fitted) < self.dim:
            raise InputError(f"Aligning needs at least {self.dim} shared words. Received: {len(fitted)}")
        left, _, right = np.linalg.svd(unit(self[fitted]).T @ unit(other[fitted]))
        rotation = left @ right
        aligned = self._derived(
            len(self), lambda rows: rows @ rotation if rows.shape[1] == self.dim else rows
        )
        distances = 1 - np.einsum("ij,ij->i", unit(aligned[shared]), unit(other[shared]))
        moved = [(shared[i], float(distances[i])) for i in np.argsort(-distances, kind="stable")]
        return Alignment(aligned, rotation, moved)

    def _derived(self, size: int, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The first `size` words, with `change` applied to each table."""
        old, ids = self.vocabulary, slice(RESERVED + size)
        return self.from_vocabulary(
            Vocabulary(old.words[ids], old.counts[ids], old.tokenizer, old.phrases),
            self.by_id(change(self.vectors[:size])),
            None if self.output_vectors is None else self.by_id(change(self.output_vectors[:size])),
            self.subwords,
            None if self.subword_vectors is None else change(self.subword_vectors),
            lower_case_fallback=self.lower_case_fallback,
        )

    def as_layer(
        self, *, trainable: bool = False, mask_zero: bool = True, vocabulary: Any = None, **kwargs: Any
    ) -> "WordEmbedding":
        """A Keras layer from ids to these vectors. Padding and unknown words get zeros.

        Args:
            trainable: Whether `fit` changes the vectors.
            mask_zero: Whether id 0 is padding, masked for later layers.
            vocabulary: By default, ids are those of `self.vocabulary` and `as_text_layer`. Give a
                `TextVectorization`, a `StringLookup` or a list of words to use its ids instead. Its words
                with no vector get zeros and a warning, and are listed in the layer's `missing_words`.
            **kwargs: For the layer, such as `name`.
        """
        from tfwv.nn.tables.word_embedding import WordEmbedding

        missing: list[str] = []
        if vocabulary is None or vocabulary is self.vocabulary:
            table = self.by_id(self.vectors)
        else:
            table, missing = self._lined_up(vocabulary)
        layer = WordEmbedding(
            len(table), self.dim, mask_zero=mask_zero, initializer="zeros", trainable=trainable, **kwargs
        )
        layer.build((None,))
        layer.embeddings.assign(table)
        layer.missing_words = missing
        return layer

    def _lined_up(self, vocabulary: Any) -> tuple[np.ndarray, list[str]]:
        words: Sequence[Key]
        if isinstance(vocabulary, Vocabulary):
            words, reserved = vocabulary.words, RESERVED
        elif hasattr(vocabulary, "get_vocabulary"):
            words = vocabulary.get_vocabulary()
            reserved = len(words) - len(vocabulary.get_vocabulary(include_special_tokens=False))
        else:
            words = list(vocabulary)
            reserved = 2 if words[:2] == ["", "[UNK]"] else 0  # from TextVectorization.get_vocabulary()
        table, missing = np.zeros((len(words), self.dim), np.float32), []
        for row in range(reserved, len(words)):
            try:
                table[row] = self[words[row]]
            except UnknownWordError as error:
                missing.append(error.word)
        if missing:
            warnings.warn(
                f"{len(missing):,} of {len(words) - reserved:,} words have no vector and get zeros, such as "
                f"{missing[:5]}. The layer's missing_words lists them.",
                stacklevel=3,
            )
        return table, missing

    def as_text_layer(self, **kwargs: Any) -> "TextToIds":
        """A Keras layer from raw strings to the ids that `as_layer()` takes, read as in training."""
        from tfwv.nn.text.text_to_ids import TextToIds

        return TextToIds(self.vocabulary, lower_case_fallback=self.lower_case_fallback, **kwargs)

    def as_text_embedding(self, *, trainable: bool = False, **kwargs: Any) -> "TextToVectors":
        """A Keras layer from raw strings to a vector a token. With subwords, unseen words get theirs."""
        from tfwv.nn.text.text_to_vectors import TextToVectors

        layer = TextToVectors(
            self.vocabulary,
            self.dim,
            subwords=self.subwords,
            lower_case_fallback=self.lower_case_fallback,
            trainable=trainable,
            **kwargs,
        )
        layer.embeddings.assign(self.by_id(self.vectors))
        if self.subword_vectors is not None:
            layer.subword_embeddings.assign(self.subword_vectors)
        return layer
