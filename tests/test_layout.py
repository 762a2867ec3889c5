"""Imports run one way."""

import ast
from pathlib import Path

import pytest

import tfwv

ROOT = Path(tfwv.__file__).parent
ORDER = [
    *(
        "errors",
        "checks",
        "threads",
        "startup",
        "settings",
        "io",
        "text",
        "vectors",
        "corpus",
        "items",
        "private",
        "devices",
        "data",
    ),
    *("losses", "optimizers", "nn", "word_vectors", "export", "models", "layers", "training", "cli"),
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}.".split(".")[:2] for alias in node.names)


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_from_those_before_it(part):
    paths = [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]
    assert paths
    for path in paths:
        name = path.relative_to(ROOT).as_posix()
        for package, other in imported_parts(path):
            if package == "tfwv":
                assert ORDER.index(other) <= ORDER.index(part), name
            if ORDER.index(part) < ORDER.index("corpus") and part != "startup":
                assert package not in ("tensorflow", "keras"), name
