"""How many threads to use, and an ordered parallel map for work done outside Python's lock.

Callers cut their work into pieces whose size does not depend on the number of threads, so neither do results.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from tfwv.checks import check_whole

_CGROUP = Path("/sys/fs/cgroup")
_chosen: int | None = None


@cache
def _cores() -> int:
    """joblib knows this too, but takes as long to import as a small corpus takes to train."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups 2 and 1
        with suppress(OSError, ValueError):  # no container, or "max"
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in files).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def thread_count() -> int:
    """The number given to `using_threads`, else the cores that CPU affinity and container limits allow."""
    return _chosen or _cores()


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Holds `thread_count`, BLAS and Arrow to `count` threads. `None` keeps the present `thread_count`.

    >>> with using_threads(3):
    ...     thread_count()
    3
    """
    import pyarrow as pa

    global _chosen
    before = _chosen, pa.cpu_count()
    _chosen = thread_count() if count is None else check_whole("threads", count, most=4096)
    pa.set_cpu_count(_chosen)
    try:
        with threadpool_limits(_chosen):
            yield
    finally:
        _chosen = before[0]
        pa.set_cpu_count(before[1])


def threaded_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None
) -> Iterator[Result]:
    """Maps on `thread_count()` threads, but no more than `most`.

    Unlike `Executor.map`, it reads only one item ahead for each thread, which bounds memory.
    """
    threads = min(thread_count(), most or thread_count())
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
