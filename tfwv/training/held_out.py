"""A score for vectors that needs no evaluation file, and means the same under any training settings."""

import numpy as np

from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.scratch import ScratchArray
from tfwv.text import END, RESERVED, START
from tfwv.vectors.search import unit
from tfwv.word_vectors import WordVectors

STRETCH = 256  # ids set aside at a time
MOST_HELD = 400_000
WINDOW = 5
PAIRS = 100_000


def split_corpus(corpus: Corpus, work_dir: StrPath | None = None) -> tuple[Corpus, np.ndarray]:
    """Sets aside stretches from all over the corpus, a twentieth at most. Returns the rest, and their ids."""
    stride = STRETCH * max(20, corpus.size // MOST_HELD)
    ids, counts, held = ScratchArray(np.int32, work_dir), corpus.counts.copy(), []
    gap = np.array([END, START], np.int32)  # no window reaches across a cut
    for start in range(0, corpus.size, stride):
        chunk = corpus.read(start, start + stride)
        cut = len(chunk) - min(STRETCH, len(chunk) // 10)
        ids.append(np.concatenate([chunk[:cut], gap]))
        held += [chunk[cut:], gap]
    held_ids = np.concatenate(held)
    counts -= np.bincount(held_ids, minlength=len(counts))
    counts[gap] += len(held)
    return Corpus(corpus.vocabulary, ids, counts, corpus.markers), held_ids


class ContextScore:
    """How often a word is closer to a true neighbor in held-out text than to another pair's neighbor.

    0.5 is chance. Pairs of common words count less, much as under subsampling.
    """

    def __init__(self, ids: np.ndarray, counts: np.ndarray) -> None:
        sentences = np.cumsum(ids == START)[ids >= RESERVED]
        ids = ids[ids >= RESERVED]
        found = [
            np.stack([ids[:-d], ids[d:]], 1)[sentences[:-d] == sentences[d:]] for d in range(1, WINDOW + 1)
        ]
        pairs = np.concatenate(found)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        if len(pairs) < 20:
            raise InputError(
                "The corpus is too small to hold text out. Give an evaluation file with --evaluate."
            )
        random = np.random.default_rng(0)
        weights = np.minimum(1, np.sqrt(1e-4 * counts.sum() / counts[pairs])).prod(1)
        self.words, self.neighbors = random.choice(pairs, PAIRS, p=weights / weights.sum()).T - RESERVED
        self.others = random.permutation(self.neighbors)

    def __call__(self, vectors: WordVectors) -> float:
        units = unit(vectors.vectors)
        margins = np.einsum("ij,ij->i", units[self.words], units[self.neighbors] - units[self.others])
        return float(np.mean(np.sign(margins)) + 1) / 2
