"""(center, context) pairs, one at a time: the plain view, for your own models."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.corpus import Corpus
from tfwv.data.blocks import CHUNK_PAIRS, Blocks, vocabulary_of
from tfwv.data.feed import Feed, new_feed, without_autograph
from tfwv.data.framing import BLOCK
from tfwv.data.noise import RANDOM_LIMIT, alias_table, draw_noise, noise_distribution
from tfwv.data.pools import Tensors, random_key
from tfwv.settings import Settings, resolve
from tfwv.text import PADDING, UNKNOWN, Vocabulary

Elements = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], Any]  # of centers, contexts and a random key


def pairs(
    corpus: Corpus | tf.data.Dataset,
    window: int | None = None,
    *,
    vocabulary: Vocabulary | None = None,
    subsample: float = 0.0,
    shuffle: bool = False,
    markers: bool | None = None,
    seed: int = 0,
) -> tf.data.Dataset:
    """Unbatched (center id, context id) for every two words at most `window` apart in a sentence.

    Words outside the vocabulary are dropped first. The arguments are those of `windows`, and:

    Args:
        shuffle: Whether the pairs come in a fresh random order each time, and not in text order.

    >>> corpus = Corpus.from_texts(["a b c"], min_count=1, markers=False)
    >>> [(int(center), int(context)) for center, context in pairs(corpus, window=1)]
    [(4, 5), (5, 4), (5, 6), (6, 5)]
    """
    given = Settings(window=window, subsample=subsample, markers=markers, seed=seed)
    return _feed(corpus, vocabulary_of(corpus, vocabulary), given, shuffle, lambda *pair: pair[:2], 1)


def labeled_pairs(
    corpus: Corpus | tf.data.Dataset,
    window: int | None = None,
    negatives: int = 5,
    *,
    vocabulary: Vocabulary | None = None,
    subsample: float = 0.0,
    shuffle: bool = False,
    markers: bool | None = None,
    noise_exponent: float = 0.75,
    seed: int = 0,
) -> tf.data.Dataset:
    """Unbatched ((center id, word id), label): each of `pairs` with a 1, then its noise words with 0s.

    The arguments are those of `pairs`, and:

    Args:
        negatives: Noise words a pair, drawn afresh each time that the dataset is iterated.
        noise_exponent: They follow the vocabulary's counts to this power.

    >>> corpus = Corpus.from_texts(["a b"], min_count=1, markers=False)
    >>> [int(label) for _, label in labeled_pairs(corpus, negatives=2)]
    [1, 0, 0, 1, 0, 0]
    """
    given = Settings(window=window, subsample=subsample, markers=markers, seed=seed, negatives=negatives)
    words = vocabulary_of(corpus, vocabulary)
    counts = words.counts.copy()
    counts[UNKNOWN] = 0
    table = tf.constant(alias_table(noise_distribution(counts, noise_exponent)))

    def with_noise(centers: tf.Tensor, contexts: tf.Tensor, key: tf.Tensor) -> Any:
        size = tf.size(centers)
        random = tf.random.stateless_uniform([size, negatives, 2], key, 0, RANDOM_LIMIT, tf.int32)
        ids = tf.concat([contexts[:, None], draw_noise(table, random)], axis=1)
        return (tf.repeat(centers, negatives + 1), tf.reshape(ids, [-1])), tf.tile(
            [1] + [0] * negatives, [size]
        )

    return _feed(corpus, words, given, shuffle, with_noise, negatives + 1)


def _feed(
    source: Corpus | tf.data.Dataset,
    words: Vocabulary,
    given: Settings,
    shuffle: bool,
    elements: Elements,
    each: int,
) -> Feed:
    """The `each` `elements` of every pair."""

    @without_autograph
    def make(recipe: Settings) -> Feed:
        recipe = recipe.changed(**given.given())
        blocks = Blocks(source, words, recipe, keep_unknown=False)

        def unpack(epoch: tf.Tensor, numbered: tuple[tf.Tensor, Tensors]) -> Any:
            found = _pairs_in(numbered[1], blocks.window)
            if shuffle:
                found = tf.random.experimental.stateless_shuffle(
                    found, random_key(blocks.seed, 3, epoch, numbered[0])
                )
            return elements(found[:, 0], found[:, 1], random_key(blocks.seed, 4, epoch, numbered[0]))

        def epoch(number: tf.Tensor) -> tf.data.Dataset:
            this = tf.data.Dataset.from_tensors(number)
            rows = max(CHUNK_PAIRS // (BLOCK * blocks.window), 1)
            chunks = blocks.shuffled(this, rows) if shuffle else blocks.in_order(this)
            return chunks.enumerate().map(lambda *numbered: unpack(number, numbered))

        length = None
        if isinstance(source, Corpus) and not recipe.subsample and not shuffle:
            chunks = blocks.in_order(tf.data.Dataset.range(1))
            sizes = chunks.map(lambda chunk: tf.shape(_pairs_in(chunk, blocks.window))[0])
            length = each * sum(map(int, sizes))
        return new_feed(
            lambda epochs: epochs.flat_map(epoch).prefetch(1).unbatch(),
            length,
            make,
            words,
            recipe.only("window"),
        )

    return make(resolve(Settings()))


def _pairs_in(blocks: Tensors, window: int) -> tf.Tensor:
    """[pairs, 2], by center and then by place."""
    offsets = np.delete(np.arange(2 * window + 1), window)
    places = np.arange(BLOCK)[:, None] + offsets
    own = tf.where(blocks["centers"] != PADDING, blocks["sentences"][:, window:-window], -1)
    found = tf.where(tf.reshape(tf.gather(blocks["sentences"], places, axis=1) == own[..., None], [-1]))[:, 0]
    contexts = tf.gather(tf.reshape(tf.gather(blocks["ids"], places, axis=1), [-1]), found)
    return tf.stack([tf.gather(tf.reshape(blocks["centers"], [-1]), found // len(offsets)), contexts], 1)
