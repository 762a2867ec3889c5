import json
from collections import Counter
from dataclasses import astuple
from math import log2, sqrt

import numpy as np
import pytest
from click.testing import CliRunner

from tfwv import WordVectors
from tfwv.cli import cli
from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io import events
from tfwv.items import held_out, knn
from tfwv.items.attribute_table import read_attributes
from tfwv.items.held_out import HeldOut, hold_out
from tfwv.text import RESERVED


@pytest.fixture
def ring():
    """Items 0 to 9 at growing angles, 0 the most popular: from 3, the nearest are 2, 4, 1, 5."""
    angles = np.arange(10) ** 1.01 / 5
    return WordVectors(range(10), np.c_[np.cos(angles), np.sin(angles)], 1000 - np.arange(10))


def test_a_worked_example(ring):
    result = ring.evaluate_sessions([[3, 2], [3, 1], [3, 9], [3, "new"], [7]], top=3)
    assert (result.queries, result.unknown_targets) == (4, 1)
    assert astuple(result.vectors) == pytest.approx((2 / 4, (1 + 1 / 2) / 4, (1 + 1 / 3) / 4, 3 / 10))
    assert astuple(result.popularity) == pytest.approx(
        (2 / 4, (1 / 2 + 1 / log2(3)) / 4, (1 / 3 + 1 / 2) / 4, 0.3)
    )


def test_knn_never_sees_a_target(ring):
    result = ring.evaluate_sessions([[8, 9]] * 20, top=1)
    assert (result.baselines_from, result.knn.recall) == ("log", 0)
    assert ring.evaluate_sessions([[8, 9], [8, 9, 5]], top=1).knn.recall == 0.5


def test_neighbors_match_a_plain_count(monkeypatch):
    for name, value in {"_MOST": 4, "_FEWEST": 4, "_IN_ALL": 100, "_CHUNK": 50}.items():
        monkeypatch.setattr(knn, name, value)
    sessions = np.random.default_rng(0).integers(30, size=(60, 14)).astype(str).tolist()
    pairs, totals = Counter(), Counter()
    for session in sessions:
        for (i, a), (j, b) in ((x, y) for x in enumerate(session) for y in enumerate(session)):
            if a != b and abs(i - j) <= 10:
                pairs[a, b] += 1 / abs(i - j)
                totals[a] += 1 / abs(i - j)
    corpus = Corpus.from_tokens(sessions, min_count=1, markers=False)
    found, words = knn.count_neighbors(corpus), corpus.vocabulary.words[RESERVED:]
    for row, a in enumerate(words):
        similar = Counter({b: pairs[a, b] / sqrt(totals[a] * totals[b]) for b in words})
        own = {words[other]: similarity for _, other, similarity in found[found["item"] == row].tolist()}
        assert own == pytest.approx(dict(similar.most_common(4)), rel=1e-5)


def test_merged_neighbors_are_those_of_both_logs():
    def counted(sessions, **options):
        corpus = Corpus.from_tokens(sessions, min_count=1, markers=False, **options)
        table = np.ones((len(corpus.vocabulary), 1))
        return corpus, WordVectors.from_vocabulary(
            corpus.vocabulary, table, neighbors=knn.count_neighbors(corpus)
        )

    def named(vectors, neighbors):
        return {(vectors.words[a], vectors.words[b]): similarity for a, b, similarity in neighbors.tolist()}

    first, second = [["a", "b"], ["a", "c"], ["a", "b"]], [["c", "d"], ["c", "a"]]
    old, both = counted(first)[1], counted(first + second)[1]
    corpus, new = counted(second, extend=old.vocabulary)
    assert named(new, knn.merge_neighbors(old, new, corpus.counts)) == pytest.approx(
        named(both, both.neighbors)
    )


def test_a_run_keeps_its_neighbors_and_the_command_uses_them(ring, tmp_path):
    ring.neighbors = knn.count_neighbors(Corpus.from_tokens([[8, 9]], vocabulary=ring.vocabulary))
    ring.save(tmp_path / "run")
    (tmp_path / "log.csv").write_text("visit,sku,time\na,9,2\nb,1,1\na,8,1\nb,new,3\n")
    command = ["evaluate", f"{tmp_path}/run", f"{tmp_path}/log.csv", "--column=sku", "--group-by=visit"]
    command += ["--order-by=time", "--top=1"]
    result = json.loads(CliRunner().invoke(cli, [*command, "--json"]).stdout)
    assert (result["baselines_from"], result["knn"]["recall"], result["popularity"]["recall"]) == (
        "training",
        0.5,
        0,
    )
    assert "recall@1" in CliRunner().invoke(cli, command).stdout


def test_a_split_by_time_asks_only_for_later_targets(monkeypatch):
    monkeypatch.setattr(events, "_BATCH", 2)
    log = {"user": list("uuuvvwww"), "item": list("abcdeaba"), "time": [1, 2, 6, 1, 2, 1, 2, 7]}
    held = HeldOut.read(log, column="item", group_by="user", order_by="time", split_at=5)
    assert (held.histories, held.targets) == ([["a", "b"]], ["c"])
    assert held.past == [["a", "b"], ["d", "e"], ["a", "b"]]


def test_many_sessions_are_sampled_evenly(monkeypatch):
    monkeypatch.setattr(held_out, "MOST_QUERIES", 5)
    assert HeldOut.read([["a", n] for n in range(18)]).targets == ["0", "4", "8", "12", "16"]


def test_scoring_the_training_log_is_pointed_out():
    vectors = WordVectors("abc", np.eye(3), [2, 1, 1])
    with pytest.warns(UserWarning, match="these very events"):
        vectors.evaluate_sessions([["a", "b"], ["a", "c"]])


@pytest.mark.parametrize("sessions", [[["x", "y"]], [[1], [2, 2]], ["1 2"]])
def test_sessions_that_cannot_be_scored_are_refused(ring, sessions):
    with pytest.raises(InputError):
        ring.evaluate_sessions(sessions)


def test_held_out_targets_leave_the_corpus_and_its_counts():
    corpus = Corpus.from_tokens([["a", "b", f"last{n}"] for n in range(90)], min_count=1, markers=False)
    rest, held = hold_out(corpus)
    assert (held.histories, held.targets) == ([["a", "b"]] * 30, [f"last{n}" for n in range(0, 90, 3)])
    hidden = [corpus.vocabulary.index[target] for target in held.targets]
    assert np.setdiff1d(corpus.read(0, corpus.size), rest.read(0, rest.size)).tolist() == sorted(hidden)
    assert not rest.vocabulary.counts[hidden].any()
    assert corpus.vocabulary.counts[hidden].all()


def test_a_table_of_attributes(tmp_path):
    (tmp_path / "items.csv").write_text("genres,SKU,price\nAction|Comedy,007,2.5\nDrama,007,\n,8,\n")
    genres = ["genres=action|comedy", "genres=action", "genres=comedy", "genres=drama"]
    assert read_attributes(tmp_path / "items.csv", "sku") == {"007": [*genres, "price=2.5"]}
    assert read_attributes(tmp_path / "items.csv", "sku", ["genres"]) == {"007": genres}
    assert read_attributes({"id": [1], "tags": [["Big Cat"]]}, "sku") == {"1": ["tags=Big Cat"]}
    with pytest.raises(InputError, match="color"):
        read_attributes(tmp_path / "items.csv", "sku", ["color"])
