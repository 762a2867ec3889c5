"""Reading fastText's own model files, `.bin` and the quantized `.ftz`.

A model is mapped, not read, and a word's vector is put together only when it is asked for.
"""

import mmap
import re
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.io.opening import File
from tfwv.text import Tokenizer, Vocabulary
from tfwv.text.subwords import FastTextSubwords
from tfwv.vectors.readers import decoded_keys, read_vectors
from tfwv.vectors.row_means import row_means
from tfwv.vectors.table import MAX_DIM, Table

_MAGIC = struct.pack("<i", 793_712_314)
_OLD_HEAD = struct.Struct("<i20x2i24x3i")
_VERSION = 12
_SUPERVISED = 3
_CENTROIDS = 256
_WORDS_AT_ONCE = 4096


def read_vector_file(
    file: File, kind: type[Table], limit: int | None, encoding: str, tokenizer: Tokenizer | None
) -> Table:
    """The vectors of a fastText model, or of any file that `read_vectors` reads."""
    if _is_model(file.peek()):
        return _read_model(file, kind, limit, encoding, tokenizer)
    return kind(*read_vectors(file, limit=limit, encoding=encoding), tokenizer=tokenizer)


def _is_model(head: bytes) -> bool:
    """Models from before 2017 have no magic number, but begin with their settings."""
    if head.startswith(_MAGIC) or len(head) < _OLD_HEAD.size:
        return head.startswith(_MAGIC)
    dim, loss, model, entries, words, labels = _OLD_HEAD.unpack_from(head)
    return 0 < dim <= MAX_DIM and 0 < loss <= 3 and 0 < model <= 3 and entries == words + labels


def _read_model(
    source: File, kind: type[Table], limit: int | None, encoding: str, tokenizer: Tokenizer | None
) -> Table:
    """As in fastText, keys are matched exactly and texts are split at spaces, but for a `tokenizer`."""
    has_version, file = source.peek(4) == _MAGIC, _Cursor(source.mapped())
    version = file.read("4xi")[0] if has_version else 0
    if version > _VERSION:
        raise InputError(f"it has fastText's format {version}, and tfwv reads up to {_VERSION}.")
    dim, model, buckets, min_n, max_n = file.read("i24x4i12x")
    size, labels = file.read("4x2i8x")
    pruned = file.read("q")[0] if version else -1
    entries = file.entries(size, labels)[:limit]
    bucket_rows = file.array("<i4", max(pruned, 0), 2)
    quantized = bool(version) and file.read("?")[0]
    table = file.quantized_matrix() if quantized else file.matrix()
    if version and file.read("?")[0] and quantized:  # the output matrix is read only to see that it is whole
        file.quantized_matrix()
    else:
        file.matrix()

    rows = buckets if pruned < 0 else pruned
    is_whole = table.shape == (size + rows, dim) and rows >= 0 and 0 < dim <= MAX_DIM
    if not is_whole or not np.array_equal(np.sort(bucket_rows[:, 1]), range(pruned)):
        raise InputError("this fastText model is damaged: its table does not match its header.")
    subwords = None
    if rows and max(min_n, 1) <= max_n and not (version == 11 and model == _SUPERVISED):
        kept = bucket_rows[np.argsort(bucket_rows[:, 1]), 0].tolist()
        subwords = FastTextSubwords(max(min_n, 1), max_n, rows, buckets if kept else None, kept)

    spellings = [spelling for spelling, _ in entries]
    words = decoded_keys(spellings, encoding, source.name)
    counts = np.frombuffer(b"".join(count for _, count in entries), "<i8")
    vocabulary = Vocabulary.from_words(words, counts, tokenizer or Tokenizer("whitespace"))
    composed = _Composed(table, size, spellings, subwords)
    return kind.from_function(vocabulary, composed, subwords, table[size:] if subwords else None)


@dataclass(frozen=True)
class _Composed:
    """A word's vector: the mean of its own row and those of its n-grams, which start at row `size`."""

    table: np.ndarray
    size: int
    spellings: list[bytes]
    subwords: FastTextSubwords | None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        vectors = self.table[rows]
        if self.subwords is None:
            return vectors
        for start in range(0, len(rows), _WORDS_AT_ONCE):
            part = slice(start, start + _WORDS_AT_ONCE)
            words = [self.spellings[row] for row in rows[part]]
            if len(words) == 1 and "\ufffd" not in (word := words[0].decode(errors="replace")):
                ngrams = self.subwords.word_ids(word)  # several times quicker
                offsets = np.array([0, len(ngrams)])
            else:
                ngrams, offsets = self.subwords.byte_ids(words)
            counts = np.diff(offsets) * [word != b"</s>" for word in words]  # the end of a line has none
            spelled = row_means(self.table[self.size :], ngrams, offsets)
            vectors[part] += (counts / (counts + 1)).astype(np.float32)[:, None] * (spelled - vectors[part])
        return vectors


class _Cursor:
    """Reads the parts of a model in turn. Nothing is allocated for a size that the file does not hold."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data, self._place = data, 0

    def _advance(self, size: int) -> int:
        if not 0 <= size <= len(self._data) - self._place:
            raise InputError("this fastText model is cut short or damaged.")
        self._place += size
        return self._place - size

    def read(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(f"<{layout}", self._data, self._advance(struct.calcsize(f"<{layout}")))

    def array(self, dtype: str, rows: int, columns: int) -> np.ndarray:
        start = self._advance(-1 if min(rows, columns) < 0 else rows * columns * np.dtype(dtype).itemsize)
        return np.ndarray((rows, columns), dtype, self._data, start)

    def entries(self, words: int, labels: int) -> list[tuple[bytes, bytes]]:
        """Each word, and the bytes of its count."""
        pattern = rb"(?s)((?:[^\0]*+\0.{8}\0){%d}+)(?:[^\0]*+\0.{8}\x01){%d}+" % (words, labels)
        found = re.compile(pattern).match(self._data, self._place)
        self._advance(found.end() - found.start() if found else -1)
        return re.findall(rb"(?s)([^\0]*)\0(.{8})\0", found[1]) if found else []

    def matrix(self) -> np.ndarray:
        return self.array("<f4", *self.read("2q"))

    def quantized_matrix(self) -> np.ndarray:
        has_norms, rows, _, size = self.read("?2qi")
        matrix = self._decoded(self.array("u1", rows, size // max(rows, 1)))
        if has_norms:
            matrix *= self._decoded(self.array("u1", rows, 1))
        return matrix

    def _decoded(self, codes: np.ndarray) -> np.ndarray:
        """Each column of `codes` picks, for a few dimensions, one of the centroids that follow."""
        dim, parts, width, last_width = self.read("4i")
        if parts != codes.shape[1] or not 0 < dim == (parts - 1) * width + last_width <= MAX_DIM:
            raise InputError("this fastText model is damaged: its quantizer does not match its codes.")
        matrix = np.empty((len(codes), dim), np.float32)
        for part in range(parts):
            centroids = self.array("<f4", _CENTROIDS, width if part < parts - 1 else last_width).copy()
            matrix[:, part * width :][:, : centroids.shape[1]] = centroids[codes[:, part]]
        return matrix
