"""Vector and evaluation files as streams of bytes or lines, whatever their compression."""

import codecs
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import webencodings

from tfwv.errors import InputError
from tfwv.io.paths import StrPath

CHUNK_BYTES = 2**22
MAX_LINE_LENGTH = 2**22
DAMAGE = (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)  # what a broken archive raises


def open_stream(path: Path, mode: str) -> IO[bytes]:
    """Open `path` with mode "rb" or "wb", compressed as its suffix says."""
    import fsspec  # opening a run does without it

    return fsspec.filesystem("file").open(str(path.absolute()), mode, compression="infer")


@contextmanager
def read_chunks(path: StrPath) -> Iterator[Iterator[bytes]]:
    """Yield the decompressed chunks of a file. Every failure in the block is given the file's name."""
    if "://" in str(path):
        raise InputError(f"{path}: vectors and evaluation files are read from disk. Download it first.")
    local = Path(path).expanduser()
    try:
        with ExitStack() as stack:
            if local.suffix.lower() == ".zip":
                file = _only_member(stack.enter_context(zipfile.ZipFile(local)))
            else:
                file = open_stream(local, "rb")
            stack.enter_context(file)
            yield iter(lambda: file.read(CHUNK_BYTES), b"")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not {error.encoding} text. Name its encoding with --encoding.") from None
    except DAMAGE as error:
        raise InputError(f"{path}: the archive is truncated or damaged ({error}).") from error
    except (OSError, RuntimeError) as error:  # the latter is a zip file's password
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from error


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    names = [name for name in archive.namelist() if name[-1:] != "/" and Path(name).name[:1] != "."]
    if len(names) != 1:
        raise InputError(f"the archive holds {len(names)} files ({', '.join(names[:5])}). Unpack one.")
    return archive.open(names[0])


def find_encoding(name: str) -> webencodings.Encoding:
    """The encoding of files that have no byte order mark, by any name that Python knows."""
    try:
        "a".encode(name)  # unlike `codecs.lookup`, refuses such codecs as "hex"
    except LookupError:
        raise InputError(f"Unknown encoding '{name}'. Examples: utf-8, utf-16le, cp1252, gb18030.") from None
    codec = codecs.lookup(name)
    return webencodings.Encoding(codec.name, codec)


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
