"""Paths as users give them, and as messages may show them."""

import os
import re
from collections.abc import Iterable

StrPath = str | os.PathLike[str]

# A user and password (which may hold an unescaped slash), or a query. `Path` makes "://" into ":/".
_SECRET = re.compile(r"(?:(?<=://)|(?<=\w:/))(?:[^/?]*|[^/:]*:(?!\d+/)[^@]*)@|[?#].*", re.DOTALL)


def path_list(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def is_url(path: StrPath) -> bool:
    return re.match(r"[A-Za-z][\w+.:-]+://", os.fspath(path)) is not None


def shown(path: StrPath) -> str:
    """`path` without a URL's password and query, which may be secret.

    >>> shown("https://me:pw@example.org/a.txt?token=1")
    'https://example.org/a.txt'
    """
    path = os.fspath(path)
    return _SECRET.sub("", path) if re.match(r"[A-Za-z][\w+.:-]+:/", path) else path


def without_secrets(message: str, url: str) -> str:
    """A library's `message` about `url`, less every part of what `shown` hides."""
    for secret in sorted(re.split("[:@/?#&]", "&".join(_SECRET.findall(url))), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "...", message) if secret else message
    return message
