"""The defaults learn real text. A tenth of a learning rate, or raw counts in the SVD, fails this."""

import os
import subprocess
import sys

import numpy as np

import tfwv
from tfwv.text.demo import docstrings

#: Words that are each other's kin in the demo corpus. Model-labelled.
KIN = (
    "adam rmsprop, row column, width height, float32 float64, true false, minimum maximum, left right, "
    "sine cosine, rows columns, int32 int64, lower upper, training inference, gpu cpu, input output, "
    "first second, read write, real imaginary, mean variance, start end, greater less, add subtract"
)


def kinship(vectors):
    """The mean reciprocal rank of each word's kin."""
    pairs = [pair.split()[::way] for pair in KIN.split(", ") for way in (1, -1)]
    found = vectors.most_similar_batch([word for word, _ in pairs], top=100)
    ranks = [[word for word, _ in near] + [kin] for near, (_, kin) in zip(found, pairs, strict=True)]
    return np.mean([1 / (1 + near.index(kin)) for near, (_, kin) in zip(ranks, pairs, strict=True)])


def test_the_demo_trains_quietly_and_well_and_says_what_to_do_next(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("TF_CPP", "XLA_FLAGS"))}
    command = [sys.executable, "-m", "tfwv", "train", "--out", tmp_path / "my demo"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert kinship(tfwv.WordVectors.load(tmp_path / "my demo")) > 0.57  # seeds give 0.62 to 0.79
    assert "rmsprop" in done.stdout.splitlines()[0]
    assert f"tfwv similar '{tmp_path / 'my demo'}' adam" in done.stdout
    assert all(part in done.stderr for part in ("covers 9", "words/s", "loss", "left"))
    lines = filter(str.strip, done.stderr.splitlines())
    assert all(line.startswith(("The demo", "Reading", "Training")) for line in lines)


def test_the_svd_learns_the_demo():
    assert kinship(tfwv.train(docstrings(), model="svd", verbose=False)) > 0.6
