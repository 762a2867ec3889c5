"""The lock on a run, and the folder that holds its unfinished work."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import destination, work_folder


@contextmanager
def workspace(out: StrPath, work_dir: StrPath | None, purpose: str) -> Iterator[Path]:
    """Locks `out`, and yields its hidden work folder, beside it or in `work_dir`.

    The folder is removed when the block succeeds. Otherwise whatever it holds is kept to resume from.
    """
    target, folder = destination(out), work_folder(out, purpose)
    lock_file = folder.with_name(f"{folder.name}.lock")
    if work_dir is not None:  # runs of the same name may share it
        digest = hashlib.sha256(bytes(target)).hexdigest()[:8]
        folder = Path(work_dir).expanduser() / f"{folder.name}-{digest}"
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file, timeout=0).acquire()
    except Timeout:
        raise InputError(f"'{out}' is in use: another run is training into it.") from None
    with lock:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            yield folder
            shutil.rmtree(folder)
        finally:
            with suppress(OSError):
                folder.rmdir()
            lock_file.unlink(missing_ok=True)


def check_disk(needs: dict[Path, int]) -> None:
    """Refuses to start unless each folder's disk has room for the bytes that will be written to it."""
    for folder in needs:
        needed = sum(size for other, size in needs.items() if other.stat().st_dev == folder.stat().st_dev)
        if needed > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"The run and its checkpoints need {needed / 1e6:,.0f} MB on the disk of '{folder}', "
                f"which has {free / 1e6:,.0f} MB free. Make room, or choose another --out or --work-dir."
            )
