"""The hidden folder in which a result is drafted, and how it is swapped in between two readers.

A folder is replaced file by file, which leaves its other contents, its permissions and its mount alone. The
old files move to `old`, then `new` is renamed `ready`, then its files move in. So whoever finds the work of
a killed writer can undo it before that rename, and finish it after.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from tfwv.errors import InputError
from tfwv.io.paths import StrPath

#: How the names of our hidden folders inside a destination begin.
INSIDE = ".tfwv"
_PAUSE = 0.002

_being_read: ContextVar[frozenset[Path]] = ContextVar("being_read", default=frozenset())


@contextmanager
def reading(path: StrPath) -> Iterator[Path]:
    """Yield the folder `path`, which no writer replaces until the block ends. Blocks may nest.

    Files that were opened or mapped inside the block keep their contents afterwards.
    """
    folder = Path(path).expanduser()
    target = Path(os.path.realpath(folder))
    if target in _being_read.get() or not (target.is_dir() and os.access(target, os.R_OK)):
        yield folder
        return
    while True:
        with _locked(target, fcntl.LOCK_SH):
            signs_of_a_swap = (staging_folder(target) / name for name in ("old", "lock"))
            if not all(map(os.path.exists, signs_of_a_swap)):  # Path.exists raises in another user's folder
                token = _being_read.set(_being_read.get() | {target})
                try:
                    yield folder
                finally:
                    _being_read.reset(token)
                return
        _await_writer(target)


def staging_folder(target: Path) -> Path:
    return target / f"{INSIDE}.partial" if target.is_dir() else target.with_name(f".{target.name}.partial")


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Hold the empty staging folder of `target`, or raise `BlockingIOError` if a live writer does."""
    staging = staging_folder(target)
    staging.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(
                    _locked(staging / "lock", fcntl.LOCK_EX | fcntl.LOCK_NB, os.O_RDWR | os.O_CREAT)
                )
                break
            except BlockingIOError:
                with _locked(staging / "lock", fcntl.LOCK_SH | fcntl.LOCK_NB):  # only readers share it
                    time.sleep(_PAUSE)
        _settle(staging, target)
        try:
            yield staging
        finally:
            _settle(staging, target)
            shutil.rmtree(staging, ignore_errors=True)


def swap(staging: Path, target: Path, old_files: Iterable[Path], marker: str) -> None:
    """Replace `old_files` of the folder `target` with the draft. `marker` leaves first and arrives last."""
    (staging / "old").mkdir()  # new readers now wait, so that they cannot keep the writer out for ever
    with _locked(target, fcntl.LOCK_SH if target in _being_read.get() else fcntl.LOCK_EX):
        for file in sorted(old_files, key=lambda file: file.name != marker):
            _move(file, staging / "old" / file.relative_to(target))
        (staging / "new").rename(staging / "ready")
        _move_in(staging / "ready" / target.name, target, marker)


def _await_writer(target: Path) -> None:
    """Pause for a live writer, or settle the work of a killed one."""
    staging = staging_folder(target)
    try:
        with _locked(staging / "lock", fcntl.LOCK_SH | fcntl.LOCK_NB), _locked(target, fcntl.LOCK_EX):
            _settle(staging, target)
    except (BlockingIOError, FileNotFoundError):
        time.sleep(_PAUSE)
    except OSError as error:
        raise InputError(
            f"'{target}' was left half replaced. Open it once as a user who may write to it."
        ) from error


def _settle(staging: Path, target: Path) -> None:
    """Finish or undo a swap, and drop whatever else is staged."""
    if (staging / "ready").exists():
        for draft in (staging / "ready").iterdir():
            _move_in(draft, target)
    elif (staging / "old").exists():
        _move_in(staging / "old", target)
    for name in ("old", "ready", "new"):  # without `ready`, `old` would be put back
        if (staging / name).exists():
            shutil.rmtree(staging / name)


def _move_in(source: Path, target: Path, last: str = "") -> None:
    for entry in sorted(source.rglob("*"), key=lambda entry: entry.name == last):
        place = target / entry.relative_to(source)
        if entry.is_dir() and not entry.is_symlink():
            place.mkdir(parents=True, exist_ok=True)
        else:
            _move(entry, place)


def _move(file: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    file.replace(place)


@contextmanager
def _locked(path: Path, how: int, flags: int = os.O_RDONLY) -> Iterator[None]:
    descriptor = os.open(path, flags, 0o666)
    try:
        try:
            fcntl.flock(descriptor, how)
        except BlockingIOError:
            raise
        except OSError:  # some network file systems have no locks
            pass
        if not os.path.samestat(os.fstat(descriptor), path.stat()):
            raise BlockingIOError  # its last holder removed it, and the next one has made another
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do it for a forked child's copy
        os.close(descriptor)
