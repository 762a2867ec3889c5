"""Opening a source: its compression, and the files of an archive."""

import io
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from tfwv.io.paths import StrPath
from tfwv.io.scratch import scratch_folder
from tfwv.io.sources import Source, explained, is_bookkeeping

_COMPRESSIONS = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "xz"}


class _Metered(io.RawIOBase):
    """Reports the bytes read from a file."""

    def __init__(self, file: IO[bytes], progress: Callable[[int], object]) -> None:
        self._file, self._progress = file, progress

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self._progress(len(data))
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return self._file.seekable()

    def readable(self) -> bool:
        return True


def read_source(
    source: Source,
    read: Callable[[Source, IO[bytes]], Iterator[Any]],
    work_dir: StrPath | None = None,
    progress: Callable[[int], object] | None = None,
) -> Iterator[Any]:
    """Yields what `read` yields for the uncompressed file, or for each file of an archive."""
    with explained(source.name), ExitStack() as stack:
        file = stack.enter_context(source.open())
        on_disk = isinstance(file, io.BufferedReader) and file.seekable()
        if progress:
            file = _Metered(file, progress)
        if source.suffix in _COMPRESSIONS:
            from fsspec.compression import compr

            file, on_disk = stack.enter_context(compr[_COMPRESSIONS[source.suffix]](file, mode="rb")), False
            inner = source.filename[: -len(source.suffix)] + (".tar" if source.suffix == ".tgz" else "")
            source = replace(source, filename=inner)
        if source.suffix in (".zip", ".parquet") and not on_disk:  # both keep their index at the end
            copy = stack.enter_context(tempfile.TemporaryFile(dir=scratch_folder(work_dir)))
            shutil.copyfileobj(file, copy)
            file = copy
        if source.suffix not in (".zip", ".tar"):
            yield from read(source, file)
            return
        for filename, opener in (_zip_members if source.suffix == ".zip" else _tar_members)(source, file):
            if not is_bookkeeping(filename):
                member = Source(f"{source.name}/{PurePosixPath(filename)}", filename, opener)
                yield from read_source(member, read, work_dir)


def _zip_members(source: Source, file: IO[bytes]) -> Iterator[tuple[str, Callable[[], Any]]]:
    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        with explained(source.name, RuntimeError):  # a password, or a compression that Python lacks
            return archive.open(member)

    with zipfile.ZipFile(file) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename.split("/")):
            if not member.is_dir():
                yield member.filename, partial(open_member, member)


def _tar_members(source: Source, file: IO[bytes]) -> Iterator[tuple[str, Callable[[], Any]]]:
    def open_member(member: tarfile.TarInfo) -> Any:
        return _Metered(archive.extractfile(member), lambda _: None)  # type: ignore[arg-type]

    with tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            if member.isfile():
                yield member.name, partial(open_member, member)
    while file.read(1 << 20):  # a compressed file's checksum comes after the archive's end
        pass
