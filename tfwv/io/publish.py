"""Writing a file or folder so that it is either whole or absent, and nothing else is harmed."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.staging import INSIDE, reading, staged, staging_folder, swap


@dataclass(frozen=True)
class Kind:
    """A kind of result. Only one of the same kind replaces it.

    Attributes:
        name: For messages, such as "a run".
        recognizes: Whether an existing file, or a folder that has the marker, is of this kind.
        files: For a folder, glob patterns of the files that belong to it; nothing else in it is touched.
            The first is the marker: a file that every such folder has.
    """

    name: str
    recognizes: Callable[[Path], bool] = lambda path: True
    files: tuple[str, ...] = ()

    def is_at(self, path: Path) -> bool:
        if self.files:
            with reading(path):
                return (path / self.files[0]).is_file() and self.recognizes(path)
        return path.is_file() and (not path.stat().st_size or self.recognizes(path))

    def files_at(self, path: Path) -> list[Path]:
        found = {file for pattern in self.files for file in path.glob(pattern)} if self.files else {path}
        return sorted(file for file in found if file.is_file() or file.is_symlink())


ANY_FILE = Kind("a file")


def destination(path: StrPath) -> Path:
    """The absolute local path that `path` names. A URL is refused: no object store swaps a folder whole."""
    name = os.fspath(path).removeprefix("file://")
    # pathlib turns "s3://bucket" into "s3:/bucket"
    if scheme := re.match(r"([A-Za-z][\w+.:-]+?):/", name):
        raise InputError(
            f"Cannot write to a {scheme[1]}:// URL. Write to a local path or a mounted bucket, then copy it."
        )
    if not name:
        raise InputError("Cannot write to an empty path.")
    return Path(os.path.realpath(Path(name).expanduser()))


def work_folder(path: StrPath, purpose: str) -> Path:
    """Where a hidden folder of unfinished work on `path` goes: beside it, or inside it if it is a volume."""
    target = destination(path)
    inside = target / f"{INSIDE}.{purpose}"
    if target.is_dir() and (inside.exists() or os.path.ismount(target) or not _is_writable(target.parent)):
        return inside
    return target.with_name(f".{target.name}.{purpose}")


def check_destination(
    path: StrPath, kind: Kind = ANY_FILE, *, overwrite: bool = False, inputs: Iterable[object] = ()
) -> None:
    """Raise now the `InputError` that `publish` would raise later, before any long work. Creates nothing."""
    target = destination(path)
    with _explained(path):
        if staging_folder(target).is_dir():
            with staged(target):  # refuses a second writer, and tidies up after a killed one
                pass
        _refuse(path, target, kind, overwrite, inputs)


@contextmanager
def publish(
    path: StrPath, kind: Kind = ANY_FILE, *, overwrite: bool = False, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Yield a hidden draft with the name of `path`, and put it in place if the block succeeds.

    Args:
        path: The destination. Missing parents are created, and a folder of only hidden entries is filled.
        kind: What is written. For a folder, the draft is an empty folder; for a file, a path to create.
        overwrite: Whether a result of the same kind may be replaced. Its permissions are kept.
        inputs: What the command reads, which is never replaced. Those that are not local paths are ignored.
    """
    target, inputs = destination(path), list(inputs)
    check_destination(path, kind, overwrite=overwrite, inputs=inputs)
    with _explained(path), staged(target) as staging:
        draft = staging / "new" / target.name
        draft.parent.mkdir(mode=0o700)  # what it replaces may be private
        if kind.files:
            draft.mkdir()
        yield draft
        _refuse(path, target, kind, overwrite, inputs)  # something may have appeared in the meantime
        old_files = kind.files_at(target)
        most_private = min(old_files, key=lambda file: file.lstat().st_mode & 0o077, default=None)
        for written in (draft, *draft.rglob("*")):
            _sync(written)
            if most_private and written.is_file():
                place = target / written.relative_to(draft)
                _keep_permissions(place if place.exists() else most_private, written)
        if target.is_dir():
            swap(staging, target, old_files, kind.files[0])
        else:
            draft.replace(target)
        _sync(target if kind.files and staging.parent == target else target.parent)


def _refuse(path: StrPath, target: Path, kind: Kind, overwrite: bool, inputs: Iterable[object]) -> None:
    folder = next(folder for folder in staging_folder(target).parents if os.path.lexists(folder))
    if not folder.is_dir():
        raise InputError(f"Cannot write to '{path}': '{folder}' is not a folder.")
    if not _is_writable(folder):
        raise InputError(f"Cannot write to '{path}': the folder '{folder}' is not writable.")
    if not target.exists() or (kind.files and _is_empty_folder(target)):
        return
    replaced = [file for file in (target, *kind.files_at(target)) if file.exists()]
    for source in inputs:
        if any(file.samefile(read) for read in _local_paths(source) for file in replaced):
            raise InputError(f"Cannot write to '{path}': it would replace '{source}', which is being read.")
    if not kind.is_at(target):
        raise InputError(f"'{path}' exists and is not {kind.name}, so it is never replaced. Name a new path.")
    if not overwrite:
        raise InputError(f"'{path}' already exists. Use --overwrite (overwrite=True) to replace it.")


def _local_paths(source: object) -> list[str]:
    """What `source` names on this machine: itself, a pattern's matches, or the archive that it is in."""
    if not isinstance(source, str | os.PathLike):
        return []
    name = os.path.expanduser(os.fspath(source).removeprefix("file://"))  # noqa: PTH111
    archives = [str(parent) for parent in Path(name).parents if os.path.isfile(parent)]  # noqa: PTH113
    return [found for found in (name, *glob(name), *archives) if os.path.exists(found)]  # noqa: PTH110, PTH207


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and all(e.name[0] == "." or e.name == "lost+found" for e in path.iterdir())


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK | os.X_OK)


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except BlockingIOError:
        raise InputError(f"'{path}' is being written by another process.") from None
    except OSError as error:
        raise InputError(f"Cannot write to '{path}': {error.strerror or error}.") from error


def _keep_permissions(old: Path, new: Path) -> None:
    """The owner, the group, the mode and any access list, as far as this user and this disk allow."""
    with suppress(OSError):
        os.chown(new, -1, old.stat().st_gid)
        os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
