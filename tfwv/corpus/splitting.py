"""From a piece of UTF-8 text to a batch of tokens."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.corpus.token_batch import SENTENCE_END, TokenBatch
from tfwv.errors import InputError
from tfwv.text import Tokenizer
from tfwv.text.tokenizer import OTHER_SPACES


def split_text(text: bytes, tokenizer: Tokenizer) -> TokenBatch:
    """Tokenizes `text`, which ends in a space or a newline.

    No token spans a space, so only the distinct strings between spaces go through the tokenizer: in
    English, a twentieth of them.
    """
    characters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero((characters == ord(" ")) | (characters == ord("\n"))) + 1
    offsets = pa.py_buffer(np.concatenate([[0], ends]))
    # Each string keeps the space or newline after it, so that nothing is copied.
    encoded = pa.LargeStringArray.from_buffers(len(ends), offsets, pa.py_buffer(text)).dictionary_encode()
    strings, occurrences = encoded.dictionary, encoded.indices.to_numpy()

    tokens, owners = _tokenize(pc.ascii_rtrim(strings, " \n"), tokenizer)
    words = tokens.dictionary_encode()
    line_ends = np.flatnonzero(_mask(pc.ends_with(strings, "\n")))
    owners = np.concatenate([owners, line_ends])
    ids = np.concatenate([words.indices.to_numpy(), np.full(len(line_ends), len(words.dictionary), np.int32)])
    ids = _expand(
        ids[np.argsort(owners, kind="stable")], np.bincount(owners, minlength=len(strings)), occurrences
    )
    return TokenBatch(pa.concat_arrays([words.dictionary, SENTENCE_END]), ids)


def _mask(condition: pa.BooleanArray) -> NDArray[np.bool_]:
    return condition.to_numpy(zero_copy_only=False)


def _expand(values: NDArray[Any], lengths: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """The chosen `rows` of a ragged array, end to end."""
    starts, lengths = (np.cumsum(lengths) - lengths).astype(np.int32), lengths.astype(np.int32).take(rows)
    shifts = starts.take(rows) - (np.cumsum(lengths, dtype=np.int32) - lengths)
    positions = np.repeat(shifts, lengths)
    positions += np.arange(len(positions), dtype=np.int32)
    return values.take(positions)


def _tokenize(strings: pa.LargeStringArray, tokenizer: Tokenizer) -> tuple[pa.Array, NDArray[Any]]:
    """The tokens of `strings`, and which string each came from; those of one string are in order."""
    # ASCII letters and digits are one token to every tokenizer, and are most of most corpora.
    plain = _mask(pc.ascii_is_alnum(strings))
    others = np.flatnonzero(~plain & _mask(pc.not_equal(strings, "")))
    tokens = strings.filter(plain) if tokenizer.keep_case else pc.ascii_lower(strings.filter(plain))
    if not len(others):
        return tokens, np.flatnonzero(plain)
    if tokenizer.kind == "unicode":
        import tensorflow as tf

        from tfwv.nn.text.tokenize import tokenize

        with tf.device("CPU"):
            rest, rows = _from_ragged(tokenize(tf.constant(strings.take(others).to_pylist()), tokenizer))
    else:
        lists = pc.split_pattern(pc.replace_substring_regex(strings.take(others), OTHER_SPACES, " "), " ")
        filled = _mask(pc.not_equal(lists.flatten(), ""))
        rest, rows = lists.flatten().filter(filled), lists.value_parent_indices().to_numpy()[filled]
    return pa.concat_arrays([tokens, rest]), np.concatenate([np.flatnonzero(plain), others[rows]])


def _from_ragged(tokens: Any) -> tuple[pa.Array, NDArray[Any]]:
    values = tokens.values.numpy()
    array = pa.array(values, pa.large_binary() if values.dtype == object else None)
    return array.cast(pa.large_string()), np.repeat(np.arange(tokens.nrows()), tokens.row_lengths().numpy())


def split_with(text: bytes, tokenizer: Any) -> TokenBatch:
    """Tokenizes with a tensorflow-text tokenizer, a line at a time, since its tokens may span spaces."""
    import tensorflow as tf

    # WhitespaceTokenizer would leave half of a multi-byte space in a token.
    lines = tf.strings.regex_replace(text.split(b"\n"), OTHER_SPACES, " ")
    ragged = tokenizer.tokenize(lines)
    try:
        tokens, rows = _from_ragged(ragged.merge_dims(1, -1))
    except pa.ArrowInvalid as error:
        raise InputError(f"{type(tokenizer).__name__} made tokens that are not UTF-8 text.") from error
    filled = _mask(pc.not_equal(tokens, ""))
    ends = np.cumsum(np.bincount(rows[filled], minlength=len(lines)))[:-1]  # the last line may go on
    return TokenBatch.from_sentences(tokens.filter(filled), ends)
