"""`WordVectors`' reading of words and texts as TensorFlow ops, shared by the text layers and SavedModels."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfwv.nn.ops.ragged_means import mean_rows
from tfwv.nn.text.subword_ids import subword_ids
from tfwv.nn.text.tokenize import join_phrases, normalize, phrase_table, tokenize
from tfwv.text import RESERVED, UNKNOWN, Vocabulary
from tfwv.text.patterns import PUNCTUATION
from tfwv.text.phrases import DELIMITER
from tfwv.text.subwords import Subwords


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

    def token_ids(self, tokens: tf.Tensor) -> tf.Tensor:
        return self.word_ids(tokens) if self._lower_case_fallback else self._ids.lookup(tokens)

    def spell_tokens(self, tokens: tf.Tensor) -> tf.Tensor:
        """Tokens that `token_ids` did not find, as it last tried them, and "" for punctuation."""
        if self._tokenizer.normalizes:
            tokens = tf.where(tf.strings.regex_full_match(tokens, PUNCTUATION), "", tokens)
        return self.spell(tokens) if self._lower_case_fallback else tokens

    def text_means(
        self, texts: tf.Tensor, table: tf.Tensor, subwords: Subwords | None = None, ngram_table: Any = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`WordVectors.embed_texts` for texts of shape `[n]`, where `table` has no reserved rows."""
        tokens = self.tokens(texts)
        ids, owners = self.token_ids(tokens.values), tokens.value_rowids()
        known = tf.where(ids != UNKNOWN)[:, 0]
        sums, counts = _sums(
            table, tf.gather(ids, known) - RESERVED, tf.gather(owners, known), tokens.nrows()
        )
        if subwords is not None:
            unseen = tf.where(ids == UNKNOWN)[:, 0]
            words, places = tf.unique(tf.gather(tokens.values, unseen))
            ngrams = subword_ids(self.spell_tokens(words), subwords)
            used = tf.where(tf.gather(ngrams.row_lengths(), places) > 0)[:, 0]
            owners = tf.gather(owners, tf.gather(unseen, used))
            more = _sums(mean_rows(ngram_table, ngrams), tf.gather(places, used), owners, tokens.nrows())
            sums, counts = sums + more[0], counts + more[1]
        return sums / tf.maximum(counts, 1)[:, None], counts > 0


def _sums(
    table: tf.Tensor, rows: tf.Tensor, owners: tf.Tensor, size: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The sum of each owner's rows, and their number."""
    counts = tf.math.unsorted_segment_sum(tf.ones_like(rows, table.dtype), owners, size)
    return tf.sparse.segment_sum(table, rows, owners, size), counts


def add_unseen(
    vectors: tf.Tensor,
    words: tf.Tensor,
    ids: tf.Tensor,
    subwords: Subwords,
    table: tf.Variable,
    spell: Callable,
) -> tf.Tensor:
    """`vectors` [n, dim] plus, for each of `words` whose id is `UNKNOWN`, the mean of its n-grams' rows."""
    unseen = tf.where(ids == UNKNOWN)
    buckets = subword_ids(spell(tf.gather_nd(words, unseen)), subwords)
    return tf.tensor_scatter_nd_add(vectors, unseen, mean_rows(table, buckets))
