"""`Tokenizer` and `Phrases` as TensorFlow ops, for corpora, Keras layers and SavedModels."""

import tensorflow as tf

from tfwv.text import patterns
from tfwv.text.phrases import DELIMITER, Phrases
from tfwv.text.token_pattern import TokenPattern
from tfwv.text.tokenizer import Tokenizer

PARTS = 4

_replace = tf.strings.regex_replace


def normalize(words: tf.Tensor, tokenizer: Tokenizer) -> tf.Tensor:
    """`Tokenizer.normalize` on a string tensor of any shape."""
    words = tf.convert_to_tensor(words, tf.string)
    if not tokenizer.normalizes:
        return words
    import tensorflow_text  # only here, so that graphs for the other kinds load without it

    flat = tf.reshape(words, [-1])
    hard = tf.where(~tf.strings.regex_full_match(flat, "[ -~]*"))  # printable ASCII needs only lowering
    rest = tf.gather_nd(flat, hard)
    # The folds come first: one of them removes NUL, at which `lower` would stop.
    for pattern, replacement in tokenizer.folds:
        rest = _replace(rest, pattern, replacement)
    if not tokenizer.keep_case:
        flat, rest = tf.strings.lower(flat), tf.strings.lower(rest, encoding="utf-8")
    flat = tf.tensor_scatter_nd_update(flat, hard, tensorflow_text.normalize_utf8(rest, "NFC"))
    return tf.reshape(flat, tf.shape(words))


def tokenize(texts: tf.Tensor, tokenizer: Tokenizer) -> tf.RaggedTensor:
    """`Tokenizer.tokenize` on strings of shape `[n]`; returns tokens of shape `[n, None]`."""
    if not tokenizer.normalizes:
        return tf.strings.split(_replace(texts, patterns.OTHER_SPACES, " "))
    texts = normalize(texts, tokenizer)
    if tokenizer.pattern:
        return _matches(texts, tokenizer.pattern)
    # A regular expression gets one thread, so parts of the batch go side by side.
    edges = tf.size(texts) * tf.range(PARTS + 1) // PARTS
    parts = tf.split(texts, edges[1:] - edges[:-1], num=PARTS)
    return _split_at_spaces(tf.concat([_spaced(part, tokenizer) for part in parts], 0))


def _spaced(texts: tf.Tensor, tokenizer: Tokenizer) -> tf.Tensor:
    """Normalized texts, with a space after each token."""
    if tokenizer.kind == "cjk":
        texts = _replace(texts, *patterns.CHARACTER)
    # A match costs more than its length does, so each takes in the plain words before its token.
    texts = _replace(texts, f"(?:[0-9A-Za-z]* )*(?:{tokenizer.token})", r"\0 ")
    return texts if tokenizer.version == 1 else _replace(texts, *patterns.ELISION)


def _split_at_spaces(texts: tf.Tensor) -> tf.RaggedTensor:
    """Quicker than `tf.strings.split`, which looks for every kind of space and then checks its result."""
    places, words, shape = tf.raw_ops.StringSplit(input=texts, delimiter=" ")
    return tf.RaggedTensor.from_value_rowids(words, places[:, 0], shape[0], validate=False)


def _matches(texts: tf.Tensor, pattern: TokenPattern) -> tf.RaggedTensor:
    """`TokenPattern.findall`. Normalized text has no control characters, so they can serve as marks."""
    if pattern.words:
        texts = "\3" + _replace(texts, pattern.words, "\n\\0\n") + "\3"
    marked = _replace(texts, pattern.for_re2, "\1\\0\2")
    matches = _replace(marked, "\n|(?:^|\2)[^\1]*", "")
    tokens = tf.strings.split(matches, "\1")
    words = tf.strings.strip(tokens.values)
    return tf.ragged.boolean_mask(tokens.with_values(words), tokens.with_values(words != ""))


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
