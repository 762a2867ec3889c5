"""Every model from text to saved vectors, beside its peer: python benchmarks/training.py CORPUS"""

import json
import shlex
import tempfile
import time
from itertools import repeat
from pathlib import Path

import click
import numpy as np
from harness import Result, evaluation_half, formatted, header, peer, row, tfwv, timed, write_lines
from peers import CORES

PEERS = {
    "gensim skip-gram": ("gensim", "sg=1"),
    "gensim CBOW": ("gensim", "sg=0"),
    "gensim skip-gram, hierarchical": ("gensim", "sg=1 hs=1 negative=0"),
    "gensim CBOW, hierarchical": ("gensim", "sg=0 hs=1 negative=0"),
    "fastText": ("fasttext", ""),
}
#: name: (tfwv's flags, the peer, the target for its time divided by ours)
CONTESTS = {
    "skipgram": ("", "gensim skip-gram", 5),
    "fast": ("--preset fast", "gensim skip-gram", 10),
    "nce": ("--objective nce", "gensim skip-gram", None),
    "sampled-softmax": ("--objective sampled-softmax", "gensim skip-gram", None),
    "cbow": ("--model cbow", "gensim CBOW", 2),
    "positions": ("--model cbow --position-dims 40", "gensim CBOW", None),
    "skipgram-hierarchical": ("--objective hierarchical", "gensim skip-gram, hierarchical", 2),
    "cbow-hierarchical": ("--model cbow --objective hierarchical", "gensim CBOW, hierarchical", 2),
    "subwords": ("--subwords", "fastText", 2),
    "best": ("--preset best", "fastText", 1),
    "glove": ("--model glove", "GloVe", 5),
}


def reference_glove(programs: Path, corpus: Path, folder: Path) -> Result:
    """The four stages of stanfordnlp/GloVe, as in its demo but at dim 100."""
    stages = [
        "{0}/vocab_count -min-count 5 < {1} > vocab",
        "{0}/cooccur -memory 4 -vocab-file vocab -window-size 15 < {1} > cells",
        "{0}/shuffle -memory 4 < cells > shuffled",
        "{0}/glove -save-file glove -threads {2} -input-file shuffled -vocab-file vocab -x-max 10 -iter 15 "
        "-vector-size 100 -binary 0",
    ]
    here, *names = (shlex.quote(str(path.resolve())) for path in (folder, programs, corpus))
    results = [
        timed(["sh", "-c", f"cd {here} && exec {stage.format(*names, CORES)}"], folder) for stage in stages
    ]

    from tfwv.data import CooccurrenceMatrix, Corpus

    ids = Corpus.from_files(corpus)
    started = time.perf_counter()
    CooccurrenceMatrix.count(ids)
    ours, theirs = time.perf_counter() - started, results[1].seconds + results[2].seconds
    click.echo(f"Counting alone: tfwv {ours:.1f} s, cooccur and shuffle {theirs:.1f} s.", err=True)
    return Result(sum(r.seconds for r in results), max(r.gigabytes for r in results), folder / "glove.txt")


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(CONTESTS)), help="May be repeated.")
@click.option("--seeds", default=3, help="Runs of tfwv's skip-gram and fast preset to average.")
@click.option(
    "--glove", type=click.Path(exists=True, path_type=Path), help="stanfordnlp/GloVe's build folder."
)
@click.option("--json", "record", type=Path, help="Adds the figures to this file, for chart.py.")
def main(corpus: Path, only: tuple[str, ...], seeds: int, glove: Path | None, record: Path | None) -> None:
    figures: dict[str, list[float]] = {}

    def measure(name: str, runs: list[list[float]], *versus: object) -> None:
        seconds, gigabytes, *scores = figures[name] = np.mean(runs, 0).tolist()
        if versus:
            versus = (f"{figures[str(versus[0])][0] / seconds:.1f}×", f"{versus[1]}×" if versus[1] else "")
        row(
            name,
            f"{seconds:.1f}",
            f"{gigabytes:.2f}",
            formatted(scores[:3]),
            formatted(scores[3:]),
            *versus or ("", ""),
        )
        if record:
            earlier = json.loads(record.read_text()) if record.exists() else {}
            record.write_text(json.dumps(earlier | figures))

    def summary(result: Result) -> list[float]:
        return [
            result.seconds,
            result.gigabytes,
            *result.scores(),
            *result.scores(evaluation_half(folder, 1)),
        ]

    with tempfile.TemporaryDirectory(dir=".") as scratch:
        folder = Path(scratch)
        # gensim and fastText cut long lines short, so they get the same text in lines of 1,000 tokens.
        lines = write_lines(corpus.read_text().split(), repeat(1000), folder / "lines.txt")
        header(
            "run",
            "seconds",
            "peak GB",
            "analogies / WS-353 / SimLex",
            "on the reporting half",
            "speed",
            "target",
        )
        for name in only or CONTESTS:
            flags, rival, target = CONTESTS[name]
            if rival == "GloVe" and glove is None:
                click.echo(
                    "No --glove folder: comparing with gensim's skip-gram, 3.5× as fast as GloVe.", err=True
                )
                rival, target = "gensim skip-gram", round(5 / 3.5, 1)
            if rival not in figures:
                if rival == "GloVe":
                    measure(rival, [summary(reference_glove(glove, corpus, folder))])
                else:
                    measure(rival, [summary(peer(PEERS[rival][0], lines, folder, PEERS[rival][1]))])
            count = seeds if name in ("skipgram", "fast") else 1
            runs = [summary(tfwv(corpus, folder, f"{flags} --seed {seed}")) for seed in range(count)]
            measure(f"tfwv {flags}".strip(), runs, rival, target)


if __name__ == "__main__":
    main()
