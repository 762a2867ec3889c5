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

# Most strings between spaces are so simple that they need no Python, which would hold its lock. For "unicode"
# they are ASCII but for the apostrophe, and the letters that no context or normalizing changes.
_STABLE_LETTERS = "À-ÖØ-öø-įĲ-žά-ώЀ-џא-תء-غف-ي一-龥가-힣"
_SIMPLE = {
    "unicode": f"^[!-&(-~{_STABLE_LETTERS}]*$",
    **dict.fromkeys(("social", "cjk"), "^[A-Za-z0-9]*$"),
    **dict.fromkeys(("whitespace", "given"), f"^[^{OTHER_SPACES[1:]}+$"),
}
_IS_DIGIT = np.isin(np.arange(256), list(b"0123456789"))
_IS_LETTER = np.array([byte >= 128 or chr(byte).isalnum() or chr(byte) == "_" for byte in range(256)])


def split_text(text: bytes, tokenizer: Tokenizer) -> TokenBatch:
    """Tokenizes `text`, which ends in a space or a newline.

    Only the distinct strings between spaces are tokenized: in English, a twentieth of them.
    """
    if tokenizer.spans_spaces:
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
    is_simple = pc.match_substring_regex(strings, _SIMPLE.get(tokenizer.kind, "^$"))
    simple, owners = strings.filter(is_simple), np.flatnonzero(to_numpy(is_simple))
    if not tokenizer.keep_case:
        simple = pc.utf8_lower(simple)
    if tokenizer.normalizes:
        simple, places = _split_off_punctuation(simple)
        owners = owners[places]
    others = np.flatnonzero(~to_numpy(is_simple))
    rest, lengths = _tokenize(strings.take(to_arrow(others)).to_pylist(), tokenizer)
    return pa.concat_arrays([simple, rest]), np.concatenate([owners, np.repeat(others, lengths)])


def _split_off_punctuation(strings: pa.LargeStringArray) -> tuple[pa.Array, NDArray[Any]]:
    """The tokens of simple `strings`, and which string each came from."""
    _, offsets, data = strings.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(strings) + 1)
    text = np.frombuffer(data, np.uint8, offsets[-1])
    ends_string = np.zeros(len(text) + 1, bool)
    ends_string[offsets] = True
    in_word, digit = _IS_LETTER.take(text), _IS_DIGIT.take(text)
    point = (text == ord(".")) | (text == ord(","))
    in_word[1:-1] |= point[1:-1] & digit[:-2] & digit[2:] & ~ends_string[1:-2] & ~ends_string[2:-1]  # 3.14
    ends_token = ends_string[1:].copy()
    ends_token[:-1] |= ~(in_word[:-1] & in_word[1:])
    ends = np.flatnonzero(ends_token) + 1
    return slices(data, ends), np.searchsorted(offsets[1:], ends)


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
