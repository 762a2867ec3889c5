"""What a job shows on standard error while it works."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

SHARE_DONE = "{desc} {percentage:3.0f}%|{bar:20}| {remaining} left{postfix}"


@dataclass(frozen=True)
class Reporter:
    verbose: bool

    def say(self, message: str) -> None:
        if self.verbose:
            print(message, file=sys.stderr)

    def bar(self, description: str, **options: Any) -> tqdm:
        """A bar that redraws itself on a terminal or in a notebook, and seldom in a log."""
        interval = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
        intervals = {"mininterval": interval, "maxinterval": 30}
        return tqdm(desc=description, file=sys.stderr, disable=not self.verbose, **intervals, **options)

    @contextmanager
    def stage(self, description: str) -> Iterator[Callable[[float], object]]:
        """Yields a function that takes the share done."""
        with self.bar(description, total=1000, bar_format=SHARE_DONE) as bar:
            yield lambda share: bar.update(int(1000 * share) - bar.n)
            bar.update(bar.total - bar.n)
