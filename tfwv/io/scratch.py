"""Arrays kept on disk in a file with no name, so that even `kill -9` leaves nothing behind."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tfwv.errors import InputError
from tfwv.io.paths import StrPath


def scratch_folder(work_dir: StrPath | None) -> Path:
    """`work_dir`, else `$TMPDIR`, else `/var/tmp`, which unlike `/tmp` is not kept in memory."""
    if work_dir is not None:
        return Path(work_dir).expanduser()
    if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK):
        return Path("/var/tmp")
    return Path(tempfile.gettempdir())


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Explains a full disk or an unwritable scratch folder."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write scratch files in '{folder}': {error.strerror}. Choose another --work-dir."
        ) from error


class DiskArray:
    """A 1-D array in an open file, from byte `offset` on. Threads can read it at once, and nothing stays
    in the process's memory, as it would with a memory map. The file closes with the array."""

    def __init__(self, file: IO[bytes], dtype: DTypeLike, size: int = 0, offset: int = 0) -> None:
        self.dtype = np.dtype(dtype)
        self.size = size
        self._file = file
        self._offset = offset
        weakref.finalize(self, file.close)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """The items from `start` up to `stop`, both clipped to the array's ends."""
        start, stop = max(int(start), 0), min(int(stop), self.size)
        items = np.empty(max(stop - start, 0), self.dtype)
        unread, position = items.view(np.uint8).data, self._offset + start * self.dtype.itemsize
        while unread:
            count = os.preadv(self._file.fileno(), [unread], position)
            if not count:
                raise EOFError("A file was cut short while it was in use.")
            unread, position = unread[count:], position + count
        return items

    def chunks(self, size: int = 1 << 20) -> Iterator[NDArray[Any]]:
        return (self.read(start, start + size) for start in range(0, self.size, size))


class ScratchArray(DiskArray):
    """A `DiskArray` that starts empty and grows."""

    def __init__(self, dtype: DTypeLike, work_dir: StrPath | None) -> None:
        self._folder = scratch_folder(work_dir)
        with writing_in(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            super().__init__(tempfile.TemporaryFile(dir=self._folder, buffering=0), dtype)  # noqa: SIM115

    def append(self, items: NDArray[Any]) -> tuple[int, int]:
        """Adds `items`, and returns the span that `read` finds them at."""
        unwritten = np.ascontiguousarray(items, self.dtype).view(np.uint8).data
        with writing_in(self._folder):
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        self.size += len(items)
        return self.size - len(items), self.size
