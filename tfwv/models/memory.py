"""Refusing tables that cannot fit, before the system kills the process for them."""

import gc
from pathlib import Path

import psutil

from tfwv.errors import InputError

COPIES = 2.5  # the weights, the copy that is saved or returned, and working room


def memory_limit() -> int:
    """The bytes of the machine, or of the container."""
    limit, container = psutil.virtual_memory().total, Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdigit():
        return min(limit, int(text))
    return limit


def check_memory(rows: int, dim: int) -> None:
    needed = COPIES * 4 * rows * (dim + 1)  # with an accumulator a row
    if needed > 1e8:  # a Keras model is a cycle of references, so earlier ones may still hold their tables
        gc.collect()
    if needed > (limit := memory_limit()):
        raise InputError(
            f"{rows:,} vectors of {dim:,} dimensions need about {needed / 1e9:,.1f} GB of memory, and this "
            f"machine has {limit / 1e9:,.1f} GB. Lower --dim or --max-vocab, or raise --min-count."
        )
