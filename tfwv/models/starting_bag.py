"""The `TextBag` that suits some texts, starting from nothing or from trained vectors."""

from collections import Counter

import numpy as np

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.models.text_features import count_words
from tfwv.nn.text.text_bag import TextBag
from tfwv.text import RESERVED, Tokenizer, Vocabulary
from tfwv.text.subwords import FastTextSubwords, Subwords
from tfwv.vectors.search import unit
from tfwv.vectors.table import VectorTable
from tfwv.vectors.whitening import mean_vector, whitener

_MOST_CELLS = 2**25  # of the bigrams' rows: 128 MB
_BORROWED_WORDS = 100_000
_START_LENGTH = 4.0


def starting_bag(
    texts: list[str],
    dim: int,
    bigrams: bool | int,
    subwords: bool | Subwords,
    tokenizer: Tokenizer | str | None,
    min_count: int,
    vectors: VectorTable | None,
) -> TextBag:
    """See `TextClassifier.from_texts`."""
    phrases = None
    if isinstance(tokenizer, str):
        tokenizer = Tokenizer(tokenizer)
    if tokenizer is None and vectors is not None and not _is_from_a_file(vectors):
        tokenizer, phrases = vectors.vocabulary.tokenizer, vectors.vocabulary.phrases
    tokenizer = tokenizer or Tokenizer()
    counts = count_words(texts, tokenizer)
    tokens, least = counts.total(), check_whole("min_count", min_count)
    counts = Counter({word: count for word, count in counts.most_common() if count >= least})
    if not counts:
        raise InputError(
            f"The texts hold no word that occurs {min_count} times." if tokens else "The texts are blank."
        )
    if subwords is True:
        subwords = Subwords(3, 5, min(max(10 * len(counts), 2**12), 2**19))
    if bigrams is True:
        bigrams = min(max(3 * tokens, 2**12), _MOST_CELLS // check_whole("dim", dim))
    if vectors is not None:  # words that the texts lack still lie near words that they have
        counts.update(
            {word: 0 for word in vectors.words[:_BORROWED_WORDS] if tokenizer.normalize(word) == word}
        )

    vocabulary = Vocabulary.from_words(counts, list(counts.values()), tokenizer, phrases)
    bag = TextBag(vocabulary, dim, int(bigrams), subwords or None, name="bag")
    if vectors is not None:
        table = np.zeros(bag.embeddings.shape, np.float32)
        table[RESERVED : len(vocabulary)] = _start_rows(vectors, vocabulary)
        bag.embeddings.assign(table)
    return bag


def _is_from_a_file(vectors: VectorTable) -> bool:
    return vectors.lower_case_fallback or isinstance(vectors.subwords, FastTextSubwords)


def _start_rows(vectors: VectorTable, vocabulary: Vocabulary) -> np.ndarray:
    """Whitened and of one length, so that the same rates suit any vectors."""
    rows, known = vectors.embed_texts([[word] for word in vocabulary.words[RESERVED:]])
    if not (known & (vocabulary.counts[RESERVED:] > 0)).any():
        raise InputError("The vectors have none of the texts' words.")
    weights = np.sqrt(vocabulary.counts[RESERVED:] + 0.01) * known
    rows -= mean_vector(rows, weights)
    return unit(rows @ whitener(rows, weights, 0.5)) * (_START_LENGTH * known[:, None])
