"""The Python in the manual and in the docstrings runs."""

import doctest
import importlib
import inspect
import re
import shutil
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from tfwv.training import Settings, train

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = [
    "",
    ".data",
    ".export",
    ".layers",
    ".losses",
    ".models",
    ".optimizers",
    ".text",
    ".training",
    ".vectors",
]
PAIRS = [("man", "woman"), ("king", "queen"), ("france", "paris"), ("germany", "berlin"), ("italy", "rome")]


def sentences(count, seed):
    random = np.random.default_rng(seed)
    forms = ["The {} and the {} are in New York.", "I saw {} with {} today.", "A {} is not a {}!"]
    return "".join(random.choice(forms).format(*PAIRS[random.integers(5)]) + "\n" for _ in range(count))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    (folder / "corpus.txt").write_text(sentences(600, 0))
    (folder / "valid.txt").write_text(sentences(100, 1))
    questions = "".join(" ".join(first + second) + "\n" for first, second in permutations(PAIRS, 2))
    (folder / "questions-words.txt").write_text(": all\n" + questions)
    (folder / "wordsim353.tsv").write_text("".join(f"{a}\t{b}\t{i}\n" for i, (a, b) in enumerate(PAIRS)))
    train(folder / "corpus.txt", folder / "saved_models/wiki", Settings(dim=16), verbose=False)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, files, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http)([\w./-]+)[)#]", text):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    exec(compile("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), page.name, "exec"), {})


def test_docstring_examples():
    paths = [path for path in (ROOT / "tfwv").rglob("*.py") if ">>>" in path.read_text(encoding="utf-8")]
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]
    results = [doctest.testmod(importlib.import_module(module)) for module in modules]
    assert sum(result.attempted for result in results) > 3
    assert not any(result.failed for result in results)


@pytest.mark.parametrize("module", [f"tfwv{part}" for part in PUBLIC])
def test_every_public_name_has_a_docstring_with_an_example(module):
    module = importlib.import_module(module)
    public = {name: getattr(module, name) for name in module.__all__}
    code = {
        name: value for name, value in public.items() if inspect.isclass(value) or inspect.isfunction(value)
    }
    assert [name for name, value in code.items() if ">>>" not in (value.__doc__ or "")] == []
