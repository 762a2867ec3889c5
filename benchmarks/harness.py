"""Running tfwv and its peers as whole processes, and scoring what they save."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gensim.test.utils import datapath

from tfwv import WordVectors

EVALUATION_FILES = [datapath(name) for name in ("questions-words.txt", "wordsim353.tsv", "simlex999.txt")]
# gensim holds this process to Python 3.13. TFWV_PYTHON can name another for our side.
PYTHON = os.environ.get("TFWV_PYTHON", sys.executable)
PEERS = Path(__file__).with_name("peers.py")


@dataclass
class Result:
    seconds: float
    gigabytes: float
    path: Path

    def vectors(self) -> WordVectors:
        return WordVectors.load(self.path)

    def scores(self, files: Iterable[str | Path] = EVALUATION_FILES) -> list[float]:
        """In points: analogy accuracy, and 100 times each Spearman's correlation."""
        vectors = self.vectors()
        return [100 * vectors.evaluate(path).score for path in files]


def evaluation_half(folder: Path, half: int, files: Iterable[str | Path] = EVALUATION_FILES) -> list[Path]:
    """Every other item of each evaluation file. Half 0 is for choosing settings, half 1 for reporting."""
    paths = []
    for source in map(Path, files):
        lines = source.read_text().splitlines(keepends=True)
        paths.append(folder / f"{half}-{source.name}")
        paths[-1].write_text(
            "".join(line for i, line in enumerate(lines) if i % 2 == half or line[0] in ":#")
        )
    return paths


def start(command: Iterable[object], **variables: str) -> subprocess.Popen:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*map(str, command)], env=os.environ | variables, **quiet)


def finish(process: subprocess.Popen, started: float, path: Path) -> Result:
    kilobytes = 0
    while process.poll() is None:  # getrusage would report this process's own peak if that were higher
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            kilobytes = int(found[1])
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"Failed: {shlex.join(process.args)}")
    return Result(time.perf_counter() - started, kilobytes * 1024 / 1e9, path)


def timed(command: Iterable[object], path: Path, **variables: str) -> Result:
    started = time.perf_counter()
    return finish(start(command, **variables), started, path)


def train_command(corpus: Path, out: Path, flags: str) -> list[object]:
    return [PYTHON, "-m", "tfwv", "train", corpus, "--out", out, "--overwrite", *flags.split()]


def tfwv(corpus: Path, folder: Path, flags: str = "") -> Result:
    return timed(train_command(corpus, folder / "run", flags), folder / "run")


def peer(name: str, corpus: Path, folder: Path, settings: str = "") -> Result:
    """Runs gensim or fasttext with settings such as "sg=1 hs=1"."""
    out = folder / f"{name}.bin"
    # With AVX-512, OpenBLAS's own choice of kernel is slower for gensim than this one.
    kernel = {"OPENBLAS_CORETYPE": "Haswell"} if os.uname().machine == "x86_64" else {}
    return timed([sys.executable, PEERS, name, corpus, out, *settings.split()], out, **kernel)


def write_lines(tokens: Iterable[str], lengths: Iterable[int], path: Path) -> Path:
    tokens = iter(tokens)
    with path.open("w", encoding="utf-8") as file:
        for length in lengths:
            if not (line := " ".join(islice(tokens, length))):
                break
            print(line, file=file)
    return path


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def formatted(scores: Iterable[float]) -> str:
    return " / ".join(f"{score:.1f}" for score in scores)
