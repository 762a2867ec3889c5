"""Every model from text to saved vectors, beside its peer.

python benchmarks/training.py CORPUS ... --pairs men.txt --pairs simverb.txt
"""

import json
import shlex
import tempfile
from itertools import repeat
from pathlib import Path

import click
import numpy as np
from harness import (
    EVALUATION_FILES,
    Result,
    evaluation_half,
    formatted,
    header,
    peer,
    row,
    tfwv,
    timed,
    write_lines,
)
from peers import CORES

PEERS = {
    "gensim skip-gram": ("gensim", "sg=1"),
    "gensim skip-gram, tuned": ("gensim", "sg=1 sample=1e-4 negative=10 window=8"),
    "gensim CBOW": ("gensim", "sg=0"),
    "gensim skip-gram, hierarchical": ("gensim", "sg=1 hs=1 negative=0"),
    "gensim CBOW, hierarchical": ("gensim", "sg=0 hs=1 negative=0"),
    "fastText": ("fasttext", ""),
}
#: name: (tfwv's flags, {peer: (target for its time over ours, target for our lead in mean score)})
CONTESTS = {
    "skipgram": ("", {"gensim skip-gram, tuned": (1, 0), "pWord2Vec": (1, 0), "gensim skip-gram": (7, 0)}),
    "skipgram-random": ("--initializer random", {"gensim skip-gram": (5, 0)}),
    "fast": ("--preset fast", {"gensim skip-gram": (20, 3), "fastText": (30, -1)}),
    "best": ("--preset best", {"fastText": (2, 5)}),
    "subwords": ("--subwords", {"fastText": (2, 0)}),
    "cbow": ("--model cbow", {"gensim CBOW": (4, 0)}),
    "cbow-random": ("--model cbow --initializer random", {"gensim CBOW": (3, 0)}),
    "glove": ("--model glove", {"GloVe in C": (15, 2)}),
    "skipgram-hierarchical": ("--objective hierarchical", {"gensim skip-gram, hierarchical": (2.5, 0)}),
    "cbow-hierarchical": ("--model cbow --objective hierarchical", {"gensim CBOW, hierarchical": (2, 0)}),
}
#: The stages of the peers that are programs, as in their demos but at dim 100. Each leaves vectors.txt.
PROGRAMS = {
    "GloVe in C": [
        "{0}/vocab_count -min-count 5 < {1} > vocab",
        "{0}/cooccur -memory 4 -vocab-file vocab -window-size 15 < {1} > cells",
        "{0}/shuffle -memory 4 < cells > shuffled",
        "{0}/glove -save-file vectors -threads {2} -input-file shuffled -vocab-file vocab -x-max 10 -iter 15 "
        "-vector-size 100 -binary 0",
    ],
    "pWord2Vec": [
        "{0}/pWord2Vec -train {1} -output vectors.txt -size 100 -window 5 -negative 5 -sample 1e-3 -iter 5 "
        "-min-count 5 -threads {2} -binary 0"
    ],
}
PATH = click.Path(exists=True, path_type=Path)


def program(name: str, build: Path, corpus: Path, folder: Path) -> Result:
    here, *names = (shlex.quote(str(path.resolve())) for path in (folder, build, corpus))
    stages = [f"cd {here} && exec {stage.format(*names, CORES)}" for stage in PROGRAMS[name]]
    results = [timed(["sh", "-c", stage], folder) for stage in stages]
    return Result(sum(r.seconds for r in results), max(r.gigabytes for r in results), folder / "vectors.txt")


class Table:
    """The figures of one corpus."""

    def __init__(self, corpus: Path, folder: Path, sets: list[Path], builds: dict[str, Path | None]) -> None:
        self.corpus, self.folder, self.sets, self.builds = corpus, folder, sets, builds
        # gensim and fastText cut long lines short, so the peers get the same text in lines of 1,000 tokens.
        self.lines = write_lines(corpus.read_text().split(), repeat(1000), folder / "lines.txt")
        self.figures: dict[str, dict] = {}
        header(
            corpus.stem,
            "seconds",
            "peak GB",
            "mean",
            "each set",
            "mean on the reporting half",
            "against the peer",
        )

    def contest(self, flags: str, targets: dict[str, tuple[float, float]], runs: int) -> None:
        """Our runs go before and after the peers', so that a drift in the machine's speed hits both sides."""
        ours = [self.measure(tfwv(self.corpus, self.folder, f"{flags} --seed 0"))]
        for name in (name for name in targets if name not in self.figures):
            if name in PEERS:
                self.add(name, self.measure(peer(PEERS[name][0], self.lines, self.folder, PEERS[name][1])))
            else:
                self.add(name, self.measure(program(name, self.builds[name], self.corpus, self.folder)))
        ours += [
            self.measure(tfwv(self.corpus, self.folder, f"{flags} --seed {seed}")) for seed in range(1, runs)
        ]
        median = sorted(ours, key=lambda run: run["seconds"])[len(ours) // 2]
        self.add(
            f"tfwv {flags}".strip(), median, "; ".join(self.versus(median, *each) for each in targets.items())
        )

    def measure(self, result: Result) -> dict:
        scores, half = result.scores(self.sets), result.scores(evaluation_half(self.folder, 1, self.sets))
        sizes = {"seconds": result.seconds, "gigabytes": result.gigabytes}
        return sizes | {"scores": scores, "mean": np.mean(scores), "half": np.mean(half)}

    def versus(self, ours: dict, name: str, target: tuple[float, float]) -> str:
        theirs = self.figures[name]
        speed, lead = theirs["seconds"] / ours["seconds"], ours["mean"] - theirs["mean"]
        worst = min(np.subtract(ours["scores"], theirs["scores"]))
        return f"{name}: {speed:.1f}× ({target[0]}×), {lead:+.1f} ({target[1]:+}), worst set {worst:+.1f}"

    def add(self, name: str, run: dict, versus: str = "") -> None:
        self.figures[name] = run
        sizes = f"{run['seconds']:.1f}", f"{run['gigabytes']:.2f}"
        row(name, *sizes, f"{run['mean']:.1f}", formatted(run["scores"]), f"{run['half']:.1f}", versus)


@click.command()
@click.argument("corpora", nargs=-1, required=True, type=PATH)
@click.option(
    "--pairs", multiple=True, type=PATH, help="A word-pair file beyond gensim's two; may be repeated."
)
@click.option("--only", multiple=True, type=click.Choice(list(CONTESTS)), help="May be repeated.")
@click.option("--without", multiple=True, type=click.Choice(list(PEERS)), help="Leaves out a slow peer.")
@click.option("--runs", default=3, help="Of each of tfwv's rows. The one with the median time is reported.")
@click.option("--glove", type=PATH, help="The build folder of stanfordnlp/GloVe.")
@click.option("--pword2vec", type=PATH, help="The build folder of IntelLabs/pWord2Vec.")
@click.option(
    "--json",
    "record",
    type=Path,
    help="Keeps the figures here, for chart.py; peers found there are not rerun.",
)
def main(corpora, pairs, only, without, runs, glove, pword2vec, record) -> None:
    figures = json.loads(record.read_text()) if record and record.exists() else {}
    for corpus in corpora:
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            builds = {"GloVe in C": glove, "pWord2Vec": pword2vec}
            table = Table(corpus, Path(scratch), [*EVALUATION_FILES, *pairs], builds)
            table.figures = figures.setdefault(corpus.stem, {})
            for name in only or CONTESTS:
                flags, targets = CONTESTS[name]
                present = (PEERS.keys() - without) | {peer for peer, build in builds.items() if build}
                table.contest(flags, {peer: targets[peer] for peer in targets if peer in present}, runs)
                if record:
                    record.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
