"""A whole run: from corpus files to a run folder, surviving interruptions."""

import dataclasses
import hashlib
import json
import sys
from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.data import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import check_destination, publish
from tfwv.models import EmbeddingModel
from tfwv.text import RESERVED, START
from tfwv.training import checkpoints
from tfwv.training.checkpoints import Checkpoints, Position, read_checkpoint, state_variables
from tfwv.training.cluster import Cluster, make_strategy
from tfwv.training.progress import Progress, progress_bar
from tfwv.training.settings import MODELS, Settings
from tfwv.training.warm_start import load_start, shared_ids, warm_start
from tfwv.training.workspace import check_disk, check_same, workspace
from tfwv.vectors.run import MODEL_FILE, is_only_a_run, is_run, read_record, write_run
from tfwv.word_vectors import WordVectors

Sources = Sequence[StrPath] | StrPath | Corpus

#: What a run that continues another takes from it, unless told otherwise.
INHERITED = (
    *("model", "objective", "dim", "window", "context", "position_dims", "subwords", "x_max", "markers"),
    *(
        "tree",
        "combine",
        "output_share",
        "centered",
        "subsample",
        "negatives",
        "noise_exponent",
        "word_rate",
        "word_share",
        "whitening",
    ),
)


def train(
    sources: Sources,
    out: StrPath,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    *,
    validation: Sequence[StrPath] | StrPath = (),
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float = 120,
    work_dir: StrPath | None = None,
    strategy: str | tf.distribute.Strategy = "default",
    verbose: bool = True,
) -> WordVectors | None:
    """Does what `tfwv train` does. Returns the vectors, or None on a worker that is not the chief.

    Args:
        sources: Files, folders, globs or URLs; a `Corpus`; or an empty list for the demo corpus.
        validation: Held-out files. Their loss, and a language model's perplexity, is shown and recorded.
        resume: Goes on from the last checkpoint, if there is one.
        checkpoint_every: Seconds between checkpoints.
        work_dir: Where scratch files and the checkpoint go; by default beside `out`.
    """
    cluster = Cluster(make_strategy(strategy) if isinstance(strategy, str) else strategy)
    if cluster.is_chief:  # resuming a finished run replaces nothing
        check_destination(out, overwrite=overwrite or resume, replaces=is_only_a_run if overwrite else is_run)
    place = workspace(out, work_dir, "work") if cluster.is_chief else nullcontext(work_dir)
    with place as folder, cluster.watching():
        checkpoint = Path(folder, checkpoints.FILE_NAME) if folder and cluster.is_chief else None
        if checkpoint and checkpoint.exists() and not (resume or overwrite):
            raise InputError(
                f"'{out}' has an unfinished run. Use --resume to go on, or --overwrite to start again."
            )
        job = _Job(sources, Path(out).expanduser(), settings, cluster, folder, verbose and cluster.is_chief)
        position = job.restore(checkpoint, resume, overwrite)
        if position is None:
            job.say(f"'{out}' is already finished.")
            return WordVectors.load(out) if cluster.is_chief else None
        held_out = job.read_held_out(validation) if validation else None
        position = job.fit(Checkpoints(checkpoint, checkpoint_every, job.identity, position))
        results = {} if held_out is None else job.validate(held_out)
        return job.save(position, results, overwrite) if cluster.is_chief else None


def read_corpus(sources: Sources, settings: Settings, verbose: bool, **options: Any) -> Corpus:
    """Reads the corpus, showing progress and what the vocabulary covers."""
    if isinstance(sources, Corpus):
        return sources
    with progress_bar("Reading", unit="B", unit_scale=True, leave=False, delay=2, disable=not verbose) as bar:
        corpus = settings.read_corpus(sources, progress=bar.update, **options)
    if verbose:
        name = "The corpus" if sources else "The demo corpus (docstrings of TensorFlow, Keras and NumPy)"
        words = len(corpus.vocabulary) - RESERVED
        covers = f"a vocabulary of {words:,} words covers {corpus.coverage:.1%} of them"
        print(f"{name} has {corpus.tokens:,} tokens; {covers}.", file=sys.stderr)
    return corpus


class _Job:
    """The stages of `train`. The constructor reads the corpus and builds the model."""

    def __init__(
        self, sources: Sources, out: Path, settings: Settings, cluster: Cluster, folder: Any, verbose: bool
    ) -> None:
        self.out, self.cluster, self.folder, self.verbose = out, cluster, folder, verbose
        old = None if settings.init_from is None else load_start(settings.init_from)
        self.settings = settings = settings.resolved(_inherited(settings, old))
        options = {} if old is None else {"extend": old.vocabulary, "drop_unseen": settings.drop_unseen}
        self.corpus = read_corpus(sources, settings, verbose, work_dir=folder, exclude=[out], **options)
        vocabulary = self.corpus.vocabulary
        frozen = len(shared_ids(old.vocabulary, vocabulary)[0]) if old is not None and settings.freeze else 0
        with cluster.strategy.scope():
            self.model = settings.new_model(vocabulary, frozen=frozen)
        inputs = {"corpus": self.corpus.fingerprint}
        if old is not None:
            warm_start(self.model, old, self.corpus.counts)
            digest = hashlib.sha256(self.model.embedding.embeddings.numpy())
            inputs["--init-from run"] = digest.hexdigest()[:32]
        if settings.average_every:
            inputs["number of replicas"] = str(cluster.strategy.num_replicas_in_sync)
        named = {"init_from": Path(settings.init_from).name} if settings.init_from else {}
        self.identity = {"settings": settings.given() | named, "inputs": inputs}
        if json.loads(cluster.text_from_chief(json.dumps(self.identity))) != self.identity:
            raise InputError(
                "This worker's corpus or settings are not the chief's. Give all the same command."
            )

    def say(self, message: str) -> None:
        if self.verbose:
            print(message, file=sys.stderr)

    def restore(self, checkpoint: Path | None, resume: bool, overwrite: bool) -> Position | None:
        """Where to start, with the model's state set to match; None if the run is already finished."""
        position: Position | None = Position()
        if checkpoint and resume and checkpoint.exists():
            identity, position, values = read_checkpoint(checkpoint)
            check_same(identity, self.identity, self.out)
            if not self._is_finished():
                check_destination(self.out, overwrite=overwrite, replaces=is_only_a_run)
            for variable, value in zip(state_variables(self.model), values, strict=True):
                variable.assign(value)
            self.say(f"Resuming in epoch {position.epoch + 1}, after step {position.step:,}.")
        elif checkpoint and resume and is_run(self.out) and not overwrite:
            check_same(read_record(self.out), self.identity, self.out)
        if checkpoint and resume and self._is_finished():
            position = None
        shared = json.loads(
            self.cluster.text_from_chief(json.dumps(position and dataclasses.asdict(position)))
        )
        if shared and shared["step"] and self.cluster.is_shared:
            for variable in state_variables(self.model):
                variable.assign(self.cluster.from_chief(variable.numpy()))
        return shared and Position(**shared)

    def _is_finished(self) -> bool:
        return is_run(self.out) and all(read_record(self.out).get(k) == v for k, v in self.identity.items())

    def fit(self, saver: Checkpoints) -> Position:
        if self.cluster.is_chief:
            size = sum(4 * int(np.prod(variable.shape)) for variable in state_variables(self.model))
            # A new checkpoint is whole before the old one goes, and a run holds the vectors and the model.
            check_disk({self.folder: 2 * size, self.out.resolve().parent: 2 * size})
        dataset = self.settings.dataset(self.corpus, self.model, self.folder)
        start = saver.position
        with closing(Progress(self.corpus.tokens, start.step)) as progress, saver.catching_signals():
            callbacks = [saver, progress] if self.verbose else [saver]
            self.model.fit(
                dataset, verbose=0, callbacks=callbacks, initial_epoch=start.epoch, initial_step=start.step
            )
        if not any(saver.position.losses):
            raise InputError(
                "No two words of the vocabulary were left in one window, so nothing was learned. "
                "Add text, lower --min-count, or turn subsampling off with --subsample 0."
            )
        return saver.position

    def read_held_out(self, sources: Sequence[StrPath] | StrPath) -> tf.data.Dataset:
        corpus = self.settings.read_corpus(sources, vocabulary=self.corpus.vocabulary, work_dir=self.folder)
        return self.settings.dataset(corpus, self.model, self.folder)

    def validate(self, held_out: tf.data.Dataset) -> dict[str, float]:
        results = self.model.evaluate(held_out, verbose=0, return_dict=True)
        self.say("Held-out " + ", ".join(f"{name} {value:.4f}" for name, value in results.items()) + ".")
        return results

    def save(self, position: Position, results: dict[str, float], overwrite: bool) -> WordVectors:
        record = self.identity | {
            "recipe": dataclasses.asdict(self.model.recipe),
            "corpus": {"tokens": self.corpus.tokens, "coverage": self.corpus.coverage},
            "history": {"loss": position.losses},
            "curve": position.curve,
            "validation": results,
        }
        with publish(self.out, overwrite=overwrite, replaces=is_only_a_run) as draft:
            draft.mkdir()
            write_run(draft, self.model.word_vectors(), record)
            self.model.save(draft / MODEL_FILE)
        return WordVectors.load(self.out)


def _inherited(settings: Settings, old: EmbeddingModel | WordVectors | None) -> dict[str, Any]:
    if old is None or settings.init_from is None:
        return {}
    if settings.given("tokenizer", "keep_case", "phrases") and is_run(settings.init_from):
        raise InputError("--init-from keeps the old run's tokenizer and phrases, so they cannot be set.")
    if isinstance(old, WordVectors):  # the result is then the input vectors, as in the file
        return {"dim": old.dim, "output_share": 0.0, "centered": False}
    kind = next(name for name, model in MODELS.items() if isinstance(old, model))
    stored: dict[str, Any] = old.get_config() | {"model": kind, "markers": bool(old.vocabulary.counts[START])}
    stored["subwords"] = old.subwords is not None
    kept = Settings(model=kind, objective=stored.get("objective")).applicable(INHERITED)
    return {name: stored[name] for name in kept if name in stored}
