"""Writing a file or folder so that it is either whole or absent, and nothing else is harmed."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tfwv.errors import InputError
from tfwv.io.paths import StrPath

Replaces = Callable[[Path], bool]


def check_destination(path: StrPath, *, overwrite: bool = False, replaces: Replaces | None = None) -> None:
    """Raise now the `InputError` that `publish` would raise later, before any long work. Creates nothing."""
    target = _resolve(path)
    if os.path.isdir(_staging_folder(target)):  # noqa: PTH112 - unlike Path.is_dir, never raises
        with _staging(path, target):
            pass
    _refuse(path, target, overwrite, replaces)


@contextmanager
def publish(path: StrPath, *, overwrite: bool = False, replaces: Replaces | None = None) -> Iterator[Path]:
    """Yield a path at which to make a file or folder, and move that to `path` if the block succeeds.

    The yielded path has the same name as `path`, inside a hidden folder beside it.

    Args:
        path: The destination. Missing parents are created, and an empty folder counts as absent.
        overwrite: Whether what exists at `path` may be replaced.
        replaces: Says whether what exists at `path` is the same kind of thing as the new one.
            Without it, only a file can be replaced.
    """
    check_destination(path, overwrite=overwrite, replaces=replaces)
    target = _resolve(path)
    with _staging(path, target) as staging:
        draft = staging / "new" / target.name
        draft.parent.mkdir()
        yield draft
        for written in (draft, *draft.rglob("*")):
            _sync(written)
        _refuse(path, target, overwrite, replaces)  # something may have appeared in the meantime
        if target.exists() and (target.is_dir() or draft.is_dir()):
            target.rename(staging / "old")  # only a file can replace a file in one step
        draft.replace(target)
        _sync(target.parent)


def _resolve(path: StrPath) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _staging_folder(target: Path) -> Path:
    return target.parent / f".{target.name}.partial"


def _refuse(path: StrPath, target: Path, overwrite: bool, replaces: Replaces | None) -> None:
    if Path.cwd().is_relative_to(target):
        raise InputError(f"Cannot write to '{path}': it is the current folder or holds it. Name a new path.")
    parent = next(folder for folder in target.parents if os.path.lexists(folder))
    if not parent.is_dir():
        raise InputError(f"Cannot write to '{path}': '{parent}' is not a folder.")
    if not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to '{path}': the folder '{parent}' is not writable.")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (replaces or Path.is_file)(target):
        raise InputError(f"'{path}' exists and is another kind of thing, so it is never replaced.")
    if not overwrite:
        raise InputError(f"'{path}' already exists. Use --overwrite (overwrite=True) to replace it.")


@contextmanager
def _staging(path: StrPath, target: Path) -> Iterator[Path]:
    """Hold the empty staging folder of `target`. The lock tells a live writer from one that was killed."""
    from filelock import FileLock, Timeout  # it imports asyncio, which queries should not wait for

    staging = _staging_folder(target)
    with ExitStack() as stack:
        try:
            staging.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(staging / "lock", timeout=0))
        except Timeout:
            raise InputError(f"'{path}' is being written by another process.") from None
        except OSError as error:
            raise InputError(f"Cannot write to '{path}': {error.strerror}.") from error
        _roll_back(staging, target)
        try:
            yield staging
        finally:
            _roll_back(staging, target)
            shutil.rmtree(staging, ignore_errors=True)


def _roll_back(staging: Path, target: Path) -> None:
    """Put back a result that was moved aside and never replaced, and drop whatever else is staged."""
    old = staging / "old"
    if old.exists() and not target.exists():
        old.rename(target)
    if old.is_file():
        old.unlink()
    for leftover in (old, staging / "new"):
        shutil.rmtree(leftover, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
