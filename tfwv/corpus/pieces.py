"""Every kind of input as one stream of pieces: UTF-8 text, or batches of ready-made tokens."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tfwv.corpus.token_batch import SENTENCE_END, TokenBatch
from tfwv.errors import InputError
from tfwv.io.arrays import string_array
from tfwv.io.decoding import cut_at_spaces
from tfwv.io.list_cells import holds_lists, parse_list
from tfwv.io.values import as_strings, checked_rows
from tfwv.text import RESERVED

if TYPE_CHECKING:
    from tfwv.corpus.corpus import Corpus
    from tfwv.io.events import SessionBatch

Piece = bytes | TokenBatch

BATCH_BYTES = 4 << 20
BATCH_TOKENS = 1 << 20


def python_pieces(data: Any, name: str, expected: type | None = None) -> Iterator[Piece]:
    """Reads texts or token lists; `expected` is `str` or `list` if the caller has said which."""
    rows: Iterator[Any] = filter(None, checked_rows(data, name))
    head = list(islice(rows, 100))
    kind, rows = type(head[0]) if head else expected, chain(head, rows)
    if expected not in (None, kind):
        method = "strings need Corpus.from_texts" if kind is str else "lists need Corpus.from_tokens"
        raise InputError(f"'{name}' holds {head[0]!r:.60}, and {method}.")
    if kind is str and not expected and holds_lists(head):  # as pandas reads them back from a CSV file
        kind, rows = list, (parse_list(row, name) for row in rows)
    return text_pieces(rows, name) if kind is str else _token_pieces(rows, name)


def text_pieces(texts: Iterable[str], name: str) -> Iterator[bytes]:
    """Each text ends a sentence, as does each line break in it."""

    def blocks() -> Iterator[str]:
        group, size = [], 0
        for text in texts:
            group.append(text)
            size += len(text) + 1
            if size >= BATCH_BYTES // 8:
                yield "\n".join([*group, ""])
                group, size = [], 0
        yield "\n".join(group)

    return cut_at_spaces(blocks(), name)


def _token_pieces(sentences: Iterable[list[Any]], name: str) -> Iterator[TokenBatch]:
    def batch() -> TokenBatch:
        try:
            return TokenBatch.from_sentences(as_strings(tokens, tokens=True), np.array(ends, np.int64))
        except InputError as error:
            raise InputError(f"'{name}': {error}") from None

    tokens: list[Any] = []
    ends: list[int] = []
    for sentence in sentences:
        tokens += sentence
        ends.append(len(tokens))
        if len(tokens) + len(ends) >= BATCH_TOKENS:
            yield batch()
            tokens, ends = [], []
    yield batch()


def column_pieces(batch: pa.RecordBatch, name: str) -> Iterator[Piece]:
    """Each cell is a sentence, row by row."""
    columns = [column for column in batch.columns if column.null_count < len(column)]
    if len({column.type for column in columns}) > 1:
        raise InputError(f"The columns of '{name}' must hold only strings, or only lists of tokens.")
    if not columns:
        return
    cells = columns[0]
    if len(columns) > 1:
        cells = pa.concat_arrays(columns).take(
            np.arange(len(batch) * len(columns)).reshape(-1, len(batch)).T.ravel()
        )
    if cells.type == pa.large_string():
        yield from text_pieces(cells.drop_null().to_pylist(), name)
    else:
        yield TokenBatch.from_sentences(cells.flatten(), cells.value_lengths().to_numpy().cumsum())


def session_pieces(batches: Iterable["SessionBatch"]) -> Iterator[TokenBatch]:
    for batch in batches:
        starts = np.flatnonzero(batch.starts)
        yield TokenBatch(
            pa.concat_arrays([batch.words, SENTENCE_END]),
            np.insert(batch.ids, starts, len(batch.words)),
            None if batch.weights is None else np.insert(batch.weights, starts, 1),
        )


def corpus_pieces(corpus: "Corpus") -> Iterator[TokenBatch]:
    """A corpus's tokens again, with "" for each unknown one."""
    ordinary = string_array(corpus.vocabulary.words[RESERVED:])
    words = pa.concat_arrays([string_array(["", ""]), SENTENCE_END, SENTENCE_END, ordinary])
    for start in range(0, corpus.size, step := 4 * BATCH_TOKENS):
        weights = corpus.read_weights(start, start + step) if corpus.weighted else None
        yield TokenBatch(words, corpus.read(start, start + step), weights)


def dataset_pieces(dataset: Any, column: Any, tokenized: bool) -> Iterator[Piece]:
    """Reads a `tf.data.Dataset` of texts or of token lists, batched or not."""
    import tensorflow as tf

    if column is not None:
        if not isinstance(dataset.element_spec, dict) or column not in list(dataset.element_spec):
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
        return python_pieces(chain.from_iterable(batches.as_numpy_iterator()), "the dataset", str)
    if rank not in (1, 2):
        raise InputError(f"A dataset of tokens must hold lists, or batches of lists. Received: {spec}")
    if rank == 1:
        dataset = dataset.ragged_batch(1024)
    rows = (batch.to_list() if isinstance(batch, tf.RaggedTensor) else batch.numpy() for batch in dataset)
    return python_pieces(chain.from_iterable(rows), "the dataset", list)


def gather(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Joins small pieces, since each has a cost for every distinct word in it."""
    group, size = [], 0
    batches: list[TokenBatch] = []
    tokens = 0
    for piece in pieces:
        if isinstance(piece, TokenBatch):
            batches.append(piece)
            if (tokens := tokens + len(piece.ids)) >= 4 * BATCH_TOKENS:
                yield TokenBatch.joined(batches)
                batches, tokens = [], 0
            continue
        group.append(piece)
        size += len(piece)
        if size >= BATCH_BYTES:
            text = b"".join(group)
            cut = text.rfind(b"\n") + 1 or size  # a tokenizer whose tokens span spaces should see whole lines
            yield text[:cut]
            group, size = [text[cut:]], size - cut
    if batches:
        yield TokenBatch.joined(batches)
    if size:
        yield b"".join(group)
