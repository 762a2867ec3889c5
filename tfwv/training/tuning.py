"""A whole search: from corpus files to the best run."""

import hashlib
import json
import math
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import check_destination, publish
from tfwv.training.held_out import ContextScore, split_corpus
from tfwv.training.hypermodel import HyperModel, Tuner
from tfwv.training.job import Sources, read_corpus, train
from tfwv.training.settings import Settings
from tfwv.training.workspace import check_same, workspace
from tfwv.vectors.evaluation import evaluate
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.vectors.run import is_only_a_run
from tfwv.word_vectors import WordVectors


def tune(
    sources: Sources,
    out: StrPath,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    *,
    evaluation_files: Sequence[StrPath] = (),
    trials: int = 10,
    overwrite: bool = False,
    work_dir: StrPath | None = None,
    verbose: bool = True,
) -> list[dict[str, Any]]:
    """Does what `tfwv tune` does. Returns each trial's number, values and score, best first.

    An interrupted search goes on where it stopped. At the end the best settings are trained into `out`.

    Args:
        evaluation_files: The mean of their scores is maximized; with none, `ContextScore` on held-out text.
    """
    check_whole("--trials", trials)
    check_destination(out, overwrite=overwrite, replaces=is_only_a_run)
    files = [read_evaluation_file(path) for path in evaluation_files]

    def file_score(vectors: WordVectors) -> float:
        return float(np.mean([evaluate(vectors, file).score for file in files]))

    with workspace(out, work_dir, "tuning") as folder:
        corpus = read_corpus(sources, settings.resolved(), verbose, work_dir=folder, exclude=[out])
        score: Callable[[WordVectors], float] = file_score
        training = corpus
        if files:
            noise = np.random.default_rng(0).normal(size=(len(corpus.vocabulary), 2))
            if math.isnan(file_score(WordVectors.from_vocabulary(corpus.vocabulary, noise))):
                raise InputError("The vocabulary covers too little of an evaluation file to score it.")
        else:
            training, held = split_corpus(corpus, folder)
            score = ContextScore(held, corpus.counts)
        digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in evaluation_files)).hexdigest()
        inputs = {"corpus": corpus.fingerprint, "evaluation file": digest}
        search = folder / "search"
        _claim(search, {"settings": settings.given(), "inputs": inputs}, out, overwrite)

        hypermodel = HyperModel(training, score, settings, folder)
        with redirect_stdout(sys.stderr if verbose else None):
            tuner = Tuner(hypermodel, trials, search, settings.seed)
            tuner.search(verbose=0)
        ranked = sorted(tuner.oracle.trials.values(), key=lambda trial: -_score_of(trial))
        if _score_of(ranked[0]) == -math.inf:
            raise InputError("No trial gave a score. Lower the learning rate, or check the evaluation file.")
        best = hypermodel.trial_settings(ranked[0].hyperparameters)
        train(corpus, out, best, resume=True, overwrite=overwrite, work_dir=search, verbose=verbose)
        return [{"trial": int(t.trial_id) + 1, **t.hyperparameters.values, "score": t.score} for t in ranked]


def _score_of(trial: Any) -> float:
    return -math.inf if trial.score is None or math.isnan(trial.score) else trial.score


def _claim(search: Path, identity: dict[str, Any], out: StrPath, overwrite: bool) -> None:
    """Lets a stored search go on only if it is this one."""
    record = search / "identity.json"
    if record.exists():
        stored = json.loads(record.read_text())
        if stored == identity:
            return
        if not overwrite:
            check_same(stored, identity, out)
    shutil.rmtree(search, ignore_errors=True)
    with publish(record) as draft:
        draft.write_text(json.dumps(identity))
