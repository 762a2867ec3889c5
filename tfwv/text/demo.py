"""A corpus that every installation has: the docstrings of TensorFlow, Keras and NumPy."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("tensorflow", "keras", "numpy")

# A pattern is many times quicker than parsing. Matching every triple-quoted string keeps the quotes paired.
_STRING = re.compile(r'"""(.*?)"""', re.DOTALL)
_OPENS_DOCSTRING = re.compile(r"(?:\A|\n) *[rR]?\Z")
_BLANK_LINE = re.compile(r"\n\s*\n")


def docstrings() -> Iterator[str]:
    """Yields each distinct paragraph as one line, in a fixed order, without importing the packages."""
    seen = set()
    for path in _source_files():
        source = path.read_text(encoding="utf-8", errors="replace")
        for string in _STRING.finditer(source):
            if not _OPENS_DOCSTRING.search(source[max(string.start() - 20, 0) : string.start()]):
                continue
            for paragraph in _BLANK_LINE.split(string[1]):
                line = " ".join(paragraph.split())
                if " " in line and line not in seen:
                    seen.add(line)
                    yield line


def _source_files() -> Iterator[Path]:
    for package in PACKAGES:
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            yield from sorted(Path(folder).rglob("*.py"))
