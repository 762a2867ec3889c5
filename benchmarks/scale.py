"""Big batches, two workers and a corpus ten times the size.

python benchmarks/scale.py CORPUS men.txt simverb.txt
"""

import json
import socket
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from harness import (
    EVALUATION_FILES,
    Result,
    finish,
    formatted,
    header,
    row,
    start,
    tfwv,
    timed,
    train_command,
)


def two_workers(flags: str) -> Result:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]}
    command = train_command(corpus, folder / "run", f"--strategy multi-worker {flags}")
    started = time.perf_counter()
    workers = [
        start(
            ["taskset", "-c", index, *command],
            TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}),
        )
        for index in range(2)
    ]
    return [finish(worker, started, folder / "run") for worker in workers][0]  # noqa: RUF015


def report(name: str, result: Result) -> None:
    scores = result.scores([*EVALUATION_FILES, *sys.argv[2:]])
    row(name, f"{result.seconds:.1f}", f"{result.gigabytes:.2f}", f"{mean(scores):.1f}", formatted(scores))


with tempfile.TemporaryDirectory(dir=".") as scratch:
    folder, corpus = Path(scratch), Path(sys.argv[1])
    header("run", "seconds", "peak GB", "mean", "each set")
    for model in ("skipgram", "cbow"):
        report(f"{model} at a GPU's batch", tfwv(corpus, folder, f"--model {model} --batch-scale 32"))
    for flags in ("", "--epochs 12"):
        command = train_command(corpus, folder / "run", flags)
        report(f"one worker, one core {flags}", timed(["taskset", "-c", 0, *command], folder / "run"))
        report(f"two workers, a core each {flags}", two_workers(f"--average-every 4096 {flags}"))
    with (folder / "ten.txt").open("wb") as file:
        file.writelines([corpus.read_bytes() + b"\n"] * 10)
    report("`--preset fast`", tfwv(corpus, folder, "--preset fast"))
    report("the same, ten times over", tfwv(folder / "ten.txt", folder, "--preset fast --min-count 50"))
