"""The examples and pipelines run, and show what they say they show."""

import json
import math
import os
import re
import runpy
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import tfwv
from tests.toy import TOPICS

ROOT = Path(__file__).parents[1]
PERCENTAGES = ["basket_embeddings", "click_sessions", "text_classifier"]


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])
    return lambda name: (
        runpy.run_path(ROOT / "examples" / f"{name}.py", run_name="__main__"),
        capsys.readouterr().out,
    )


def test_every_example_has_a_test():
    names = {path.stem for path in (ROOT / "examples").glob("*.py")}
    assert names == {
        *PERCENTAGES,
        "attention_encoder",
        "lstm_language_model",
        "paragraph_vectors",
        "pure_optimization",
    }


@pytest.mark.parametrize("name", PERCENTAGES)
def test_it_reports_a_high_score(name, run_example):
    assert int(re.search(r"(\d+)%", run_example(name)[1])[1]) > 90


def test_the_lstm_learns_to_count(run_example):
    assert "17 and one make 18" in run_example("lstm_language_model")[1]


def test_attention_finds_the_topics(run_example):
    result, _ = run_example("attention_encoder")
    for topic in result["TOPICS"]:
        assert {word for word, _ in result["vectors"].most_similar(topic[0], top=2)} == set(topic[1:])


def test_paragraph_vectors_put_texts_of_a_topic_together(run_example):
    table = run_example("paragraph_vectors")[0]["table"][:300]
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    nearest = np.argsort(table @ table.T)[:, -10:]
    assert (nearest % 3 == np.arange(300)[:, None] % 3).all()


def test_pure_optimization_reaches_the_conditional_entropy(run_example):
    result, _ = run_example("pure_optimization")
    pairs = Counter()
    for sentence in result["SENTENCES"]:
        words = ["<start>", *sentence.lower()[:-1].split(), ".", "<end>"]
        pairs.update([*pairwise(words), *pairwise(words[::-1])])
    totals = Counter(center for center, _ in pairs.elements())
    entropy = -sum(n * math.log(n / totals[center]) for (center, _), n in pairs.items()) / pairs.total()
    assert 0 < result["losses"][-1] - entropy < 0.01
    assert set(sorted(result["after"], key=result["after"].get)[-5:]) == {"they", "she", "you", "we", "not"}
    assert Path("loss.png").read_bytes().startswith(b"\x89PNG")


def run_pipeline(name, *arguments, path=Path(sys.executable).parent):
    environment = os.environ | {"PATH": f"{path}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", ROOT / "pipelines" / f"{name}.sh", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


@pytest.fixture
def ratings(tmp_path):
    rated = [(topic[0], other[1], int(topic is other)) for topic in TOPICS[:2] for other in TOPICS[:2]]
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in rated))
    return tmp_path / "pairs.tsv"


def test_the_end_to_end_pipeline(topics_file, ratings, tmp_path):
    run_pipeline("end_to_end", topics_file, ratings, tmp_path / "job", "--model", "lm", "--dim", "16")
    assert json.loads((tmp_path / "job/scores.json").read_text())[0]["score"] > 0.8
    assert len(tfwv.WordVectors.load(tmp_path / "job/vectors.bin")) == 40
    [served] = (tmp_path / "job/serving").iterdir()
    assert b"next_words" in (served / "saved_model.pb").read_bytes()


def test_the_tuning_pipeline(topics_file, ratings, tmp_path):
    output = run_pipeline(
        "tuning", topics_file, ratings, ratings, tmp_path / "best", "--trials", "1", "--model", "svd"
    )
    assert "spearman 0.89" in output  # the most that two ratings allow


def test_the_multi_worker_pipeline_describes_its_cluster(tmp_path):
    (tmp_path / "tfwv").write_text('#!/bin/sh\necho "$TF_CONFIG"\n')
    (tmp_path / "tfwv").chmod(0o755)
    output = run_pipeline("multi_worker", "127.0.0.1:1,127.0.0.1:2", "1", "corpus", "run", path=tmp_path)
    cluster = {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}
    assert json.loads(output) == {"cluster": cluster, "task": {"type": "worker", "index": 1}}
