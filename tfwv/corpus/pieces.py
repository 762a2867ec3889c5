"""Every kind of input as one stream of pieces: UTF-8 text, or batches of ready-made tokens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import webencodings

from tfwv.corpus.token_batch import TokenBatch
from tfwv.errors import InputError
from tfwv.io.decoding import cut_at_spaces, decode
from tfwv.io.sources import Source
from tfwv.io.tables import TABLE_SUFFIXES, read_column, refuse_table

Piece = bytes | TokenBatch

BATCH_BYTES = 4 << 20
BATCH_TOKENS = 1 << 20


@dataclass(frozen=True)
class FileReader:
    """Reads an open file as prose or as a table."""

    encoding: webencodings.Encoding
    column: str | None

    def __call__(self, source: Source, file: IO[bytes]) -> Iterator[Piece]:
        if self.column is None and source.suffix not in TABLE_SUFFIXES:
            blocks = decode(file, source.name, self.encoding)
            refuse_table(start := next(blocks), source.name)
            yield from cut_at_spaces(chain([start], blocks), source.name)
            return
        cells = read_column(source, file, self.column, self.encoding)
        if (first := next(cells, None)) is not None:
            read = text_pieces if isinstance(first, str) else token_pieces
            yield from read(chain([first], cells), source.name)


def text_pieces(texts: Iterable[Any], name: str) -> Iterator[bytes]:
    """Each text ends a sentence, as does each line break in it."""

    def blocks() -> Iterator[str]:
        group, size = [], 0
        for text in texts:
            if not isinstance(text, str):
                text = _as_text(text, name)
            group.append(text)
            size += len(text) + 1
            if size >= BATCH_BYTES // 8:
                yield "\n".join([*group, ""])
                group, size = [], 0
        yield "\n".join(group)

    return cut_at_spaces(blocks(), name)


def _as_text(text: Any, name: str) -> str:
    if not isinstance(text, bytes):
        raise InputError(
            f"'{name}' must hold only strings, or only lists of tokens (Corpus.from_tokens). "
            f"Received: {text!r:.60}"
        )
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise InputError(f"'{name}' holds bytes that are not UTF-8: {text!r:.60}") from error


def token_pieces(sentences: Iterable[Any], name: str) -> Iterator[TokenBatch]:
    """Tokens are strings or integers; empty and missing ones are skipped."""
    tokens: list[Any] = []
    ends = []
    for sentence in sentences:
        if isinstance(sentence, np.ndarray):
            sentence = sentence.tolist()
        if isinstance(sentence, str | bytes) or not hasattr(sentence, "__iter__"):
            raise InputError(
                f"'{name}' must hold only lists of tokens, or only strings (Corpus.from_texts). "
                f"Received: {sentence!r:.60}"
            )
        tokens.extend(sentence)
        ends.append(len(tokens))
        if len(tokens) + len(ends) >= BATCH_TOKENS:
            yield _given_batch(tokens, ends, name)
            tokens, ends = [], []
    yield _given_batch(tokens, ends, name)


def _given_batch(tokens: list[Any], ends: list[int], name: str) -> TokenBatch:
    try:
        array = pa.array(tokens, pa.large_string())
    except (pa.ArrowException, UnicodeError):
        array = _spell(tokens, name)
    return TokenBatch.from_sentences(array, np.array(ends, np.int64))


def _spell(tokens: list[Any], name: str) -> pa.Array:
    """Tokens as strings, where they are not all strings already."""
    try:
        if all(issubclass(kind, int | np.integer) for kind in set(map(type, tokens))):
            return pa.array(tokens).cast(pa.large_string())
    except (pa.ArrowException, OverflowError):
        pass  # beyond 64 bits
    try:
        spelled = [str(token) if isinstance(token, int | np.integer) else token for token in tokens]
        return pa.array(spelled, pa.large_string())
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"The tokens of '{name}' must be UTF-8 strings or integers: {error}") from error


def dataset_pieces(dataset: Any, column: str | None, tokenized: bool) -> Iterator[Piece]:
    """Reads a `tf.data.Dataset` of texts or of token lists, batched or not."""
    import tensorflow as tf

    if column is not None:
        if not isinstance(dataset.element_spec, dict) or column not in dataset.element_spec:
            raise InputError(f"The dataset has no column {column!r}. Received: {dataset.element_spec}")
        dataset = dataset.map(lambda element: element[column])
    spec = dataset.element_spec
    is_tensor = isinstance(spec, tf.TensorSpec | tf.RaggedTensorSpec)
    if not is_tensor or not (spec.dtype == tf.string or spec.dtype.is_integer):
        raise InputError(
            "A dataset's elements must be strings or lists of tokens: choose them with column= or "
            f"dataset.map. Received: {spec}"
        )
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise InputError("The dataset repeats forever. Remove .repeat(): a corpus is read only once.")

    rank = spec.shape.rank
    if spec.dtype == tf.string and not tokenized and rank != 2:
        batches = dataset.batch(1024) if rank == 0 else dataset.map(lambda texts: tf.reshape(texts, [-1]))
        return text_pieces(chain.from_iterable(batches.as_numpy_iterator()), "the dataset")
    if rank not in (1, 2):
        raise InputError(f"A dataset of tokens must hold lists, or batches of lists. Received: {spec}")
    if rank == 1:
        dataset = dataset.ragged_batch(1024)
    rows = (batch.to_list() if isinstance(batch, tf.RaggedTensor) else batch.numpy() for batch in dataset)
    return token_pieces(chain.from_iterable(rows), "the dataset")


def gather(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Joins small pieces of text, so that a thousand small files cost no more than one large one."""
    group, size = [], 0
    for piece in pieces:
        if isinstance(piece, TokenBatch):
            yield piece
            continue
        group.append(piece)
        size += len(piece)
        if size >= BATCH_BYTES:
            text = b"".join(group)
            cut = text.rfind(b"\n") + 1 or size  # a custom tokenizer should see whole lines
            yield text[:cut]
            group, size = [text[cut:]], size - cut
    if size:
        yield b"".join(group)
