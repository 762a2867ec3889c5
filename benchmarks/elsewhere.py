"""The defaults beside the peers', on inputs they were not tuned to.

python benchmarks/elsewhere.py CORPUS [OTHER_TEXT ...]
"""

import sys
import tempfile
from itertools import repeat
from pathlib import Path

import numpy as np
from harness import Result, formatted, header, peer, row, tfwv, write_lines

from tfwv.text import Tokenizer

#: tfwv's flags, and the peer with its settings.
MODELS = {
    "skipgram": ("", "gensim", "sg=1"),
    "cbow": ("--model cbow", "gensim", "sg=0"),
    "hierarchical": ("--model cbow --objective hierarchical", "gensim", "sg=0 hs=1 negative=0"),
    "subwords": ("--subwords", "fasttext", ""),
    "glove": ("--model glove", None, ""),
    "lm": ("--model lm", None, ""),
}
random = np.random.default_rng(0)
ANGLES = random.uniform(0, 2 * np.pi, 50)


def draw_baskets(count: int, random: np.random.Generator) -> list[np.ndarray]:
    """Baskets of 3 to 12 out of 50 items on a circle. A basket's items are near one point of it."""
    logits = 2 * np.cos(random.uniform(0, 2 * np.pi, (count, 1)) - ANGLES) - np.log(np.arange(1, 51))
    chosen = np.argsort(-logits - random.gumbel(size=logits.shape))
    return [random.permutation(basket[: random.integers(3, 13)]) for basket in chosen]


def baskets(path: Path) -> Path:
    drawn = draw_baskets(400_000, random)
    return write_lines(map(str, np.concatenate(drawn)), map(len, drawn), path)


def basket_score(result: Result) -> str:
    """How well cosine follows true nearness, and how often the rest of a new basket predicts an item."""
    vectors, (first, second) = result.vectors(), np.triu_indices(50, 1)
    found = [vectors.similarity(a, b) for a, b in zip(first, second, strict=True)]
    correlation = np.corrcoef(found, np.cos(ANGLES[first] - ANGLES[second]))[0, 1]
    held_out = draw_baskets(10_000, np.random.default_rng(1))
    hits = [str(basket[0]) in dict(vectors.most_similar(basket[1:].tolist())) for basket in held_out]
    return f"r {correlation:.3f}, recall@10 {np.mean(hits):.3f}"


def english_score(result: Result) -> str:
    return formatted(result.scores())


def contest(
    name: str,
    ours: Path,
    theirs: Path,
    score=None,
    flags: str = "",
    settings: str = "",
    models: str = "skipgram",
) -> None:
    for model in models.split():
        model_flags, rival, rival_settings = MODELS[model]
        results = [tfwv(ours, folder, f"{model_flags} {flags}")]
        results += [peer(rival, theirs, folder, f"{rival_settings} {settings}")] if rival else []
        seconds, scores = [f"{r.seconds:.1f}" for r in results], [score(r) if score else "" for r in results]
        blank = [""] * (not rival)
        row(name, model, *seconds, *blank, *scores, *blank)


with tempfile.TemporaryDirectory(dir=".") as scratch:
    folder, tokens = Path(scratch), Path(sys.argv[1]).read_text().split()
    header("input", "model", "tfwv seconds", "peer's seconds", "tfwv's scores", "peer's scores")
    for path in map(Path, sys.argv[2:]):  # the peers are given these already tokenized
        lines = [Tokenizer().tokenize(line) for line in path.read_text().splitlines()]
        ready = write_lines(
            (word for line in lines for word in line), filter(None, map(len, lines)), folder / "a.txt"
        )
        if "wiki" in path.name:
            contest(path.name, path, ready, english_score, models="skipgram cbow")
        else:
            contest(path.name, path, ready, models="skipgram subwords")
    path = write_lines(tokens[:3_000_000], random.integers(3, 11, 10**6), folder / "a.txt")
    contest("3M tokens, in lines of 3 to 10", path, path, english_score, models="skipgram cbow glove")
    contest("3M items in baskets, of 50 kinds", baskets(path), path, basket_score)
    contest("50,000 tokens", write_lines(tokens[:50_000], repeat(1000), path), path, english_score)
    contest("100 lines", write_lines(tokens, repeat(20, 100), path), path, models="skipgram cbow subwords lm")
    write_lines(tokens[:1_000_000], repeat(1000), path)
    both = "skipgram cbow"
    contest("1M tokens, dim 300", path, path, english_score, "--dim 300", "vector_size=300", both)
    contest("1M tokens, window 15", path, path, english_score, "--window 15", "window=15", both)
    (folder / "many").mkdir()
    for index in range(5000):
        write_lines(tokens[200 * index : 200 * index + 200], [200], folder / "many" / f"{index}.txt")
    contest("1M tokens in 5,000 files (gensim: in one)", folder / "many", path, english_score)
    write_lines(map(str, random.permutation(3_000_000) % 1_000_000), repeat(1000), path)
    once = "--min-count 1 --epochs 1", "min_count=1 epochs=1"
    contest("3M tokens, 1M words, 1 epoch", path, path, None, *once, "skipgram cbow hierarchical")
