"""How training scales with the cores.

python benchmarks/cores.py speed CORPUS           one core and two, as whole processes
python benchmarks/cores.py profile CORPUS MODEL   the serial share and the scores, with the lanes of 16 cores
python benchmarks/cores.py feed CORPUS            the pipeline alone
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import click
from harness import EVALUATION_FILES, formatted, header, row, timed, train_command

import tfwv
from tfwv.threads import using_threads

MODELS = {"skip-gram": "", "CBOW": "--model cbow", "subwords": "--subwords", "GloVe": "--model glove"}
CORES = sorted(os.sched_getaffinity(0))
PATH = click.Path(exists=True, path_type=Path)


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("corpus", type=PATH)
@click.option("--only", multiple=True, type=click.Choice(list(MODELS)))
@click.option("--rounds", default=3, help="Of one core and then two. The one with the median ratio is shown.")
def speed(corpus: Path, only: tuple[str, ...], rounds: int) -> None:
    header(corpus.stem, "one core, s", "two cores, s", "speed")
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        for name in only or MODELS:
            command = train_command(corpus, out := Path(scratch, "run"), MODELS[name])
            pinned = [["taskset", "-c", ",".join(map(str, CORES[:n])), *command] for n in (1, 2)]
            times = [[timed(each, out).seconds for each in pinned] for _ in range(rounds)]
            one, two = sorted(times, key=lambda pair: pair[0] / pair[1])[rounds // 2]
            row(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×")


@main.command()
@click.argument("corpus", type=PATH)
@click.argument("model", type=click.Choice(["SkipGram", "CBOW"]))
@click.option("--pairs", multiple=True, type=PATH, help="A word-pair file beyond gensim's two.")
def profile(corpus: Path, model: str, pairs: tuple[Path, ...]) -> None:
    """Runs on one core, so that each second is one of work. After the first round, all that no lane does
    counts as serial. The estimate leaves what comes before, compiling and the SVD, as slow as on one core.
    """
    os.sched_setaffinity(0, CORES[:1])
    from tfwv.models.lanes import Lanes

    rounds, run = [], Lanes.side_by_side

    def timed_round(lanes: Lanes, calls: list) -> list:
        started = time.perf_counter()
        totals = run(lanes, calls)
        rounds.append((started, time.perf_counter(), len(calls)))
        return totals

    Lanes.side_by_side = timed_round
    text = tfwv.Corpus.from_files(corpus)
    trained = getattr(tfwv.models, model)(text.vocabulary)
    trained.compile()
    with using_threads(16):
        started = time.perf_counter()
        trained.fit(tfwv.data.windows(text), verbose=0)
    ended, (_, compiled, _), *rounds = time.perf_counter(), *rounds
    serial = ended - compiled - sum(stop - start for start, stop, _ in rounds)
    predicted = compiled - started + serial + sum((stop - start) / width for start, stop, width in rounds)
    vectors = trained.word_vectors()
    scores = [100 * vectors.evaluate(path).score for path in (*EVALUATION_FILES, *pairs)]
    header("run", "lanes", "fit, s", "serial", "with a core for each lane, s", "mean", "each set")
    times = f"{ended - started:.1f}", f"{serial / (ended - compiled):.1%}", f"{predicted:.1f}"
    row(
        f"{model}, {corpus.stem}",
        trained.engine.lanes,
        *times,
        f"{sum(scores) / len(scores):.1f}",
        formatted(scores),
    )


@main.command()
@click.argument("corpus", type=PATH)
@click.option("--cores", type=int, hidden=True)
def feed(corpus: Path, cores: int | None) -> None:
    """At the batch of a GPU."""
    if cores is None:
        header("cores", "million centers a second")
        for count in range(1, len(CORES) + 1):
            os.spawnv(os.P_WAIT, sys.executable, [sys.executable, *sys.argv, "--cores", str(count)])
        return
    os.sched_setaffinity(0, CORES[:cores])
    dataset = tfwv.data.windows(tfwv.Corpus.from_files(corpus), batch_size=32_768).batch(64)
    centers = sum(int((stack["centers"].numpy() != 0).sum()) for stack in dataset)
    started = time.perf_counter()
    for _ in dataset.repeat(5):
        pass
    row(cores, f"{5 * centers / (time.perf_counter() - started) / 1e6:.1f}")


if __name__ == "__main__":
    main()
