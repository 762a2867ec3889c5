"""`tfwv train` and `tfwv tune` as real processes."""

import json
import os
import subprocess
import sys
import time

import pytest

import tfwv
from tests.toy import TOPICS
from tfwv.cli import main
from tfwv.training import Settings, train

LONG = ["--dim", "8", "--epochs", "12", "--batch-size", "256", "--checkpoint-every", "0"]


@pytest.fixture
def start():
    """Starts `tfwv` in the background, and leaves none running."""
    started = []

    def start(*arguments, **variables):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("TF_CPP")} | variables
        command = [sys.executable, "-m", "tfwv", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process, status=0):
    output, errors = process.communicate(timeout=200)
    assert process.returncode == status, errors[-3000:]
    return output, errors


def wait_for_checkpoint(out, process):
    while not (out.parent / f".{out.name}.work" / "checkpoint.npz").exists():
        assert process.poll() is None, process.stderr.read()[-3000:]
        time.sleep(0.005)


def test_kill_9_and_resume_give_the_same_bytes(start, topics_file, tmp_path):
    command = ["train", topics_file, "--out", tmp_path / "run", *LONG, "--resume"]
    process = start(*command)
    wait_for_checkpoint(tmp_path / "run", process)
    process.kill()
    process.wait()
    assert "Resuming" in finish(start(*command))[1]
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    whole = train(topics_file, tmp_path / "whole", Settings(dim=8, epochs=12, batch_size=256), verbose=False)
    assert tfwv.WordVectors.load(tmp_path / "run").vectors.tobytes() == whole.vectors.tobytes()


def run_main(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_tune_prints_its_trials(topics_file, tmp_path, capsys):
    rated = [(a, b, int(b in topic)) for topic in TOPICS for a in topic[:2] for b in (topic[5], "redh")]
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in rated))
    arguments = [
        "--evaluate",
        tmp_path / "pairs.tsv",
        "--trials",
        2,
        "--model",
        "svd",
        "--out",
        tmp_path / "best",
    ]
    status, output, _ = run_main(capsys, "tune", topics_file, *arguments)
    header, best, _, _ = (line.split() for line in output.splitlines())
    assert (status, header[0], header[-1]) == (0, "trial", "score")
    score = tfwv.WordVectors.load(tmp_path / "best").evaluate(tmp_path / "pairs.tsv").score
    assert score == pytest.approx(float(best[-1]), abs=1e-3)


def test_a_language_model_reports_perplexity_and_predicts(tmp_path, capsys):
    text, run = tmp_path / "text.txt", tmp_path / "run"
    text.write_text("One two three.\nFour five six.\n" * 500)
    errors = run_main(capsys, "train", text, "--model", "lm", "--validation", text, "--out", run)[2]
    # Only the first of a sentence's five predictions is uncertain, between two words.
    assert float(errors.split("perplexity ")[1][:5]) == pytest.approx(2 ** (1 / 5), abs=0.03)
    [found] = json.loads(run_main(capsys, "predict", run, "FOUR five", "--top", 1, "--json")[1])
    assert found == {"word": "six", "score": pytest.approx(1, abs=0.05)}


def test_flags_reach_the_run(topics_file, tmp_path, capsys):
    flags = [
        "--model",
        "cbow",
        "--no-markers",
        "--keep-case",
        "--max-vocab",
        30,
        "--window",
        2,
        "--context",
        "left",
    ]
    assert run_main(capsys, "train", topics_file, "--out", tmp_path / "run", *flags)[0] == 0
    model = tfwv.load_model(tmp_path / "run")
    assert (type(model).__name__, model.recipe.window, model.recipe.context) == ("CBOW", 2, "left")
    assert (len(model.vocabulary), model.vocabulary.counts[2]) == (34, 0)
    assert model.vocabulary.tokenizer.keep_case


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", [], "empty"),
        ("a b " * 9, ["--dim", "0"], "--dim"),
        ("a b " * 9, ["--out", "."], "never replaced"),
        ("a b " * 9, ["--out", "corpus.txt/run"], "not a folder"),
        ("a b " * 9, ["--subsample", "1e-12"], "nothing was learned"),
        ("a b " * 9, ["--strategy", "multi-worker"], "TF_CONFIG"),
        ("a b " * 9, ["--init-from", "nowhere"], "nowhere"),
        ("a b c " * 999, ["--learning-rate", "1e30"], "diverged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_mistake_is_named_and_writes_nothing(text, flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text(text)
    status, output, errors = run_main(capsys, "train", "corpus.txt", "--out", "run", *flags)
    assert status
    assert not output
    assert message in errors.split("Error: ")[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["corpus.txt"]
