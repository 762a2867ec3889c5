"""Text tokenized once into a stream of ids on disk."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfwv.corpus.corpus_builder import CorpusBuilder, CorpusOptions
from tfwv.corpus.pieces import Piece, corpus_pieces, dataset_pieces, python_pieces
from tfwv.corpus.reading import DataOptions, parted, paths_or_data
from tfwv.corpus.storage import is_saved_corpus, read_corpus, write_corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath, path_list, shown
from tfwv.io.scratch import DiskArray
from tfwv.io.values import is_frame
from tfwv.text import END, RESERVED, START, UNKNOWN, Vocabulary

_CHOOSE_WORDS = CorpusOptions.__annotations__.keys() - {"memory", "work_dir", "progress"}


class Corpus:
    """A vocabulary, and the text as ids: `START w1 … wn END` for each sentence, with `UNKNOWN` in place.

    Build one with a `from_*` method. Each reads its input once, in bounded memory, and takes these keywords:

    Args:
        min_count: Rarer words become `UNKNOWN`. Default 5.
        max_vocab: The most words to keep, besides the reserved ids.
        tokenizer: A `Tokenizer` or its kind (default `"unicode"`), or any tensorflow-text tokenizer.
        keep_case: Whether the tokenizer keeps case.
        token_pattern: A regular expression whose matches are the tokens.
        markers: Whether `<start>` and `<end>` are trained as words (default, but for a log).
        phrases: `True` or `PhraseSettings` to find and join phrases; `Phrases` to join those.
        vocabulary: Encode with this vocabulary, as for held-out text. Its tokenizer, case, phrases and
            markers are inherited, and a keyword that contradicts them is refused.
        extend: Likewise, but add the new words that reach `min_count` after the old ones.
        drop_unseen: With `extend`, leave out the old words that this text lacks.
        memory: Bytes for counting distinct words and pairs. Default 512 MiB; counts are exact at any size.
        work_dir: The folder for scratch files. Default `$TMPDIR`, else `/var/tmp`.
        progress: Called with the number of bytes just read.

    Attributes:
        size: The length of the stream.
        counts: How often each id is in the stream. For held-out text this is not `vocabulary.counts`.
        weighted: Whether the tokens have weights, which `read_weights` gives.

    >>> corpus = Corpus.from_texts(["We eat.", "We do."], min_count=2)
    >>> [corpus.vocabulary.words[i] for i in corpus.read(0, 5)]
    ['<start>', 'we', '<unk>', '.', '<end>']
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        ids: DiskArray,
        counts: NDArray[np.int64],
        markers: bool,
        weights: DiskArray | None = None,
        min_count: int = 1,
    ) -> None:
        self.vocabulary = vocabulary
        self.counts = counts
        self.markers = markers
        self.size = ids.size
        self.weighted = weights is not None
        self._ids, self._weights, self._min_count = ids, weights, min_count

    @classmethod
    def from_data(cls, data: Any, **options: Unpack[DataOptions]) -> Self:
        """Reads whatever `data` is, with the keywords of `from_files`.

        Args:
            data: A path, a URL or several `Path`s; texts or token lists, in a list, Series, array or
                generator; a DataFrame or records, with `column=`; a `tf.data.Dataset`; or a `Corpus`.

        >>> log = {"user": [7, 8, 7, 8], "item": ["tea", "jam", "jam", "Rye"]}
        >>> Corpus.from_data(log, column="item", group_by="user", min_count=1)
        <Corpus: 4 tokens, 2 sentences, 3 words>
        """
        reading, builder = parted(options)
        if isinstance(data, Corpus):
            return cls._again(data, options)
        if hasattr(data, "element_spec"):
            if options.get("group_by") is not None:
                raise InputError("A log must be files or a DataFrame. Received: a tf.data.Dataset")
            return cls._build(builder, dataset_pieces(data, reading.column, False), "the dataset")
        are_paths, data = paths_or_data(data, reading.wants_table)
        if are_paths:
            return cls.from_files(data, **options)
        if reading.wants_table or (is_frame(data) and data.shape[1] > 1):
            return cls._build(builder, reading.table(data, builder), "the table")
        return cls._build(builder, python_pieces(data, "data"), "the data")

    @classmethod
    def from_files(cls, paths: StrPath | Iterable[StrPath], **options: Unpack[DataOptions]) -> Self:
        """Reads files, folders, globs, URLs, archives, `"-"` for standard input, or a saved corpus.

        A line is a sentence. Besides the keywords of every `from_*`, it takes:

        Args:
            encoding: That of files with no byte order mark. Default UTF-8.
            exclude: Folders to leave out of folders and globs.
            column: A table's column, or columns, of texts, token lists or items: by name, or from 1.
            group_by: For a log with one event a row, the column or columns that a session's events share.
            order_by: Its column of numbers or dates. Ties, or all events without it, keep the files' order.
            gap: A longer pause begins a new session: `"30m"`, a `timedelta`, or a number as in `order_by`.
            weight: Its column of weights, such as quantities.
            split_at: Events from this time on are left out.
        """
        paths = path_list(paths)
        if saved := [path for path in paths if is_saved_corpus(path)]:
            if len(paths) > 1:
                raise InputError(
                    f"'{saved[0]}' is a saved corpus, which cannot be joined with other sources."
                )
            return cls._again(cls.load(saved[0]), options)
        reading, builder = parted(options)
        name = f"'{shown(paths[0])}'" if len(paths) == 1 else f"the {len(paths):,} sources"
        return cls._build(builder, reading.files(paths, builder), name, reports=False)

    @classmethod
    def from_texts(cls, texts: str | Iterable[str], **options: Unpack[CorpusOptions]) -> Self:
        """Reads strings. Each is a sentence, or several if it holds line breaks. NaN and None are empty."""
        return cls._build(CorpusBuilder.of(options), python_pieces(texts, "texts", str), "the texts")

    @classmethod
    def from_tokens(cls, sentences: Iterable[Iterable[str | int]], **options: Unpack[CorpusOptions]) -> Self:
        """Reads sentences of ready-made tokens, which are kept as they are; 17 and 17.0 become `"17"`."""
        pieces = python_pieces(sentences, "sentences", list)
        return cls._build(CorpusBuilder.of(options), pieces, "the token lists")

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
        pieces = dataset_pieces(dataset, column, tokenized)
        return cls._build(CorpusBuilder.of(options), pieces, "the dataset")

    @classmethod
    def _build(cls, builder: CorpusBuilder, pieces: Iterable[Piece], name: str, reports: bool = True) -> Self:
        corpus = cls(*builder.build(_reported(pieces, builder) if reports else pieces, name))
        pa.default_memory_pool().release_unused()  # training has no use for what Arrow keeps in reserve
        return corpus

    @classmethod
    def _again(cls, corpus: Any, options: DataOptions) -> Self:
        """`corpus` itself, or its tokens with the words that `options` choose."""
        reading, builder = parted(options)
        if reading.wants_table:
            raise InputError("A corpus has been read already, so it takes no --column or --group-by.")
        given = {name for name in _CHOOSE_WORDS if options.get(name) is not None}
        if not given:
            return corpus
        if "min_count" not in given:
            builder = replace(builder, min_count=corpus._min_count)
        elif builder.min_count < corpus._min_count and corpus.counts[UNKNOWN]:
            raise InputError(
                f"The corpus has only the words seen {corpus._min_count} times or more. "
                "For rarer ones, read its text again."
            )
        return cls._build(replace(builder, earlier=corpus.vocabulary), corpus_pieces(corpus), "the corpus")

    def with_ids(self, ids: DiskArray, counts: NDArray[np.int64], vocabulary: Vocabulary) -> Self:
        """This corpus's markers and weights, with another stream of the same length."""
        return type(self)(vocabulary, ids, counts, self.markers, self._weights, self._min_count)

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Writes a folder that `load`, `from_files` and `tfwv train` open without tokenizing again.

        Args:
            overwrite: Whether an older saved corpus at `path` may be replaced. Nothing else ever is.
        """
        record = {
            "size": self.size,
            "weighted": self.weighted,
            "markers": self.markers,
            "min_count": self._min_count,
            "fingerprint": self.fingerprint,
            "counts": self.counts.tolist(),
        }
        write_corpus(path, record, self.vocabulary, self._arrays, overwrite)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Opens a folder that `save` wrote, and checks that it is whole. The ids stay on disk."""
        with read_corpus(path) as (record, vocabulary, (ids, *weights)):
            counts = np.array(record["counts"], np.int64)
            corpus = cls(
                vocabulary, ids, counts, record["markers"], next(iter(weights), None), record["min_count"]
            )
            if corpus.fingerprint != record["fingerprint"] or counts.shape != (len(vocabulary),):
                raise ValueError("its files do not match its fingerprint.")
        return corpus

    def read(self, start: int, stop: int) -> NDArray[np.int32]:
        """The ids from `start` up to `stop`, both clipped to the stream's ends. Safe from any thread."""
        return self._ids.read(start, stop)

    def read_weights(self, start: int, stop: int) -> NDArray[np.float32]:
        """The weight of each id that `read` gives: 1 for markers, and throughout if not `weighted`."""
        if self._weights is None:
            return np.ones(max(min(stop, self.size) - max(start, 0), 0), np.float32)
        return self._weights.read(start, stop)

    @cached_property
    def mean_weight(self) -> float:
        """The mean weight of the tokens, without markers."""
        if self._weights is None:
            return 1.0
        chunks = zip(self._ids.chunks(), self._weights.chunks(), strict=True)
        sums = (weights[(ids != START) & (ids != END)].sum(dtype=np.float64) for ids, weights in chunks)
        return float(sum(sums)) / self.tokens

    @property
    def _arrays(self) -> list[DiskArray]:
        return [self._ids] if self._weights is None else [self._ids, self._weights]

    @property
    def sentences(self) -> int:
        """The number of sentences, or of a log's sessions."""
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
        """A hash of the vocabulary, the ids and any weights."""
        digest = hashlib.sha256(self.vocabulary.fingerprint.encode())
        for chunk in chain.from_iterable(array.chunks() for array in self._arrays):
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
