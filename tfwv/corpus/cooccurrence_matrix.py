"""GloVe's co-occurrence matrix, kept on disk."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfwv.corpus.cooccurrence_counts import Cells, count_cells
from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import publish
from tfwv.io.scratch import DiskArray, ScratchArray
from tfwv.text import RESERVED, Vocabulary

FORMAT_VERSION = 1
_HEADER = "cooccurrences.json"
_FIELDS = {"rows": "<i4", "columns": "<i4", "values": "<f8"}


class CooccurrenceMatrix:
    """The nonzero cells `X[center, context]`, by vocabulary id, in row-major order.

    Make one with `count`, `load` or `from_scipy`.

    Attributes:
        symmetric: If true, only the cells with row ≤ column are stored; each one off the diagonal stands
            for its mirror image too.
        window, weighting: As given to `count`; None for a matrix from SciPy or a file that does not say.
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
    ) -> None:
        self.vocabulary = vocabulary
        self.symmetric = symmetric
        self.window = window
        self.weighting = weighting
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
    ) -> Self:
        """Counts within each sentence, after dropping the unknown words.

        Args:
            window: The greatest distance between a center and a context.
            symmetric: Whether the context is on both sides, or on the left only.
            weighting: `"distance"` adds 1/distance for each pair, `"flat"` adds 1.
            memory: The bytes to work in. The rest spills to `work_dir`.
        """
        fields = _store(count_cells(corpus, window, symmetric, weighting, memory, work_dir), work_dir)
        recipe = f"{corpus.fingerprint} {corpus.markers} {window} {symmetric} {weighting}"
        fingerprint = hashlib.sha256(recipe.encode()).hexdigest()[:32]
        return cls(corpus.vocabulary, fields, symmetric, fingerprint, int(window), weighting)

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
        with publish(path, overwrite=overwrite, replaces=lambda old: (old / _HEADER).is_file()) as draft:
            self.vocabulary.save(draft)
            for name, field in zip(_FIELDS, self._fields, strict=True):
                with (draft / f"{name}.bin").open("wb") as file:
                    file.writelines(chunk.data for chunk in field.chunks())
            header = {
                "format_version": FORMAT_VERSION,
                "size": self.size,
                "symmetric": bool(self.symmetric),
                "window": self.window,
                "weighting": self.weighting,
                "fingerprint": self.fingerprint,
            }
            (draft / _HEADER).write_text(json.dumps(header))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Opens a saved matrix, whose cells stay on disk."""
        folder = Path(path).expanduser()
        try:
            header = json.loads((folder / _HEADER).read_bytes())
            if header["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format is version {header['format_version']}, not {FORMAT_VERSION}")
            fields = []
            for name, dtype in _FIELDS.items():
                file = folder / f"{name}.bin"
                if file.stat().st_size != header["size"] * np.dtype(dtype).itemsize:
                    raise ValueError(f"{file.name} is truncated or damaged")
                fields.append(DiskArray(file.open("rb"), dtype, header["size"]))
            counting = header.get("window"), header.get("weighting")
            return cls(Vocabulary.load(folder), fields, header["symmetric"], header["fingerprint"], *counting)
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
