"""Moved to `tfwv.threads`."""

from tfwv.threads import threaded_map

__all__ = ["threaded_map"]
