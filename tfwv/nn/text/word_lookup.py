"""`WordVectors`' reading of words and texts as TensorFlow ops, shared by the text layers and SavedModels."""

from collections.abc import Callable

import tensorflow as tf

from tfwv.nn.ops.ragged_means import mean_rows
from tfwv.nn.text.tokenize import join_phrases, normalize, phrase_table, tokenize
from tfwv.text import RESERVED, UNKNOWN, Vocabulary
from tfwv.text.phrases import DELIMITER
from tfwv.text.subwords import HASH_START, MAX_WORD_LENGTH, Subwords, mix


class WordLookup(tf.Module):
    """Strings to the int32 ids of `vocabulary`, with `UNKNOWN` for the rest."""

    def __init__(self, vocabulary: Vocabulary, lower_case_fallback: bool = False) -> None:
        super().__init__()
        self._tokenizer = vocabulary.tokenizer
        self._lower_case_fallback = lower_case_fallback
        with tf.init_scope():
            words = tf.constant(vocabulary.words[RESERVED:], tf.string)
            entries = tf.lookup.KeyValueTensorInitializer(words, tf.range(RESERVED, len(vocabulary)))
            self._ids = tf.lookup.StaticHashTable(entries, UNKNOWN)
        self._phrases = phrase_table(vocabulary.phrases) if vocabulary.phrases else None

    def spell(self, words: tf.Tensor) -> tf.Tensor:
        """As `WordVectors.spell`."""
        words = normalize(words, self._tokenizer.lowering() if self._lower_case_fallback else self._tokenizer)
        return words if self._phrases is None else tf.strings.regex_replace(words, " ", DELIMITER)

    def word_ids(self, words: tf.Tensor) -> tf.Tensor:
        """The id of each word as it is typed, or else as `spell` gives it."""
        exact = self._ids.lookup(words)
        misses = tf.where(exact == UNKNOWN)
        return tf.tensor_scatter_nd_update(
            exact, misses, self._ids.lookup(self.spell(tf.gather_nd(words, misses)))
        )

    def tokens(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """The tokens of texts of shape `[n]`, with phrases joined."""
        tokens = tokenize(texts, self._tokenizer)
        return tokens if self._phrases is None else join_phrases(tokens, self._phrases)

    def token_ids(self, tokens: tf.RaggedTensor) -> tf.RaggedTensor:
        find = self.word_ids if self._lower_case_fallback else self._ids.lookup
        return tokens.with_values(find(tokens.values))


def add_unseen(
    vectors: tf.Tensor,
    words: tf.Tensor,
    ids: tf.Tensor,
    subwords: Subwords,
    table: tf.Variable,
    spell: Callable = tf.identity,
) -> tf.Tensor:
    """`vectors` [n, dim] plus, for each of `words` whose id is `UNKNOWN`, the mean of its n-grams' rows."""
    unseen = tf.where(ids == UNKNOWN)
    buckets = subword_ids(spell(tf.gather_nd(words, unseen)), subwords)
    return tf.tensor_scatter_nd_add(vectors, unseen, mean_rows(table, buckets))


def subword_ids(words: tf.Tensor, subwords: Subwords) -> tf.RaggedTensor:
    """`Subwords.ids` for words of shape `[n]`. An empty or overlong word has none."""
    lengths = tf.strings.length(words, unit="UTF8_CHAR")
    marked = tf.where((lengths > 0) & (lengths <= MAX_WORD_LENGTH), "<" + words + ">", "")
    characters = tf.strings.unicode_decode(marked, "UTF-8")
    owners = characters.value_rowids()
    size = tf.size(owners, tf.int64)
    code_points = tf.pad(tf.cast(characters.values, tf.int64), [[0, subwords.max_n]])

    state, hashes = tf.constant(HASH_START, tf.int64), []
    for n in range(1, subwords.max_n + 1):
        state = mix(state, code_points[n - 1 :][:size])
        hashes.append(state % subwords.buckets)

    room = tf.gather(characters.row_limits(), owners) - tf.range(size)
    fitting = tf.where(tf.range(subwords.min_n, subwords.max_n + 1, dtype=tf.int64) <= room[:, None])
    buckets = tf.gather_nd(tf.stack(hashes[subwords.min_n - 1 :], axis=1), fitting)
    rows = tf.gather(owners, fitting[:, 0])
    return tf.RaggedTensor.from_value_rowids(buckets, rows, characters.nrows(), validate=False)
