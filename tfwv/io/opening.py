"""The one way to open a source. Its first bytes tell its compression, and whether it is an archive."""

import io
import mmap
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, shown
from tfwv.io.scratch import scratch_folder, writing_in
from tfwv.io.sources import Source, explained, find_sources, is_bookkeeping
from tfwv.io.unpacking import Members, find_decompressor, tar_members, zip_members

Progress = Callable[[int], object]

HEAD_BYTES = 1 << 16
MAX_NESTING = 8

_COMPRESSED = (".gz", ".tgz", ".bz2", ".xz", ".zst")
_ZIP = re.compile(rb"PK(\x03\x04|\x05\x06)")
_TAR = re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL)


class _Explained(io.RawIOBase):
    """A source's bytes, with its failures explained and its progress reported."""

    def __init__(self, file: Any, source: Source, can_seek: bool, progress: Progress | None = None) -> None:
        self._file, self._source, self._can_seek, self._progress = file, source, can_seek, progress

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._can_seek

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def fileno(self) -> int:
        return int(self._file.fileno())

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read(len(buffer))
        except Exception:  # entering `explained` for every read would slow a folder of small files
            with explained(self._source.name, self._source.location):
                raise
        buffer[: len(data)] = data
        if self._progress:
            self._progress(len(data))
        return len(data)


@dataclass(frozen=True)
class File:
    """An open file, decompressed.

    Attributes:
        name: For messages; it holds no secret.
        filename: Its last part, less any suffix of compression.
    """

    name: str
    filename: str
    stream: io.BufferedReader

    @cached_property
    def suffix(self) -> str:
        return posixpath.splitext(self.filename)[1].lower()

    @property
    def is_parquet(self) -> bool:
        return self.suffix == ".parquet" or self.peek(5) == b"PAR1\x15"

    @property
    def is_json(self) -> bool:
        return self.suffix in (".jsonl", ".ndjson", ".json")

    def peek(self, size: int = HEAD_BYTES) -> bytes:
        """Up to `HEAD_BYTES` of the first bytes, which stay to be read."""
        return self._head[:size]

    @cached_property
    def _head(self) -> bytes:
        return self.stream.peek()

    def chunks(self, size: int) -> Iterator[bytes]:
        while self.stream.peek():  # at the end, spares allocating a whole chunk
            yield self.stream.read(size)

    def mapped(self) -> mmap.mmap:
        """The file as a read-only memory map, which outlives it."""
        if self.stream.seekable():
            with suppress(OSError):  # unless it is remote
                return mmap.mmap(self.stream.fileno(), 0, access=mmap.ACCESS_READ)
        with self._copied(None) as copy:
            return mmap.mmap(copy.stream.fileno(), 0, access=mmap.ACCESS_READ)

    def seekable(self, work_dir: StrPath | None = None) -> AbstractContextManager["File"]:
        """This file, or a scratch copy of it if it can be read only once."""
        return nullcontext(self) if self.stream.seekable() else self._copied(work_dir)

    @contextmanager
    def _copied(self, work_dir: StrPath | None) -> Iterator["File"]:
        with ExitStack() as stack:
            with writing_in(folder := scratch_folder(work_dir)):
                folder.mkdir(parents=True, exist_ok=True)
                copy: Any = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                shutil.copyfileobj(self.stream, copy)
                copy.seek(0)
            yield replace(self, stream=copy)


def open_files(
    sources: Iterable[Source], work_dir: StrPath | None = None, progress: Progress | None = None
) -> Iterator[File]:
    """Yields each file, and each file of each archive. One is closed when the next is asked for."""
    for source in sources:
        yield from _open(source, work_dir, progress)


@contextmanager
def open_file(path: StrPath | File, *, seekable: bool = False) -> Iterator[File]:
    """Opens a path or URL that stands for one file. An `InputError` in the block is given its name."""
    if isinstance(path, File):
        yield path
        return
    source, *others = find_sources([path])
    if others:
        raise InputError(
            f"'{shown(path)}' holds {len(others) + 1:,} files. Name one, such as '{source.name}'."
        )
    with closing(_open(source, None, None, only_one=True)) as files, ExitStack() as stack:
        if (file := next(files, None)) is None:
            raise InputError(f"'{source.name}' holds no files to read.")
        try:
            yield stack.enter_context(file.seekable()) if seekable else file
        except InputError as error:
            if f"'{file.name}'" in str(error):
                raise
            raise InputError(f"{file.name}: {error}") from None
        if not source.member and (other := next(files, None)):  # a tar's files are known only as they come
            raise InputError(f"'{source.name}' holds several files. Name one, such as '{other.name}'.")


def _open(
    source: Source,
    work_dir: StrPath | None,
    progress: Progress | None,
    only_one: bool = False,
    depth: int = 0,
) -> Generator[File]:
    """The files of `source`. What their reader raises does not pass through it."""
    with explained(source.name, source.location), ExitStack() as stack:
        raw = stack.enter_context(source.open())
        names = [posixpath.basename(name) for name in getattr(raw, "filenames", [source.name])]
        stream = _Explained(raw, source, not depth and raw.seekable(), progress)
        file = File(
            source.name, max(names, key=lambda name: "." in name), io.BufferedReader(stream, HEAD_BYTES)
        )
        while (depth := depth + 1) <= MAX_NESTING and (decompress := find_decompressor(file.peek())):
            filename = re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", re.sub(r"(?i)\.tgz$", ".tar", file.filename))
            stream = _Explained(decompress(file.stream), source, False)
            file = File(file.name, filename, io.BufferedReader(stream, HEAD_BYTES))
        if depth > MAX_NESTING:
            raise InputError(f"'{file.name}' is packed more than {MAX_NESTING} levels deep.")
        if file.suffix in _COMPRESSED:
            raise InputError(f"'{file.name}' is not a {file.suffix} file. It is damaged, or wrongly named.")

        members: Iterable[Source]
        if file.suffix == ".zip" or _ZIP.match(file.peek()):
            members = list(
                _chosen(zip_members(stack.enter_context(file.seekable(work_dir)).stream, file.name), source)
            )
            if only_one and len(members) > 1:
                listed = ", ".join(member.name.removeprefix(source.name)[1:] for member in members[:8])
                raise InputError(
                    f"'{file.name}' holds {len(members):,} files ({listed}). "
                    f"Name one, as in '{members[0].name}'."
                )
        elif file.suffix == ".tar" or _TAR.match(file.peek()):
            members = _chosen(tar_members(file.stream), source)
        elif source.member:
            raise InputError(f"'{file.name}' is not an archive, so it holds no {source.member!r}.")
        else:
            yield (
                stack.enter_context(file.seekable(work_dir)) if file.is_parquet else file
            )  # its index is last
            return
        for member in members:
            yield from _open(member, work_dir, None, only_one, depth)


def _chosen(members: Members, archive: Source) -> Iterator[Source]:
    """The members that are named, else all but the bookkeeping."""
    wanted, passed = archive.member.strip("/") + "/", []
    separator = "#" if archive.name.lower().startswith(("http://", "https://")) else "/"
    found = not archive.member
    for filename, opener in members:
        filename = posixpath.normpath(filename).lstrip("/")
        if archive.member and not (filename + "/").startswith(wanted):
            passed.append(filename)
        elif not is_bookkeeping(filename[len(archive.member) :]):
            found = True
            yield Source(f"{archive.name}{separator}{filename}", archive.location, opener)
    if not found:
        raise InputError(f"'{archive.name}' holds no {archive.member!r}, but: {', '.join(passed[:8])}.")
