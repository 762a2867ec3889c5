"""From the paths, globs and URLs that a user names to the files that they stand for."""

import glob
import os
import re
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.streams import DAMAGE

_BOOKKEEPING = re.compile(
    r"\.[^.].*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini"
    r"|_(SUCCESS|metadata|common_metadata|temporary|logs|delta_log|spark_metadata|(committed|started)_.*)"
)


@dataclass(frozen=True)
class Source:
    """A file to read: `name` is for messages, and the suffixes of `filename` tell its format."""

    name: str
    filename: str
    open: Callable[[], AbstractContextManager[Any]]

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.filename)[1].lower()  # noqa: PTH122 (much quicker than a Path)


def find_sources(paths: Iterable[StrPath], exclude: Iterable[StrPath] = ()) -> list[Source]:
    """Lists every file, in a fixed order, so that a wrong path is reported before any is read."""
    excluded = tuple(os.path.realpath(Path(folder).expanduser()) + os.sep for folder in exclude)
    sources = []
    for path in (os.fspath(path) for path in paths):
        if path == "-":
            found = [Source("standard input", "", lambda: nullcontext(sys.stdin.buffer))]
        elif path.lower().startswith(("http://", "https://")):
            found = [Source(path, urlsplit(path).path, partial(_open_http, path))]
        elif "://" in path:
            found = _find_remote(path)
        else:
            found = [Source(str(f), f.name, partial(f.open, "rb")) for f in _find_local(path, excluded)]
        if not found:
            raise InputError(f"'{path}' holds no files to read.")
        sources += found
    return sources


def is_bookkeeping(path: str) -> bool:
    return any(_BOOKKEEPING.fullmatch(part) for part in path.split("/"))


def _fixed_length(pattern: str) -> int:
    """The length of the part of `pattern` before any wildcard. What a user spells out is never left out."""
    return len(re.sub(r"[^/]*[*?[].*", "", pattern))


def _find_local(path: str, excluded: tuple[str, ...]) -> Iterator[Path]:
    literal = Path(path).expanduser()
    if path and os.path.exists(literal):  # noqa: PTH110 (never raises); first, as a name may hold brackets
        yield from _walk(literal, excluded, set()) if literal.is_dir() else [literal]
        return
    if not re.search(r"[*?[]", path):
        raise InputError(f"'{path}' does not exist.")
    pattern = str(literal)
    # Brackets in "notes [2024]/*.txt" are more likely a folder's name than a character class.
    matches = glob.glob(pattern.replace("[", "[[]"), recursive=True) or glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not matches:
        raise InputError(f"The pattern '{path}' matches no files.")
    wanted = (Path(match) for match in sorted(matches) if not is_bookkeeping(match[_fixed_length(pattern) :]))
    seen: set[str] = set()
    yield from dict.fromkeys(file for match in wanted for file in _walk(match, excluded, seen))


def _walk(path: Path, excluded: tuple[str, ...], seen: set[str]) -> Iterator[Path]:
    with explained(str(path)):
        real, is_folder = os.path.realpath(path) + os.sep, path.is_dir()
        if real.startswith(excluded) or real in seen:
            return
        if not is_folder:
            yield path
            return
        seen.add(real)  # links can form a loop
        names = sorted(child.name for child in path.iterdir())
    for name in names:
        if not is_bookkeeping(name):
            yield from _walk(path / name, excluded, seen)


def _find_remote(url: str) -> list[Source]:
    import fsspec

    with explained(url, ImportError, ValueError):
        store, path = fsspec.core.url_to_fs(url)
        files = [f for match in store.glob(path) for f in store.find(match)]
    return [
        Source(store.unstrip_protocol(file), file, partial(store.open, file, "rb"))
        for file in sorted(set(files))
        if not is_bookkeeping(file[_fixed_length(path) :])
    ]


@contextmanager
def _open_http(url: str) -> Iterator[IO[bytes]]:
    import aiohttp
    import fsspec

    # aiohttp's default would end any download after five minutes.
    options = {"timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=120), "trust_env": True}
    store = fsspec.filesystem("http", client_kwargs=options)
    with explained(url, aiohttp.ClientError):
        try:
            file = store.open(url, "rb", block_size=0)
        except FileNotFoundError as error:  # fsspec's name for every failure
            raise InputError(f"Cannot read '{url}': {error.__cause__ or 'not found'}.") from error
        with file:
            yield file


@contextmanager
def explained(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turns a failure to read into a message that names the file."""
    failures: tuple[type[Exception], ...] = (OSError, *others)
    try:
        yield
    except InputError:
        raise
    except (*DAMAGE, tarfile.TarError) as error:
        raise InputError(f"'{name}' is truncated or damaged: {error}") from error
    except failures as error:
        raise InputError(f"Cannot read '{name}': {getattr(error, 'strerror', None) or error}") from error
