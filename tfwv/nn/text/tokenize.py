"""`Tokenizer` and `Phrases` as TensorFlow ops, for corpora, Keras layers and SavedModels."""

import tensorflow as tf

from tfwv.text.phrases import DELIMITER, Phrases
from tfwv.text.tokenizer import FOLDS, OTHER_SPACES, TOKEN, Tokenizer


def normalize(words: tf.Tensor, tokenizer: Tokenizer) -> tf.Tensor:
    """`Tokenizer.normalize` on a string tensor of any shape."""
    words = tf.convert_to_tensor(words, tf.string)
    if tokenizer.kind != "unicode":
        return words
    import tensorflow_text  # only here, so that graphs for the other kinds load without it

    # The folds come first: one of them removes NUL, at which `lower` would stop.
    for pattern, replacement in FOLDS:
        words = tf.strings.regex_replace(words, pattern, replacement)
    if not tokenizer.keep_case:
        words = tf.strings.lower(words, encoding="utf-8")
    return tensorflow_text.normalize_utf8(words, "NFC")


def tokenize(texts: tf.Tensor, tokenizer: Tokenizer) -> tf.RaggedTensor:
    """`Tokenizer.tokenize` on strings of shape `[n]`; returns tokens of shape `[n, None]`."""
    if tokenizer.kind == "unicode":
        spaced = tf.strings.regex_replace(normalize(texts, tokenizer), TOKEN, r"\0 ")
    else:
        spaced = tf.strings.regex_replace(texts, OTHER_SPACES, " ")
    return tf.strings.split(spaced)


def phrase_table(phrases: Phrases) -> tf.lookup.StaticHashTable:
    """The table that `join_phrases` reads. Build it once, outside any graph, and track it when exporting."""
    keys = [f"{first} {second}" for first, second in phrases.pairs] or [""]  # a table cannot be empty
    with tf.init_scope():
        entries = tf.lookup.KeyValueTensorInitializer(tf.constant(keys), tf.ones(len(keys), tf.int64))
        return tf.lookup.StaticHashTable(entries, default_value=0)


def join_phrases(tokens: tf.RaggedTensor, table: tf.lookup.StaticHashTable) -> tf.RaggedTensor:
    """`Phrases.join` on each row of `tokens`, of shape `[n, None]`, with a table from `phrase_table`."""
    words, rows = tokens.values, tokens.value_rowids()
    following = tf.concat([words, [""]], axis=0)[1:]
    same_row = tf.equal(rows, tf.concat([rows, [-1]], axis=0)[1:])
    listed = same_row & (table.lookup(tf.strings.join([words, following], " ")) > 0)

    # In a run of overlapping pairs, joining from the left takes every other one.
    opens_run = ~tf.concat([[False], listed], axis=0)[:-1]
    run_start = tf.gather(tf.where(opens_run)[:, 0], tf.cumsum(tf.cast(opens_run, tf.int64)) - 1)
    joins = listed & tf.equal((tf.range(tf.size(words, tf.int64)) - run_start) % 2, 0)

    words = tf.where(joins, tf.strings.join([words, following], DELIMITER), words)
    kept = ~tf.concat([[False], joins], axis=0)[:-1]
    return tf.ragged.boolean_mask(tokens.with_values(words), tokens.with_values(kept))
