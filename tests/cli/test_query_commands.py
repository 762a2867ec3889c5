import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tfwv import WordVectors
from tfwv.cli import main
from tfwv.vectors.run import write_run

TABLE = {"man": [1, 0, 0], "king": [1, 1, 0], "woman": [0, 0, 1], "queen": [0, 1, 1], "a\x1b[2J": [1, -1, 0]}


@pytest.fixture
def tfwv(tmp_path, monkeypatch, capsys):
    """Runs a command beside a run named `run`, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    write_run("run", WordVectors(TABLE, list(TABLE.values())), {"history": {"loss": [3, 2]}})

    def tfwv(command):
        with pytest.raises(SystemExit) as exit:
            main(command.split())
        return exit.value.code, *capsys.readouterr()

    return tfwv


def test_similar(tfwv):
    assert tfwv("similar run King --top 2") == (0, "man    0.7071\nqueen  0.5000\n", "")
    assert json.loads(tfwv("similar run king --top 1 --json")[1]) == [
        {"word": "man", "score": pytest.approx(0.5**0.5)}
    ]
    assert "a\\x1b[2J" in tfwv("similar run king")[1]


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogy(tfwv, method):
    assert json.loads(tfwv(f"analogy run man king woman --json --method {method}")[1])[0]["word"] == "queen"


def test_evaluate(tfwv):
    Path("questions.txt").write_text(": royal\nman king woman queen\nman king boy prince\n")
    Path("pairs.csv").write_text("king,man,9\nking,queen,8\nking,woman,1\n")
    assert tfwv("evaluate run questions.txt pairs.csv")[1].splitlines() == [
        "questions: accuracy 1.0000, coverage 50.0% (1 of 2)",
        "  royal: accuracy 1.0000, coverage 50.0% (1 of 2)",
        "pairs: spearman 1.0000, coverage 100.0% (3 of 3)",
    ]
    (result,) = json.loads(tfwv("evaluate run questions.txt --json")[1])
    assert (result["file"], result["score"], result["coverage"]) == ("questions.txt", 1, 0.5)


def test_export_replaces_only_when_told(tfwv):
    assert tfwv("export run out.txt --format word2vec --limit 1")[:2] == (0, "")
    assert tfwv("export run out.txt --format glove")[0] == 1
    assert Path("out.txt").read_text() == "1 3\nman 1 0 0\n"
    assert tfwv("export run out.txt --format glove --limit 2 --overwrite")[0] == 0
    assert Path("out.txt").read_text() == "man 1 0 0\nking 1 1 0\n"


def test_export_goes_by_the_suffix_and_can_leave_keys_out(tfwv):
    WordVectors(["new york", "paris"], [[1, 0], [0, 1]]).save("cities")
    assert "--skip-bad-keys" in tfwv("export cities out.vec")[2]
    assert tfwv("export cities out.vec --skip-bad-keys")[2].splitlines() == [
        "Warning: Left out 1 of the 2 keys, such as 'new york', which this format cannot hold.",
        "Wrote 1 words of 2 dimensions to out.vec (word2vec).",
    ]
    assert Path("out.vec").read_text() == "1 2\nparis 0 1\n"


def test_export_can_fit_vectors_first(tfwv):
    Path("things.csv").write_text("item,kind\nking,royal\nman,plain\nprince,royal\n")
    assert tfwv("export run out --format run --attributes things.csv --spelling --for-texts")[0] == 0
    fitted = WordVectors.load("run").with_attributes({"king": "royal", "man": "plain", "prince": "royal"})
    words = ["prince", "kings"]
    assert WordVectors.load("out")[words] == pytest.approx(
        fitted.with_subwords().for_texts()[words], abs=1e-4
    )


def test_words_that_the_terminal_cannot_show_are_escaped(tfwv, monkeypatch):
    WordVectors(["cat", "да", "é"], [[1, 0], [2, 0], [0, 1]]).save("russian")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "cp1252"))
    assert tfwv("similar russian cat")[0] == 0
    assert shown.getvalue().split() == [rb"\u0434\u0430", b"1.0000", b"\xe9", b"0.0000"]


def test_plot_names_the_extra_that_it_needs(tfwv, monkeypatch):
    monkeypatch.delattr("tfwv.vectors.plots", raising=False)
    monkeypatch.delitem(sys.modules, "tfwv.vectors.plots", raising=False)
    monkeypatch.setitem(sys.modules, "adjustText", None)
    assert "tfwv[plot]" in tfwv("plot run out.png")[2]


@pytest.mark.parametrize("arguments", ["", "king woman", "--loss"])
def test_plot(tfwv, arguments):
    assert tfwv(f"plot run out.png {arguments}") == (0, "", "Wrote out.png.\n")
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_a_warning_is_one_line(tfwv):
    Path("twice.txt").write_text("a 1 0\na 1 1\nb 0 1\n")
    _, output, errors = tfwv("similar twice.txt a")
    assert output == "b  0.0000\n"
    assert errors == "Warning: twice.txt: 1 of the rows repeat a key, such as 'a'. The first is kept.\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("similar run kingg", "Did you mean 'king'?"),
        ("similar nowhere king", "'nowhere' does not exist"),
        ("similar . king", "not a run"),
        ("similar run/run.json king", "not a word2vec"),
        ("similar foo://bar king", "foo://bar"),
        ("similar run king --top 0", "--top"),
        ("simliar run king", "No such command"),
        ("analogy run man king", "3"),
        ("evaluate run run", "run"),
        ("export run out --format pickle", "word2vec-binary"),
        ("export run . --format projector --overwrite", "never replaced"),
        ("export run run --format glove --overwrite", "being read"),
        ("export run out --format glove --tokens-only", "saved-model"),
        ("export run run --format run --overwrite", "being read"),
        ("export run run/run.json --format glove --overwrite", "never replaced"),
        ("export run memory://bucket/out", "URL"),
        ("export run out.csv", "names no format"),
        ("export run out.vec --dtype int8", "model2vec"),
        ("plot run king queen", ".png"),
    ],
)
def test_a_mistake_is_a_line_or_two(tfwv, command, cause):
    status, output, errors = tfwv(command)
    assert status != 0
    assert output == ""
    assert cause in errors
    assert len(errors.splitlines()) <= 2


def test_an_interrupt_is_quiet(tfwv, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(WordVectors, "load", interrupt)
    assert tfwv("similar run king") == (130, "", "\n")


@pytest.mark.parametrize("command", ["--help", "similar run king", "similar glove.txt a"])
def test_queries_import_nothing_heavy(tfwv, command):
    Path("glove.txt").write_text("a 1 0\nb 0 1\n")
    arguments = [sys.executable, "-X", "importtime", "-m", "tfwv", *command.split()]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip().split(".")[0] for line in lines}
    assert "click" in imported
    assert not imported & {"tensorflow", "keras", "scipy", "pyarrow", "matplotlib"}


def test_a_saved_model_is_exported_without_tensorflows_noise(tfwv):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    arguments = [sys.executable, "-m", "tfwv", "export", "run", "served/1", "--format", "saved-model"]
    done = subprocess.run(arguments, capture_output=True, text=True, env=environment)
    assert (done.stdout, done.stderr) == ("", "Wrote 5 words of 3 dimensions to served/1 (saved-model).\n")
    assert Path("served/1/saved_model.pb").is_file()
