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
from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath, shown
from tfwv.io.publish import check_destination, publish
from tfwv.items.evaluation import SessionScorer
from tfwv.items.held_out import hold_out
from tfwv.settings import Settings
from tfwv.threads import using_threads
from tfwv.training.held_out import ContextScore, split_corpus
from tfwv.training.hypermodel import HyperModel, Tuner
from tfwv.training.identity import Identity, changed_inputs, changed_settings, refusal
from tfwv.training.job import train
from tfwv.training.plan import Plan, identity_of
from tfwv.training.progress import Reporter
from tfwv.training.reading import Material, Read, paths_in
from tfwv.training.validation import read_sessions
from tfwv.training.workspace import workspace
from tfwv.vectors.evaluation import evaluate
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.vectors.run import RUN
from tfwv.word_vectors import WordVectors

Score = Callable[[WordVectors], float]


def tune(
    sources: Any,
    out: StrPath,
    settings: Settings = Settings(),
    *,
    evaluation_files: Sequence[StrPath] = (),
    trials: int = 10,
    overwrite: bool = False,
    work_dir: StrPath | None = None,
    threads: int | None = None,
    verbose: bool = True,
) -> list[dict[str, Any]]:
    """Does what `tfwv tune` does. Returns each trial's number, values and score, best first.

    An interrupted search goes on where it stopped. At the end the best settings are trained into `out`.

    Args:
        evaluation_files: The mean of their scores is maximized; with none, `ContextScore` on held-out text.
            For items they are held-out logs, and the score is recall@10.
    """
    check_whole("--trials", trials)
    check_destination(out, RUN, overwrite=overwrite, inputs=[*paths_in(sources), *evaluation_files])
    if settings.init_from is not None:
        raise InputError("A search trains each trial from nothing, so it takes no --init-from.")
    plan, reporter = Plan(sources, settings), Reporter(verbose)
    files = [] if plan.recipe.preset == "items" else [read_evaluation_file(path) for path in evaluation_files]
    with using_threads(threads), workspace(out, work_dir, "tuning") as folder:
        material = plan.read(reporter, work_dir=folder, exclude=[out])
        if plan.recipe.preset == "items":
            training, score = _item_score(material, plan, evaluation_files, folder)
        else:
            training, score = _word_score(material, files, folder)
        identity, search = identity_of(plan, material, 1), folder / "search"
        contents = repr(files or [shown(path) for path in evaluation_files]).encode()
        identity["inputs"]["evaluation file"] = hashlib.sha256(contents).hexdigest()
        _claim(search, identity, plan, out, overwrite)

        hypermodel = HyperModel(training, score, plan.given, folder)
        with redirect_stdout(sys.stderr if verbose else None):
            tuner = Tuner(hypermodel, trials, search, plan.recipe.seed or 0)
            tuner.search(verbose=0)
        if isinstance(score, SessionScorer):  # the baselines do not depend on the vectors
            scores = score.evaluate(_random_vectors(training))
            knn, popularity = scores.knn.recall, scores.popularity.recall
            reporter.say(f"The score is recall@10. Item-kNN has {knn:.4f}, and popularity {popularity:.4f}.")
        ranked = sorted(tuner.oracle.trials.values(), key=lambda trial: -_score_of(trial))
        if _score_of(ranked[0]) == -math.inf:
            raise InputError("No trial gave a score. Lower the learning rate, or check the evaluation file.")
        best = hypermodel.trial_settings(ranked[0].hyperparameters)
        train(Read(material), out, best, resume=True, overwrite=overwrite, work_dir=search, verbose=verbose)
        return [{"trial": int(t.trial_id) + 1, **t.hyperparameters.values, "score": t.score} for t in ranked]


def _word_score(material: Material, files: Sequence[Any], folder: Path) -> tuple[Material, Score]:
    """What the trials train on, and how they are scored."""

    def file_score(vectors: WordVectors) -> float:
        return float(np.mean([evaluate(vectors, file).score for file in files]))

    if not files:
        training, held = split_corpus(_as_corpus(material), folder)
        return training, ContextScore(held, material.vocabulary.counts)
    if math.isnan(file_score(_random_vectors(material))):
        raise InputError("The vocabulary covers too little of an evaluation file to score it.")
    return material, file_score


def _item_score(
    material: Material, plan: Plan, logs: Sequence[StrPath], folder: Path
) -> tuple[Material, Score]:
    training = _as_corpus(material)
    if logs or plan.recipe.split_at is not None:
        held = read_sessions(list(logs) or plan.sources, plan.recipe, None if logs else plan.recipe.split_at)
    else:
        training, held = hold_out(training, folder)
    return training, SessionScorer(held, training)


def _random_vectors(material: Material) -> WordVectors:
    table = np.random.default_rng(0).normal(size=(len(material.vocabulary), 2))
    return WordVectors.from_vocabulary(material.vocabulary, table)


def _as_corpus(material: Material) -> Corpus:
    if not isinstance(material, Corpus):
        raise InputError("Nothing can be held out of a count matrix. Give a word-pair file with --evaluate.")
    return material


def _score_of(trial: Any) -> float:
    return -math.inf if trial.score is None or math.isnan(trial.score) else trial.score


def _claim(search: Path, identity: Identity, plan: Plan, out: StrPath, overwrite: bool) -> None:
    """Lets a stored search go on only if it is this one."""
    record = search / "identity.json"
    if record.exists():
        stored = json.loads(record.read_text())
        changes = changed_settings(stored, plan.given, plan.recipe) or changed_inputs(
            stored, identity["inputs"]
        )
        if not changes:
            return
        if not overwrite:
            raise refusal(out, changes)
    shutil.rmtree(search, ignore_errors=True)
    with publish(record) as draft:
        draft.write_text(json.dumps(identity))
