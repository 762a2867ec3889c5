"""From the paths, globs and URLs that a user names to the files that they stand for."""

import glob
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, is_url, shown, without_secrets

_BOOKKEEPING = re.compile(
    r"\.[^.].*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini"
    r"|_(SUCCESS|metadata|common_metadata|temporary|logs|delta_log|spark_metadata|(committed|started)_.*)"
)
_MEMBER = re.compile(r"(?i)(.*?\.(?:zip|tgz|tar|tar\.\w+))[/#](.+)")


@dataclass(frozen=True)
class Source:
    """A file that is not open yet.

    Attributes:
        name: For messages; it holds no secret.
        location: Its path or URL.
        open: Gives something whose `read(size)` returns `size` bytes unless the file ends.
        member: If it is an archive, the one file or folder in it to read.
    """

    name: str
    location: str
    open: Callable[[], AbstractContextManager[Any]]
    member: str = ""


def find_sources(paths: Iterable[StrPath], exclude: Iterable[StrPath] = ()) -> list[Source]:
    """Lists every file, in a fixed order, so that a wrong path is reported before any is read."""
    excluded = tuple(os.path.realpath(Path(folder).expanduser()) + os.sep for folder in exclude)
    sources = []
    for path in (os.fspath(path) for path in paths):
        if not (found := _find(path, excluded)):
            raise InputError(f"'{shown(path)}' holds no files to read.")
        sources += found
    return sources


def _find(path: str, excluded: tuple[str, ...]) -> list[Source]:
    if path == "-":
        return [Source("standard input", "", lambda: nullcontext(sys.stdin.buffer))]
    if path.lower().startswith(("http://", "https://")):
        from tfwv.io.download import Download  # urllib and ssl are slow to import

        member = path.partition("#")[2] if re.search(r"(?i)\.(zip|tgz|tar)\b.*#", path) else ""
        return [Source(shown(path), path, lambda: closing(Download(path)), member)]
    inside = _MEMBER.fullmatch(path)
    if inside and (is_url(path) or os.path.isfile(Path(inside[1]).expanduser())):  # noqa: PTH113
        return [replace(archive, member=inside[2]) for archive in _find(inside[1], excluded)]
    if is_url(path):
        return _find_remote(path)
    return [Source(str(file), file.name, partial(file.open, "rb")) for file in _find_local(path, excluded)]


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
        raise InputError(f"'{shown(path)}' does not exist.")
    pattern = str(literal)
    # Brackets in "notes [2024]/*.txt" are more likely a folder's name than a character class.
    matches = glob.glob(pattern.replace("[", "[[]"), recursive=True) or glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not matches:
        raise InputError(f"The pattern '{shown(path)}' matches no files.")
    wanted = (Path(match) for match in sorted(matches) if not is_bookkeeping(match[_fixed_length(pattern) :]))
    seen: set[str] = set()
    yield from dict.fromkeys(file for match in wanted for file in _walk(match, excluded, seen))


def _walk(path: Path, excluded: tuple[str, ...], seen: set[str]) -> Iterator[Path]:
    with explained(str(path)):
        is_folder = path.is_dir()
        real = os.path.realpath(path) + os.sep if is_folder or excluded else ""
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

    with explained(shown(url), url):
        store, path = fsspec.core.url_to_fs(url)
        files = [f for match in store.glob(path) for f in store.find(match)]
    return [
        Source(shown(store.unstrip_protocol(file)), url, partial(store.open, file, "rb"))
        for file in sorted(set(files))
        if not is_bookkeeping(file[_fixed_length(path) :])
    ]


@contextmanager
def explained(name: str, location: str = "") -> Iterator[None]:
    """Turns any failure of the libraries that fetch and unpack a file into a message that names it."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each store of fsspec has exceptions of its own
        cause = getattr(error, "strerror", None) or str(error)
        if isinstance(getattr(error, "reason", error), TimeoutError):
            message = f"The download of '{name}' stalled and timed out. Try again, or download it first."
        elif isinstance(
            error, EOFError | lzma.LZMAError | zipfile.BadZipFile | zlib.error | tarfile.TarError
        ):
            message = f"'{name}' is truncated or damaged: {cause}."
        else:
            message = f"Cannot read '{name}': {without_secrets(cause, location)}."
        raise InputError(message) from (None if is_url(location) else error)
