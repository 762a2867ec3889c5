"""Loading, querying and evaluating vectors, beside gensim in one run: python benchmarks/vectors.py"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from tfwv import WordVectors
from tfwv.vectors.evaluation import ANALOGY_WORDS

QUESTIONS = datapath("questions-words.txt")
GENSIM_SIMILAR = (
    "import sys; from gensim.models import KeyedVectors; "
    "print(KeyedVectors.load(sys.argv[1], mmap='r').most_similar(sys.argv[2]))"
)


def generate(size: int, dim: int) -> WordVectors:
    """Random vectors, rounded as word2vec prints them, that cover every analogy question."""
    lines = Path(QUESTIONS).read_text().lower().splitlines()
    words = list(dict.fromkeys(word for line in lines if line[0] != ":" for word in line.split()))
    words += [f"word{i}" for i in range(size - len(words))]
    return WordVectors(words, np.random.default_rng(0).normal(0, 0.3, (len(words), dim)).round(6))


def seconds(job: Callable[[], object], repeats: int, clock: Callable[[], float]) -> float:
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def process(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


@click.command()
@click.option("--words", "size", default=400_000)
@click.option("--dim", default=100)
@click.option("--cpu-time", is_flag=True, help="Count CPU seconds, for a busy machine (not for processes).")
def main(size: int, dim: int, cpu_time: bool) -> None:
    clock = time.process_time if cpu_time else time.perf_counter

    def compare(measure: str, ours: Callable, theirs: Callable, target: str, repeats: int = 1) -> None:
        timer = time.perf_counter if "process" in measure else clock
        our_time, their_time = seconds(ours, repeats, timer), seconds(theirs, repeats, timer)
        print(f"| {measure} | {our_time:.3g} | {their_time:.3g} | {their_time / our_time:.1f}× | {target} |")

    ours = generate(size, dim)
    theirs = KeyedVectors(dim)
    theirs.add_vectors(ours.words, ours.vectors)
    batch = ours.words[:1000]
    assert [w for w, _ in ours.most_similar("king")] == [w for w, _ in theirs.most_similar("king")]

    print(f"{len(ours):,} × {dim} vectors\n")
    print("| measure | tfwv, s | gensim, s | ratio | target |\n| --- | --- | --- | --- | --- |")
    compare(
        "analogy evaluation",
        lambda: ours.evaluate(QUESTIONS),
        lambda: theirs.evaluate_word_analogies(QUESTIONS, restrict_vocab=ANALOGY_WORDS),
        "5×",
    )
    compare("one query", lambda: ours.most_similar("king"), lambda: theirs.most_similar("king"), "1×", 50)
    compare(
        "1,000 queries",
        lambda: ours.most_similar_batch(batch),
        lambda: [theirs.most_similar(word) for word in batch],
        "5×",
    )
    with tempfile.TemporaryDirectory() as folder:
        text, binary, run, pickle, scratch = (f"{folder}/{name}" for name in "abcde")
        compare(
            "save text", lambda: ours.save(text, "word2vec"), lambda: theirs.save_word2vec_format(scratch), ""
        )
        compare(
            "save binary",
            lambda: ours.save(binary, "word2vec-binary"),
            lambda: theirs.save_word2vec_format(scratch, binary=True),
            "",
        )
        load = KeyedVectors.load_word2vec_format
        compare("load text", lambda: WordVectors.load(text), lambda: load(text), "3×")
        compare("load binary", lambda: WordVectors.load(binary), lambda: load(binary, binary=True), "2×", 3)
        ours.save(run)
        theirs.save(pickle)
        compare(
            "`tfwv similar RUN`, whole process",
            process("-m", "tfwv", "similar", run, "king"),
            process("-c", GENSIM_SIMILAR, pickle, "king"),
            "under 1 s",
            3,
        )


if __name__ == "__main__":
    main()
