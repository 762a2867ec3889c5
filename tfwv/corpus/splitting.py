"""From a piece of UTF-8 text to a batch of tokens."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.corpus.token_batch import SENTENCE_END, TokenBatch
from tfwv.errors import InputError
from tfwv.io.arrays import slices, string_array, to_arrow, to_numpy
from tfwv.text import Tokenizer
from tfwv.text.tokenizer import OTHER_SPACES

# With these, no token spans a space, and a string of ASCII letters and digits is one token.
_SPLIT_AT_SPACES = ("unicode", "whitespace", "given")


def split_text(text: bytes, tokenizer: Tokenizer) -> TokenBatch:
    """Tokenizes `text`, which ends in a space or a newline.

    Only the distinct strings between spaces go through the tokenizer: in English, a twentieth of them.
    """
    if tokenizer.kind not in _SPLIT_AT_SPACES:
        tokens, lengths = _tokenize(text.decode().split("\n"), tokenizer)
        return TokenBatch.from_sentences(tokens, lengths.cumsum()[:-1])  # the last line may go on
    characters = np.frombuffer(text, np.uint8)
    # Each string keeps the space or newline after it, so that nothing is copied.
    ends = np.flatnonzero((characters == ord(" ")) | (characters == ord("\n"))) + 1
    encoded = slices(text, ends).dictionary_encode()

    tokens, owners = _tokenize_words(pc.ascii_rtrim(encoded.dictionary, " \n"), tokenizer)
    words = tokens.dictionary_encode()
    line_ends = np.flatnonzero(to_numpy(pc.ends_with(encoded.dictionary, "\n")))
    owners = np.concatenate([owners, line_ends])
    ids = np.concatenate([to_numpy(words.indices), np.full(len(line_ends), len(words.dictionary), np.int32)])
    lengths = np.bincount(owners, minlength=len(encoded.dictionary))
    ids = _expand(ids[np.argsort(owners, kind="stable")], lengths, to_numpy(encoded.indices))
    return TokenBatch(pa.concat_arrays([words.dictionary, SENTENCE_END]), ids)


def _expand(values: NDArray[Any], lengths: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """The chosen `rows` of a ragged array, end to end."""
    starts, lengths = (np.cumsum(lengths) - lengths).astype(np.int32), lengths.astype(np.int32).take(rows)
    shifts = starts.take(rows) - (np.cumsum(lengths, dtype=np.int32) - lengths)
    positions = np.repeat(shifts, lengths)
    positions += np.arange(len(positions), dtype=np.int32)
    return values.take(positions)


def _tokenize_words(strings: pa.LargeStringArray, tokenizer: Tokenizer) -> tuple[pa.Array, NDArray[Any]]:
    """The tokens of `strings`, and which string each came from; those of one string are in order."""
    is_plain = pc.ascii_is_alnum(strings)  # most of most corpora
    plain = strings.filter(is_plain) if tokenizer.keep_case else pc.ascii_lower(strings.filter(is_plain))
    others = np.flatnonzero(~to_numpy(is_plain))
    rest, lengths = _tokenize(strings.take(to_arrow(others)).to_pylist(), tokenizer)
    owners = np.concatenate([np.flatnonzero(to_numpy(is_plain)), np.repeat(others, lengths)])
    return pa.concat_arrays([plain, rest]), owners


def _tokenize(strings: Iterable[str], tokenizer: Tokenizer) -> tuple[pa.Array, NDArray[np.int64]]:
    """The tokens of `strings`, end to end, and how many each has."""
    lists = list(map(tokenizer.tokenize, strings))
    return string_array(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.int64, len(lists))


def split_with(text: bytes, tokenizer: Any) -> TokenBatch:
    """Tokenizes with a tensorflow-text tokenizer, a line at a time, since its tokens may span spaces."""
    import tensorflow as tf

    # WhitespaceTokenizer would leave half of a multi-byte space in a token.
    lines = tf.strings.regex_replace(text.split(b"\n"), OTHER_SPACES, " ")
    ragged = tokenizer.tokenize(lines).merge_dims(1, -1)
    values = ragged.values.numpy()
    try:
        tokens = pa.array(values, pa.large_binary() if values.dtype == object else None)
        tokens = tokens.cast(pa.large_string())
    except pa.ArrowInvalid as error:
        raise InputError(f"{type(tokenizer).__name__} made tokens that are not UTF-8 text.") from error
    return TokenBatch.from_sentences(tokens, ragged.row_splits.numpy()[1:-1])
