"""GloVe's co-occurrence matrix, kept on disk."""

import hashlib
import json
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from tfwv.corpus.cooccurrence_counts import Cells, count_cells
from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import Kind, publish
from tfwv.io.scratch import DiskArray, ScratchArray
from tfwv.io.staging import reading
from tfwv.text import RESERVED, Vocabulary

FORMAT_VERSION = 1
_HEADER = "cooccurrences.json"
_FIELDS = {"rows": "<i4", "columns": "<i4", "values": "<f8"}
_COUNTING = ("window", "weighting", "subsample")
COUNTS = Kind("a count matrix", files=(_HEADER, "vocabulary.json", *(f"{name}.bin" for name in _FIELDS)))


class CooccurrenceMatrix:
    """The nonzero cells `X[center, context]`, by vocabulary id, in row-major order.

    Make one with `count`, `load` or `from_scipy`.

    Attributes:
        symmetric: If true, only the cells with row ≤ column are stored; each one off the diagonal stands
            for its mirror image too.
        window, weighting, subsample: As given to `count`; None if from SciPy or a file that does not say.
        size: The number of stored cells.
        fingerprint: A hash of what the matrix was made from.

    >>> corpus = Corpus.from_texts(["a b c"], min_count=1, markers=False)
    >>> CooccurrenceMatrix.count(corpus).to_scipy().toarray()[4:, 4:].tolist()
    [[0.0, 1.0, 0.5], [1.0, 0.0, 1.0], [0.5, 1.0, 0.0]]
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        fields: Iterable[DiskArray],
        symmetric: bool,
        fingerprint: str,
        window: int | None = None,
        weighting: str | None = None,
        subsample: float | None = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.symmetric = symmetric
        self.window = window
        self.weighting = weighting
        self.subsample = subsample
        self.fingerprint = fingerprint
        self._fields = tuple(fields)
        self.size = self._fields[0].size

    @classmethod
    def count(
        cls,
        corpus: Corpus,
        window: int = 15,
        symmetric: bool = True,
        weighting: str = "distance",
        memory: int = 1 << 30,
        work_dir: StrPath | None = None,
        *,
        subsample: float = 0.0,
        progress: Callable[[float], object] | None = None,
    ) -> Self:
        """Counts within each sentence, after dropping the unknown words.

        In a corpus with weights, a pair counts sqrt(w_i * w_j) / the mean weight times.

        Args:
            window: The greatest distance between a center and a context. 0 is the whole sentence in any
                order, as for baskets; in one of over 33 words, each is paired with a sample of 32 to 64.
            symmetric: Whether the context is on both sides, or on the left only.
            weighting: `"distance"` adds 1/distance for each pair, `"flat"` adds 1. With a window of 0,
                a word's pairs share a weight of 1 under the first.
            memory: The bytes to work in. The rest spills to `work_dir`.
            subsample: If above 0, words with more than about this share of the text are thinned out first,
                as in word2vec. The draw is the same each time.
            progress: Called with the share of the work that is done.
        """
        cells = count_cells(corpus, window, symmetric, weighting, subsample, memory, work_dir, progress)
        fields = _store(cells, work_dir)
        recipe = f"{corpus.fingerprint} {corpus.markers} {window} {symmetric} {weighting}"
        recipe += f" {subsample}" if subsample else ""
        fingerprint = hashlib.sha256(recipe.encode()).hexdigest()[:32]
        return cls(
            corpus.vocabulary, fields, symmetric, fingerprint, int(window), weighting, float(subsample)
        )

    @classmethod
    def from_scipy(cls, matrix: Any, vocabulary: Vocabulary, work_dir: StrPath | None = None) -> Self:
        """Takes a square matrix with a row for each id of `vocabulary`, or for each but the reserved ones."""
        import scipy.sparse

        cells = scipy.sparse.coo_array(matrix).astype(np.float64).tocsr()
        shift = len(vocabulary) - cells.shape[0]
        if cells.shape[0] != cells.shape[-1] or shift not in (0, RESERVED):
            raise InputError(
                f"The matrix must be square, with {len(vocabulary)} rows or, without the reserved ids, "
                f"{len(vocabulary) - RESERVED}. Received: shape {cells.shape}"
            )
        if not np.all(np.isfinite(cells.data) & (cells.data >= 0)):
            raise InputError("Co-occurrence counts must be finite and not negative.")
        cells.eliminate_zeros()
        symmetric = (cells != cells.T).nnz == 0
        stored = (scipy.sparse.triu(cells, format="csr") if symmetric else cells).sorted_indices().tocoo()
        fields = _store([(stored.row + shift, stored.col + shift, stored.data)], work_dir)
        digest = hashlib.sha256(f"{vocabulary.fingerprint} {symmetric}".encode())
        for chunk in (chunk for field in fields for chunk in field.chunks()):
            digest.update(chunk.data)
        return cls(vocabulary, fields, symmetric, digest.hexdigest()[:32])

    def to_scipy(self) -> Any:
        """The whole matrix, both triangles, as a `scipy.sparse.csr_array` indexed by vocabulary id."""
        import scipy.sparse

        rows, columns, values = self.read(0, self.size)
        matrix = scipy.sparse.csr_array((values, (rows, columns)), shape=(len(self.vocabulary),) * 2)
        return (matrix + scipy.sparse.triu(matrix, k=1).T).tocsr() if self.symmetric else matrix

    def read(self, start: int, stop: int) -> Cells:
        """The stored cells from `start` up to `stop` as (rows, columns, values). Safe from any thread."""
        rows, columns, values = (field.read(start, stop) for field in self._fields)
        return rows, columns, values

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Writes a folder. `overwrite` replaces only another saved matrix."""
        with publish(path, COUNTS, overwrite=overwrite) as draft:
            self.vocabulary.save(draft)
            for name, field in zip(_FIELDS, self._fields, strict=True):
                with (draft / f"{name}.bin").open("wb") as file:
                    file.writelines(chunk.data for chunk in field.chunks())
            header = {
                "format_version": FORMAT_VERSION,
                "size": self.size,
                "symmetric": bool(self.symmetric),
                **{name: getattr(self, name) for name in _COUNTING},
                "fingerprint": self.fingerprint,
            }
            (draft / _HEADER).write_text(json.dumps(header))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Opens a saved matrix, whose cells stay on disk."""
        try:
            with reading(path) as folder:
                header = json.loads((folder / _HEADER).read_bytes())
                if header["format_version"] != FORMAT_VERSION:
                    raise ValueError(
                        f"its format is version {header['format_version']}, not {FORMAT_VERSION}"
                    )
                fields = []
                for name, dtype in _FIELDS.items():
                    file = folder / f"{name}.bin"
                    if file.stat().st_size != header["size"] * np.dtype(dtype).itemsize:
                        raise ValueError(f"{file.name} is truncated or damaged")
                    fields.append(DiskArray(file.open("rb"), dtype, header["size"]))
                counting = map(header.get, _COUNTING)
                return cls(
                    Vocabulary.load(folder), fields, header["symmetric"], header["fingerprint"], *counting
                )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"Cannot load a co-occurrence matrix from '{path}': {error}") from error

    def __repr__(self) -> str:
        return f"<CooccurrenceMatrix: {self.size:,} stored cells, symmetric={self.symmetric}>"


def _store(chunks: Iterable[Cells], work_dir: StrPath | None) -> list[ScratchArray]:
    fields = [ScratchArray(dtype, work_dir) for dtype in _FIELDS.values()]
    for chunk in chunks:
        for field, items in zip(fields, chunk, strict=True):
            field.append(np.asarray(items))
    if not fields[0].size:
        raise InputError("The co-occurrence matrix is empty: no sentence holds two words of the vocabulary.")
    return fields
