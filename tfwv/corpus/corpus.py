"""Text tokenized once into a stream of ids on disk."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfwv.corpus.corpus_builder import CorpusBuilder, CorpusOptions
from tfwv.corpus.pieces import FileReader, Piece, dataset_pieces, text_pieces, token_pieces
from tfwv.io.paths import StrPath, path_list
from tfwv.io.scratch import DiskArray
from tfwv.io.sources import find_sources
from tfwv.io.streams import find_encoding
from tfwv.io.unpacking import read_source
from tfwv.text import RESERVED, START, UNKNOWN, Vocabulary


class Corpus:
    """A vocabulary, and the text as ids: `START w1 … wn END` for each sentence, with `UNKNOWN` in place.

    Build one with a `from_*` method. Each reads its input once, in bounded memory, and takes these keywords:

    Args:
        min_count: Rarer words become `UNKNOWN`. Default 5.
        max_vocab: The most words to keep, besides the reserved ids.
        tokenizer: `"unicode"` (default), `"whitespace"`, a `Tokenizer`, or any tensorflow-text tokenizer.
        keep_case: Whether the `"unicode"` tokenizer keeps case.
        markers: Whether `<start>` and `<end>` are trained as words (default). They are stored either way.
        phrases: `True` or `PhraseSettings` to find and join phrases; `Phrases` to join those.
        vocabulary: Encode with this vocabulary, its tokenizer and its phrases, as for held-out text.
        extend: Likewise, but add the new words that reach `min_count` after the old ones.
        drop_unseen: With `extend`, leave out the old words that this text lacks.
        memory: Bytes for counting distinct words and pairs. Default 512 MiB; counts are exact at any size.
        work_dir: The folder for scratch files. Default `$TMPDIR`, else `/var/tmp`.
        progress: Called with the number of bytes just read.

    Attributes:
        size: The length of the stream.
        counts: How often each id is in the stream. For held-out text this is not `vocabulary.counts`.

    >>> corpus = Corpus.from_texts(["We eat.", "We do."], min_count=2)
    >>> [corpus.vocabulary.words[i] for i in corpus.read(0, 5)]
    ['<start>', 'we', '<unk>', '.', '<end>']
    """

    def __init__(
        self, vocabulary: Vocabulary, ids: DiskArray, counts: NDArray[np.int64], markers: bool
    ) -> None:
        self.vocabulary = vocabulary
        self.counts = counts
        self.markers = markers
        self.size = ids.size
        self._ids = ids

    @classmethod
    def from_files(
        cls,
        paths: StrPath | Iterable[StrPath],
        *,
        encoding: str | None = None,
        column: str | None = None,
        exclude: StrPath | Iterable[StrPath] = (),
        **options: Unpack[CorpusOptions],
    ) -> Self:
        """Reads files, folders, globs, URLs, archives, or `"-"` for standard input. A line is a sentence.

        Args:
            encoding: That of files with no byte order mark. Default UTF-8.
            column: The field of CSV, TSV, JSON Lines or Parquet files that holds text or lists of tokens.
            exclude: Folders to leave out of folders and globs.
        """
        builder, paths = CorpusBuilder(**options), path_list(paths)
        reader = FileReader(find_encoding(encoding or "utf-8"), column)
        sources = find_sources(paths, path_list(exclude))
        pieces = (p for s in sources for p in read_source(s, reader, builder.work_dir, builder.progress))
        name = f"'{sources[0].name}'" if len(sources) == 1 else f"the {len(sources):,} files"
        return cls._build(builder, pieces, name)

    @classmethod
    def from_texts(cls, texts: str | Iterable[str], **options: Unpack[CorpusOptions]) -> Self:
        """Reads strings. Each is a sentence, or several if it holds line breaks."""
        pieces = text_pieces([texts] if isinstance(texts, str) else texts, "texts")
        builder = CorpusBuilder(**options)
        return cls._build(builder, _reported(pieces, builder), "the texts")

    @classmethod
    def from_tokens(cls, sentences: Iterable[Iterable[str | int]], **options: Unpack[CorpusOptions]) -> Self:
        """Reads sentences of ready-made tokens, which are kept as they are; integers become their digits."""
        builder = CorpusBuilder(**options)
        return cls._build(
            builder, _reported(token_pieces(sentences, "sentences"), builder), "the token lists"
        )

    @classmethod
    def from_dataset(
        cls,
        dataset: Any,
        *,
        column: str | None = None,
        tokenized: bool = False,
        **options: Unpack[CorpusOptions],
    ) -> Self:
        """Reads a `tf.data.Dataset` of texts or of token lists, batched or not.

        Args:
            column: The key to read, if the elements are dictionaries.
            tokenized: Whether a vector of strings is one sentence's tokens, and not a batch of texts.
        """
        builder = CorpusBuilder(**options)
        pieces = dataset_pieces(dataset, column, tokenized)
        return cls._build(builder, _reported(pieces, builder), "the dataset")

    @classmethod
    def _build(cls, builder: CorpusBuilder, pieces: Iterable[Piece], name: str) -> Self:
        corpus = cls(*builder.build(pieces, name), builder.markers)
        pa.default_memory_pool().release_unused()  # training has no use for what Arrow keeps in reserve
        return corpus

    def read(self, start: int, stop: int) -> NDArray[np.int32]:
        """The ids from `start` up to `stop`, both clipped to the stream's ends. Safe from any thread."""
        return self._ids.read(start, stop)

    @property
    def sentences(self) -> int:
        return int(self.counts[START])

    @property
    def tokens(self) -> int:
        """The number of tokens, known or not, without markers."""
        return int(self.counts[UNKNOWN] + self.counts[RESERVED:].sum())

    @property
    def coverage(self) -> float:
        """The share of the tokens that are in the vocabulary."""
        return 1 - int(self.counts[UNKNOWN]) / self.tokens

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the vocabulary and the ids."""
        digest = hashlib.sha256(self.vocabulary.fingerprint.encode())
        for chunk in self._ids.chunks():
            digest.update(chunk.data)
        return digest.hexdigest()[:32]

    def __repr__(self) -> str:
        words = len(self.vocabulary) - RESERVED
        return f"<Corpus: {self.tokens:,} tokens, {self.sentences:,} sentences, {words:,} words>"


def _reported(pieces: Iterable[Piece], builder: CorpusBuilder) -> Iterator[Piece]:
    for piece in pieces:
        if builder.progress:
            builder.progress(len(piece) if isinstance(piece, bytes) else piece.ids.nbytes)
        yield piece
