"""Paths as users give them."""

import os
from collections.abc import Iterable

StrPath = str | os.PathLike[str]


def path_list(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
