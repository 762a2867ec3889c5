"""Compression and archives, read to their very end.

Python's `bz2`, `lzma` and `tarfile` take damage after the first stream or member for the end of the file.
"""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from tfwv.errors import InputError

Members = Iterator[tuple[str, Callable[[], Any]]]  # each file's name, and what opens it


class _Streams(io.RawIOBase):
    """Compressed streams end to end, with any zeros between them."""

    def __init__(self, begin: Callable[[], Any], file: IO[bytes]) -> None:
        self._begin, self._file = begin, file
        self._stream, self._unused = begin(), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            data, self._unused = self._unused, b""
            if self._stream.eof or self._stream.needs_input:
                if not (data := data or self._file.read(1 << 16)):
                    if self._stream.eof:
                        return 0
                    raise EOFError("it ends inside a compressed stream")
                if self._stream.eof:
                    if not (data := data.lstrip(b"\0")):
                        continue
                    self._stream = self._begin()
            text = self._stream.decompress(data, len(buffer))
            self._unused = self._stream.unused_data
            if text:
                buffer[: len(text)] = text
                return len(text)


def _zstandard(file: IO[bytes]) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(file, "zstd")


_DECOMPRESSORS: dict[re.Pattern[bytes], Callable[[IO[bytes]], Any]] = {
    re.compile(rb"\x1f\x8b\x08"): lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"): lambda file: io.BufferedReader(
        _Streams(bz2.BZ2Decompressor, file)
    ),
    re.compile(rb"\xfd7zXZ\0"): lambda file: io.BufferedReader(_Streams(lzma.LZMADecompressor, file)),
    re.compile(rb"\x28\xb5\x2f\xfd"): _zstandard,
}


def find_decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    """What decompresses a file that begins with `head`, if it is compressed."""
    return next((wrap for magic, wrap in _DECOMPRESSORS.items() if magic.match(head)), None)


def zip_members(file: IO[bytes], name: str) -> Members:
    archive = zipfile.ZipFile(file)
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
        raise InputError(f"'{name}' is an office document. Save it as CSV or as plain text.")
    for member in sorted(archive.infolist(), key=lambda member: member.filename.split("/")):
        if not member.is_dir():
            yield member.filename, partial(archive.open, member)


def tar_members(file: IO[bytes]) -> Members:
    ended = False

    class Header(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
            nonlocal ended
            after_end, ended = ended, False
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                ended = type(error).__name__ == "EOFHeaderError"  # a block of zeros
                if ended or (after_end and type(error).__name__ == "EmptyHeaderError"):
                    raise
                raise tarfile.ReadError(str(error)) from None

    # `ignore_zeros` reads on through archives that were joined, and up to a compressed file's checksum.
    with tarfile.open(fileobj=file, mode="r|", tarinfo=Header, ignore_zeros=True, bufsize=1 << 16) as archive:
        for member in archive:
            if member.isfile():
                yield member.name, partial(archive.extractfile, member)
