"""The blocks of a corpus or of a dataset of id sequences, in text order or shuffled."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import tensorflow as tf

from tfwv.corpus import Corpus
from tfwv.data import pools
from tfwv.data.framing import BLOCK, chances_by_id, framed, marked
from tfwv.data.pools import PIECE, Tensors, in_parallel, pooled, random_key, sample_bound, shuffled_batches
from tfwv.errors import InputError
from tfwv.settings import Settings
from tfwv.text import RESERVED, START, Vocabulary
from tfwv.threads import threaded_map

WIDEST_MARGIN = 4 * PIECE
CHUNK_PAIRS = 2**20
SEQUENCES_A_CHUNK = 1024


class Blocks:
    """What `windows` and `pairs` share. Each method takes a dataset of one epoch's number.

    Args:
        settings: With `window`, `subsample` and `seed`, and perhaps `unordered` and `markers`.
    """

    def __init__(
        self, source: Corpus | tf.data.Dataset, vocabulary: Vocabulary, settings: Settings, keep_unknown: bool
    ) -> None:
        self.source, self.vocabulary, self.settings = source, vocabulary, settings
        self.window, self.seed = settings.window or 1, settings.seed or 0
        self.counts = source.counts if isinstance(source, Corpus) else vocabulary.counts
        self.is_counted = isinstance(source, Corpus) or bool(self.counts[RESERVED:].max() > 1)
        usual = source.markers if isinstance(source, Corpus) else bool(self.counts[START])
        markers = usual if settings.markers is None else settings.markers
        subsample = (settings.subsample or 0) * self.is_counted
        self.chances = chances_by_id(self.counts, subsample, markers, keep_unknown)
        self.centers = float(self.chances @ self.counts)  # expected in an epoch
        self._chances = tf.constant(self.chances)

    def in_order(self, epochs: tf.data.Dataset) -> tf.data.Dataset:
        """Chunks of blocks, each with a random `key` for the stages that follow."""
        if isinstance(self.source, Corpus):
            length = CHUNK_PAIRS // self.window
            read = self._reader(lambda chunk: [chunk * length], length, WIDEST_MARGIN)
            texts, margin = tf.data.Dataset.range(-(-self.source.size // length)).map(read), WIDEST_MARGIN
        else:
            size, margin = len(self.vocabulary), 0
            texts = _batched(self.source).map(lambda batch: {"ids": marked(batch, size)[None]})
            texts = texts.filter(lambda text: tf.size(text["ids"]) > 0)

        def frame(epoch: tf.Tensor, numbered: tuple[tf.Tensor, Tensors]) -> Tensors:
            blocks = self._framed(numbered[1], margin, epoch, numbered[0])
            key = random_key(self.seed, 1, epoch, numbered[0])
            return blocks | {"key": tf.tile(key[None], [tf.shape(blocks["ids"])[0], 1])}

        same_epoch = epochs.flat_map(lambda epoch: tf.data.Dataset.from_tensors(epoch).repeat())
        return in_parallel(tf.data.Dataset.zip(same_epoch, texts.enumerate()), frame)

    def shuffled(self, epochs: tf.data.Dataset, rows: int) -> tf.data.Dataset:
        """Batches of `rows` blocks."""
        if not isinstance(self.source, Corpus):
            sampled = self.in_order(epochs).rebatch(pools.POOL * PIECE // BLOCK)
            batches = sampled.map(lambda pool: shuffled_batches(pool, rows, pool.pop("key")[0]))
            return batches.prefetch(1).unbatch()
        # A piece's first and last words take their context from margins, wide enough to outlast subsampling.
        margin = min(WIDEST_MARGIN, 32 + math.ceil(3 * self.window * self.source.size / max(self.centers, 1)))
        read = self._reader(self._pools.__getitem__, PIECE, margin)
        return pooled(
            epochs,
            lambda epoch, pool: self._framed(read(pool), margin, epoch, pool),
            self.steps(rows),
            rows,
            self.seed,
        )

    def steps(self, rows: int) -> list[int]:
        """How many batches each pool of a corpus fills."""
        return [math.ceil(capacity / rows) for capacity in self._capacities]

    @cached_property
    def _pools(self) -> list[range]:
        return pools.pools_of(self.source.size)

    @cached_property
    def _capacities(self) -> list[int]:
        def capacity(starts: range) -> int:
            counts = np.bincount(
                _stretches(self.source.read, starts, PIECE, 0).ravel(), minlength=len(self.chances)
            )
            return sample_bound(self.chances, counts) // BLOCK + len(starts)

        return list(threaded_map(capacity, self._pools))

    def _framed(self, text: Tensors, margin: int, epoch: tf.Tensor, index: tf.Tensor) -> Tensors:
        key = random_key(self.seed, 2, epoch, index)
        return framed(text, margin, self._chances, self.window, bool(self.settings.unordered), key)

    def _reader(self, starts: Callable[[int], Sequence[int]], length: int, margin: int) -> Callable:
        """The read from disk, which is the only step in Python."""
        corpus = self.source
        fields = {"ids": (corpus.read, tf.int32)}
        if getattr(corpus, "weighted", False):
            fields["weights"] = (
                lambda *span: corpus.read_weights(*span) / np.float32(corpus.mean_weight),
                tf.float32,
            )

        def load(index: int) -> list[np.ndarray]:
            return [_stretches(read, starts(int(index)), length, margin) for read, _ in fields.values()]

        def read(index: tf.Tensor) -> Tensors:
            arrays = tf.numpy_function(load, [index], [dtype for _, dtype in fields.values()], stateful=False)
            return {
                name: tf.ensure_shape(a, [None, None])
                for name, a in zip(fields, tf.nest.flatten(arrays), strict=True)
            }

        return read


def vocabulary_of(source: Corpus | tf.data.Dataset, vocabulary: Vocabulary | None) -> Vocabulary:
    """The vocabulary that the ids of `source` belong to."""
    if isinstance(source, Corpus):
        if vocabulary is not None and vocabulary.fingerprint != source.vocabulary.fingerprint:
            raise InputError("The corpus has another vocabulary. Build it with vocabulary= instead.")
        return source.vocabulary
    if not isinstance(source, tf.data.Dataset):
        raise InputError(f"Expected a Corpus, or a tf.data.Dataset of id sequences. Received: {source!r:.80}")
    spec = source.element_spec
    if not hasattr(spec, "dtype") or not spec.dtype.is_integer or spec.shape.rank not in (1, 2):
        raise InputError(
            "A dataset's elements must be sequences of integer ids, or batches of them. For text, use "
            f"Corpus.from_dataset. Received: {spec}"
        )
    if not isinstance(vocabulary, Vocabulary):
        raise InputError("A dataset of ids needs vocabulary=, the Vocabulary that they belong to.")
    return vocabulary


def _batched(sequences: tf.data.Dataset) -> tf.data.Dataset:
    if sequences.element_spec.shape.rank == 2:
        return sequences
    if isinstance(sequences.element_spec, tf.SparseTensorSpec):
        return sequences.batch(SEQUENCES_A_CHUNK)
    return sequences.ragged_batch(SEQUENCES_A_CHUNK)


def _stretches(read: Callable, starts: Sequence[int], length: int, margin: int) -> np.ndarray:
    """[starts, margin + length + margin], with zeros beyond the ends of the corpus."""
    text = np.zeros((len(starts), length + 2 * margin), read(0, 0).dtype)
    for row, start in zip(text, starts, strict=True):
        values = read(start - margin, start + length + margin)
        row[max(margin - start, 0) :][: len(values)] = values
    return text
