"""An ordered parallel map for work that NumPy and Arrow do outside Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Fixed, so that memory use and the order of floating-point sums are the same on every machine.
THREADS = 2


def threaded_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Unlike `Executor.map`, reads only `THREADS` items ahead, which bounds memory."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
