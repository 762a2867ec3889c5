"""Vector and evaluation files as streams of bytes or lines, whatever their compression."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import webencodings

from tfwv.errors import InputError
from tfwv.publish import StrPath

CHUNK_BYTES = 2**22
MAX_LINE_LENGTH = 2**22


@contextmanager
def read_chunks(path: StrPath) -> Iterator[Iterator[bytes]]:
    """Yield the decompressed chunks of a file or URL. Every failure in the block is given the file's name."""
    import fsspec  # opening a run does without it

    try:
        with ExitStack() as stack:
            system, name = fsspec.url_to_fs(os.fspath(path))
            if name.lower().endswith(".zip"):
                file = _only_member(zipfile.ZipFile(stack.enter_context(system.open(name))))
            else:
                file = system.open(name, compression="infer")
            stack.enter_context(file)
            yield iter(lambda: file.read(CHUNK_BYTES), b"")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not {error.encoding} text. Name its encoding with --encoding.") from None
    except (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: the archive is truncated or damaged ({error}).") from error
    except (OSError, ImportError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from error


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    names = [name for name in archive.namelist() if name[-1:] != "/" and Path(name).name[:1] != "."]
    if len(names) != 1:
        raise InputError(f"the archive holds {len(names)} files ({', '.join(names[:5])}). Unpack one.")
    return archive.open(names[0])


def find_encoding(name: str) -> webencodings.Encoding:
    encoding = webencodings.lookup(name) or webencodings.lookup(name.replace("-", ""))
    if encoding is None:
        raise InputError(f"unknown encoding {name!r}. Examples: utf-8, windows-1252, shift_jis.")
    return encoding


def line_batches(chunks: Iterable[bytes], encoding: str, errors: str = "strict") -> Iterator[list[str]]:
    """The lines of each chunk, ended by LF, CRLF or CR, and by none of Unicode's other line breaks."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    pending = ""
    for text in webencodings.iter_decode(chunks, find_encoding(encoding), errors)[0]:
        lines = newlines.decode(text).split("\n")
        lines[0] = pending + lines[0]
        if len(lines[0]) > MAX_LINE_LENGTH:
            raise InputError(f"a line is longer than {MAX_LINE_LENGTH:,} characters.")
        pending = lines.pop()
        yield lines
    yield [pending]


@contextmanager
def write_stream(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for writing, compressed as its suffix says."""
    from fsspec.implementations.local import LocalFileSystem

    with LocalFileSystem().open(str(path), "wb", compression="infer") as file:
        yield file
