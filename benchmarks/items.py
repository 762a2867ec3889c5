"""Item vectors against their targets: items.py quality|speed|cold LOG..., or items.py batch|scale

A LOG is Online Retail's CSV file, or a text file in which a line is a user and then their items.
"""

import os
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

import harness
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import header, row
from item_logs import Query, Split, baselines, online_retail, sequences

from tfwv import WordVectors

FLAGS = "--column item --group-by session --preset items"
REPEATS = int(os.environ.get("REPEATS", 3))


def train(split: Split, folder: Path) -> WordVectors:
    return harness.tfwv(split.write(folder / "log.csv"), folder, FLAGS).vectors()


def recall(vectors: WordVectors, queries: list[Query], last: bool = False) -> float:
    histories = [history for history, _ in queries]
    known = [[item for item in history if item in vectors][-1 if last else 0 :] for history in histories]
    answers = vectors.recommend(known, exclude=histories)
    return 100 * np.mean([target in dict(found) for (_, target), found in zip(queries, answers, strict=True)])


def quality(splits: list[Split], folder: Path) -> None:
    header(
        "log", "queries", "popularity", "kNN, last item", "kNN, history", "tfwv, last item", "tfwv, history"
    )
    for split in splits:
        vectors = train(split, folder)
        scores = *baselines(split), recall(vectors, split.queries, last=True), recall(vectors, split.queries)
        row(split.name, f"{len(split.queries):,}", *(f"{score:.1f}" for score in scores))


def speed(splits: list[Split], folder: Path) -> None:
    header("log", "gensim, s", "tfwv, s", "ratio", "gensim's recall, through `recommend`")
    for split in splits:
        log, out = split.write(folder / "log.csv"), folder / "gensim.bin"
        command = [sys.executable, Path(__file__).with_name("item_peer.py"), log, out, *split.gensim.split()]
        runs = [
            (harness.timed(command, out, OPENBLAS_CORETYPE="Haswell"), harness.tfwv(log, folder, FLAGS))
            for _ in range(REPEATS)
        ]
        peer, ours = (median(run.seconds for run in side) for side in zip(*runs, strict=True))
        score = recall(WordVectors.load(out), split.queries)
        row(split.name, f"{peer:.1f}", f"{ours:.2f}", f"{peer / ours:.1f}×", f"{score:.1f}")


def averaged(vectors: WordVectors, attributes: dict[str, list[str]]) -> WordVectors:
    """Each cold item as the mean direction of the items that share an attribute with it."""
    holders, units = defaultdict(set), vectors.vectors * vectors.scale[:, None]
    for place, item in enumerate(vectors):
        for attribute in attributes.get(item, ()):
            holders[attribute].add(place)
    cold = {
        item: units[sorted(rows)].mean(0)
        for item, own in attributes.items()
        if item not in vectors and (rows := set().union(*(holders[attribute] for attribute in own)))
    }
    counts = np.pad(vectors.counts, (0, len(cold)))
    return WordVectors([*vectors, *cold], np.vstack([units, *cold.values()]), counts)


def cold(splits: list[Split], folder: Path) -> None:
    """A fifth of the items are taken out of training, and then compete with all the others."""
    header("log", "the cold item is", "queries", "average", "`with_attributes`", "ratio")
    for split in splits:
        items = sorted({item for session in split.sessions for item in session})
        hidden = set(np.random.default_rng(1).choice(items, len(items) // 5, replace=False).tolist())
        warm = [[item for item in session if item not in hidden] for session in split.sessions]
        vectors = train(replace(split, sessions=warm), folder)
        attributes = {item: split.attributes[item] for item in items if item in split.attributes}
        both = averaged(vectors, attributes), vectors.with_attributes(attributes)
        roles = {
            "the target": [(history, target) for history, target in split.queries if target in hidden],
            "the history": [
                (history[-1:], target) for history, target in split.queries if history[-1] in hidden
            ],
        }
        for role, queries in roles.items():
            plain, fitted = (recall(grown, queries) for grown in both)
            row(
                split.name,
                role,
                f"{len(queries):,}",
                f"{plain:.1f}",
                f"{fitted:.1f}",
                f"{fitted / plain:.1f}×",
            )


def batch(splits: list[Split], folder: Path) -> None:
    def seconds(call: Callable[..., object], queries: list) -> float:
        started = time.perf_counter()
        call(queries)
        return time.perf_counter() - started

    random, size = np.random.default_rng(0), 1_000_000
    vectors = WordVectors(
        range(size), random.standard_normal((size, 100), np.float32), random.zipf(1.5, size)
    )
    vectors.recommend([[0]])  # the first query works out the norms
    header("histories", "items in each", "`most_similar_batch`, s", "`recommend`, s", "ratio")
    for count, length in [(1, 10), (64, 10), (1000, 10), (1000, 200)]:
        histories = random.integers(size, size=(count, length)).astype(str).tolist()
        lasts = [history[-1] for history in histories]
        runs = [
            (seconds(vectors.most_similar_batch, lasts), seconds(vectors.recommend, histories))
            for _ in range(REPEATS)
        ]
        similar, ours = np.median(runs, axis=0)
        row(f"{count:,}", length, f"{similar:.3f}", f"{ours:.3f}", f"{ours / similar:.2f}")


def scale(splits: list[Split], folder: Path) -> None:
    """100M events of 10M sessions over 1M items. They are in no order, in 20 Parquet files."""
    random, events = np.random.default_rng(0), int(os.environ.get("EVENTS", 100_000_000))
    sessions, items = events // 10, events // 100
    homes = (items * random.random(sessions) ** 2).astype(np.int64)
    (folder / "log").mkdir()
    for part in range(20):
        session = random.integers(sessions, size=events // 20)
        item = (homes[session] + random.laplace(0, 30, len(session)).astype(np.int64)) % items
        table = {"session": session, "item": item, "time": random.integers(1 << 30, size=len(session))}
        pq.write_table(pa.table(table), folder / f"log/{part}.parquet")
    result = harness.tfwv(folder / "log", folder, f"{FLAGS} --order-by time")
    header("events", "items", "seconds", "peak GB")
    row(f"{events:,}", f"{len(result.vectors()):,}", f"{result.seconds:.0f}", f"{result.gigabytes:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed, cold, batch, scale)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    logs = [
        online_retail(path) if ".csv" in path.suffixes else sequences(path)
        for path in map(Path, sys.argv[2:])
    ]
    with tempfile.TemporaryDirectory() as scratch:
        parts[sys.argv[1]](logs, Path(scratch))
