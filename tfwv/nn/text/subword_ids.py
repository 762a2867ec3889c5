"""`Subwords.ids` as TensorFlow ops."""

from collections.abc import Callable

import tensorflow as tf

from tfwv.text.subwords import FNV_PRIME, HASH_START, MAX_WORD_LENGTH, FastTextSubwords, Subwords, mix


def subword_ids(words: tf.Tensor, subwords: Subwords) -> tf.RaggedTensor:
    """The int64 rows of the n-grams of `words`, of shape `[n]`. An empty or overlong word has none."""
    lengths = tf.strings.length(words, unit="UTF8_CHAR")
    marked = tf.where((lengths > 0) & (lengths <= MAX_WORD_LENGTH), "<" + words + ">", "")
    characters = tf.strings.unicode_decode(marked, "UTF-8")
    owners = characters.value_rowids()
    places = tf.range(tf.size(owners, tf.int64))
    room = tf.gather(characters.row_limits(), owners) - places
    sizes = tf.range(subwords.min_n, subwords.max_n + 1, dtype=tf.int64)
    used = sizes <= room[:, None]

    if isinstance(subwords, FastTextSubwords):
        rows = _fasttext_rows(characters.values, subwords)
        is_bracket = (room == 1) | (places == tf.gather(characters.row_starts(), owners))
        used &= (rows >= 0) & ~(is_bracket[:, None] & (sizes == 1))
    else:
        rows = _hashes(tf.cast(characters.values, tf.int64), mix, subwords) % subwords.buckets
    chosen = tf.where(used)
    return tf.RaggedTensor.from_value_rowids(
        tf.gather_nd(rows, chosen), tf.gather(owners, chosen[:, 0]), characters.nrows(), validate=False
    )


def _hashes(characters: tf.Tensor, feed: Callable, subwords: Subwords) -> tf.Tensor:
    """The hash of the n-gram of each size at each character, [characters, sizes]."""
    state, hashes = tf.constant(HASH_START, tf.int64), []
    for n in range(subwords.max_n):
        state = feed(state, tf.roll(characters, -n, axis=0))  # those that wrap round are never used
        hashes.append(state)
    return tf.stack(hashes[subwords.min_n - 1 :], axis=1)


def _fasttext_rows(code_points: tf.Tensor, subwords: FastTextSubwords) -> tf.Tensor:
    def feed(state: tf.Tensor, character: tf.Tensor) -> tf.Tensor:
        for place, byte in enumerate(tf.unstack(character, 4, axis=1)):
            fed = (((state ^ byte) & 0xFFFFFFFF) * FNV_PRIME) & 0xFFFFFFFF
            state = tf.where(byte != 0, fed, state) if place else fed
        return state

    encoded = tf.strings.unicode_encode(code_points[:, None], "UTF-8")
    signed = tf.cast(tf.io.decode_raw(encoded, tf.int8, fixed_length=4), tf.int64)
    hashes = _hashes(signed, feed, subwords)
    if subwords.hashes is None:
        return hashes % subwords.buckets
    (kept, rows), buckets = map(tf.constant, subwords.sorted_kept), hashes % subwords.hashes
    places = tf.reshape(tf.searchsorted(kept, tf.reshape(buckets, [-1])), tf.shape(buckets))
    return tf.where(tf.gather(kept, places) == buckets, tf.gather(rows, places), -1)
