"""Blocks of consecutive words with their context: what skip-gram, CBOW and the language model train on."""

import functools
import math

import tensorflow as tf

from tfwv.corpus import Corpus
from tfwv.data.blocks import Blocks, vocabulary_of
from tfwv.data.feed import Feed, Source, new_feed, without_autograph
from tfwv.data.framing import BLOCK
from tfwv.data.pools import rows_for
from tfwv.io.paths import StrPath
from tfwv.settings import Settings, resolve
from tfwv.text import RESERVED, Vocabulary

ROWS_WITHOUT_COUNTS = 16
LEAST_STEPS = 2000


def windows(
    corpus: Corpus | tf.data.Dataset,
    window: int | None = None,
    *,
    vocabulary: Vocabulary | None = None,
    subsample: float | None = None,
    batch_size: int | None = None,
    keep_unknown: bool | None = None,
    markers: bool | None = None,
    unordered: bool | None = None,
    seed: int | None = None,
    work_dir: StrPath | None = None,
) -> tf.data.Dataset:
    """One epoch as batches of blocks, subsampled and shuffled afresh each time that it is iterated.

    `fit` replaces each None with the model's own setting. Elsewhere they mean skip-gram's.

    Args:
        corpus: A `Corpus`, or a dataset of id sequences: [length], or batches, ragged or padded with 0.
        window: Context words on each side of a center.
        vocabulary: That of a dataset's ids. Subsampling and the default batch follow its counts.
        subsample: word2vec's threshold for dropping frequent words; 0 keeps all.
        batch_size: Centers a step, rounded up to whole blocks.
        keep_unknown: Whether words outside the vocabulary hold their place, as `UNKNOWN`.
        markers: Whether `<start>` and `<end>` are words. By default, if the vocabulary counted them.
        unordered: Shuffles each sentence, for baskets.
        work_dir: The folder for the counts of a model that starts from the SVD.

    Returns:
        Batches of int32 tensors: `centers` [blocks, 32]; `ids` [blocks, 32 + 2 * window], the same words
        with their context; and `sentences`, like `ids`, equal within a sentence. Empty places are 0. A
        weighted corpus adds `weights`, like `centers`, and so may you.

    >>> corpus = Corpus.from_texts(["a b c"], min_count=1, markers=False)
    >>> batch = next(iter(windows(corpus, window=2, subsample=0, batch_size=32)))
    >>> batch["ids"].numpy()[0, :6].tolist()
    [0, 0, 4, 5, 6, 0]
    """
    words = vocabulary_of(corpus, vocabulary)
    whole = Source(corpus, work_dir) if isinstance(corpus, Corpus) else None
    given = Settings(
        window=window,
        subsample=subsample,
        batch_size=batch_size,
        markers=markers,
        unordered=unordered,
        seed=seed,
    )

    @functools.lru_cache(1)  # finding an epoch's length takes a pass over the corpus
    def blocks_for(settings: Settings, keeps: bool) -> Blocks:
        return Blocks(corpus, words, settings, keeps)

    @without_autograph
    def make(recipe: Settings) -> Feed:
        recipe = recipe.changed(**given.given())
        keeps = recipe.model == "lm" if keep_unknown is None else keep_unknown
        blocks = blocks_for(recipe.only("window", "subsample", "seed", "unordered", "markers"), keeps)
        rows = _rows(blocks, recipe)
        length = sum(blocks.steps(rows)) if isinstance(corpus, Corpus) else None
        shaping = recipe.only("window", "subsample", "batch_size", "unordered")
        return new_feed(
            functools.partial(blocks.shuffled, rows=rows), length, make, words, shaping, keeps, whole
        )

    return make(resolve(Settings(), counts=words.counts[RESERVED:]))


def _rows(blocks: Blocks, recipe: Settings) -> int:
    if recipe.batch_size:
        return math.ceil(recipe.batch_size / BLOCK)
    if not blocks.is_counted:
        return ROWS_WITHOUT_COUNTS
    # The quickest batch is about the largest whose rows stay in a core's cache.
    usual = (recipe.usual_batch or 1) * 2.0 ** round(math.log2(100 / (recipe.dim or 1)))
    rows, total = math.ceil(min(max(usual, 512), 4096) / BLOCK), blocks.centers / BLOCK
    most = rows * (recipe.batch_scale or 1)
    if recipe.model != "skipgram":  # with one target a center, the scores fall in a run of few steps
        most = rows_for(total * (recipe.epochs or 1), least=rows, most=most, steps=LEAST_STEPS)
    return rows_for(total, least=2, most=most)
