"""A whole run: from data to a run folder, surviving interruptions."""

import tempfile
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfwv import startup
from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import check_destination, publish, work_folder
from tfwv.io.scratch import scratch_folder
from tfwv.items.knn import merge_neighbors
from tfwv.settings import Settings
from tfwv.threads import using_threads
from tfwv.training import closed_form
from tfwv.training.checkpoint_file import FILE_NAME
from tfwv.training.identity import Identity, as_json
from tfwv.training.plan import Plan, identity_of
from tfwv.training.progress import Reporter
from tfwv.training.reading import Material, paths_in
from tfwv.training.resuming import Earlier
from tfwv.training.validation import Validation
from tfwv.training.workers import Workers, workers_of
from tfwv.training.workspace import check_disk, workspace
from tfwv.vectors.blending import continued
from tfwv.vectors.run import MODEL_FILE, RUN, write_run
from tfwv.word_vectors import WordVectors

LONG_RUN = 60  # seconds, beyond which a last checkpoint guards against being killed while saving


def train(
    sources: Any,
    out: StrPath | None,
    settings: Settings = Settings(),
    *,
    validation: Any = (),
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float = 120,
    work_dir: StrPath | None = None,
    strategy: Any = "default",
    threads: int | None = None,
    verbose: bool = True,
) -> WordVectors | None:
    """Does what `tfwv train` does. Returns the vectors, or None on a worker that is not the chief.

    Args:
        sources: Files, folders, globs or URLs; a `Corpus` or a `CooccurrenceMatrix`, saved or not; or an
            empty list for the demo corpus.
        out: The run folder. With None, nothing is written.
        validation: Held-out files. Their loss, and a language model's perplexity, is shown and recorded.
        resume: Goes on from the last checkpoint, if there is one.
        checkpoint_every: Seconds between checkpoints.
        work_dir: Where scratch files and the checkpoint go; by default beside `out`.
        strategy: A `tf.distribute.Strategy`, or "default", "mirrored", "multi-worker" or "tpu".
        threads: By default, as many as the process may use. It changes the result only by the default of
            the setting `lanes`.

    >>> import tfwv
    >>> corpus = tfwv.Corpus.from_texts(["the cat sat", "the dog sat"] * 5)
    >>> train(corpus, None, Settings(model="svd", dim=4), verbose=False).most_similar("cat", top=1)[0][0]
    'dog'
    """
    with using_threads(threads):
        workers = workers_of(strategy)
        out = out if workers.is_chief else None
        inputs = [*paths_in(sources), *paths_in(validation)]
        if out is not None:  # resuming a finished run replaces nothing
            check_destination(out, RUN, overwrite=overwrite or resume, inputs=inputs)
        place = nullcontext(work_dir) if out is None else workspace(out, work_dir, "work")
        with place as folder, workers.watching():
            job = _Job(out, folder, overwrite, inputs, workers, Reporter(verbose and workers.is_chief))
            vectors = job.run(sources, settings, validation, resume, checkpoint_every)
        return vectors if workers.is_chief else None


@dataclass
class _Job:
    """The stages of `train`."""

    out: StrPath | None
    folder: Any
    overwrite: bool
    inputs: list[Any]
    workers: Workers
    reporter: Reporter
    descent: Any = None
    result: WordVectors | None = None

    @property
    def checkpoint(self) -> Path | None:
        return None if self.out is None else Path(self.folder, FILE_NAME)

    def run(
        self, sources: Any, settings: Settings, held_out: Any, resume: bool, seconds: float
    ) -> WordVectors | None:
        if self.checkpoint and self.checkpoint.exists() and not (resume or self.overwrite):
            raise InputError(
                f"'{self.out}' has an unfinished run. Use --resume to go on, or --overwrite to start again."
            )
        plan = Plan(sources, settings)
        if plan.recipe.model == "svd" and self.workers.is_shared:
            raise InputError("--model svd runs in one process, so it takes no --strategy multi-worker.")
        attributes = closed_form.attributes_of(plan.recipe)
        earlier = Earlier(self.out if resume else None, self.checkpoint if resume else None, self.overwrite)
        earlier.match_settings(plan)
        earlier.unfinished, earlier.finished = self.workers.json_from_chief(
            [earlier.unfinished, earlier.finished]
        )
        exclude = [] if self.out is None else [self.out]
        material = plan.read(self.reporter, work_dir=self.folder, exclude=exclude, **earlier.tokenizer(plan))
        identity = identity_of(plan, material, getattr(self.workers.strategy, "num_replicas_in_sync", 1))
        if self._is_finished(earlier, plan, identity):
            self.reporter.say(f"'{self.out}' is already finished.")
            return None if self.out is None else WordVectors.load(self.out)
        plan.recipe = recipe = earlier.recipe(plan.recipe)
        identity["recipe"] = as_json(recipe)

        is_held_out = not isinstance(held_out, list | tuple) or len(held_out)
        validation = Validation(held_out, recipe, material.vocabulary, self.folder) if is_held_out else None
        if recipe.model != "svd":
            self._descend(plan, material, identity, bool(earlier.unfinished), seconds)
        try:
            self.result = self._vectors(plan, material)
            record = identity | self._record(material, self.result, validation)
            self.result = self.result if attributes is None else self.result.with_attributes(attributes)
            return self.result if self.out is None else self._save(self.out, record)
        except (Exception, KeyboardInterrupt) as error:
            if self.out is None or not (self.descent or self.result):
                raise
            cause = str(error) or type(error).__name__
            raise InputError(f"The run was trained, but not saved. {cause}\n{self._rescue()}") from error

    def _is_finished(self, earlier: Earlier, plan: Plan, identity: Identity) -> bool:
        """Also checks that every worker has this job, and leaves in `earlier` only a run that is this one."""
        if self.workers.json_from_chief(identity) != identity:
            raise InputError(
                "This worker's corpus or settings are not the chief's. Give all the same command."
            )
        if self.workers.is_chief:
            earlier.match_inputs(identity["inputs"], plan)
        earlier.unfinished, finished = self.workers.json_from_chief(
            [earlier.unfinished, bool(earlier.finished)]
        )
        return finished

    def _descend(
        self, plan: Plan, material: Material, identity: Identity, resumes: bool, seconds: float
    ) -> None:
        startup.finish_import()
        from tfwv import devices
        from tfwv.models.starting import OF_THE_START
        from tfwv.training.descent import Descent

        # What follows the machine is recorded, so that a resume keeps it. Older checkpoints had 1 of each.
        recipe, strategy = plan.recipe, self.workers.strategy
        scale = recipe.batch_scale or (1 if resumes else devices.batch_scale(recipe.objective, strategy))
        lanes = (1 if strategy else recipe.lanes or 1) if resumes else None
        plan.recipe = recipe.changed(batch_scale=scale, lanes=lanes)
        self.descent = descent = Descent(
            material, plan.recipe, plan.given.given(), plan.start, self.workers, self.reporter, self.folder
        )
        of_layers = descent.model.recipe.only("output_share", *OF_THE_START).given()
        identity["recipe"] = as_json(plan.recipe.changed(**of_layers, lanes=descent.model.engine.lanes))
        if resumes:
            descent.restore(self.checkpoint)
        if self.out is not None:
            # A checkpoint is whole before the last goes. A run holds the vectors, the model and its draft.
            check_disk(
                {self.folder: 2 * descent.size, work_folder(self.out, "work").parent: 3 * descent.size}
            )
        started = time.monotonic()
        descent.fit(self.checkpoint, seconds, identity)
        if time.monotonic() - started > LONG_RUN:
            descent.saver.save()

    def _vectors(self, plan: Plan, material: Material) -> WordVectors:
        recipe, start = plan.recipe, plan.start
        if self.descent:
            vectors = self.descent.model.word_vectors(spelling=False)
        else:
            matrix = closed_form.count(material, recipe, self.reporter, self.folder)
            vectors = closed_form.factorized(matrix, recipe, self.reporter, self.folder)
        vectors = closed_form.completed(vectors, material, recipe, self.reporter, self.folder)
        if start and (not self.descent or recipe.spelling or recipe.joined):  # these begin from nothing
            vectors = continued(start.vectors, vectors, plan.counts, freeze=bool(recipe.freeze))
        if recipe.preset == "items":
            usable = not self.descent and matrix.symmetric
            vectors.neighbors = closed_form.neighbors_in(matrix if usable else material, self.folder)
            if start:
                vectors.neighbors = merge_neighbors(start.vectors, vectors, plan.counts)
        return vectors

    def _record(
        self, material: Material, vectors: WordVectors, validation: Validation | None
    ) -> dict[str, Any]:
        record = {"validation": validation.scores(vectors, self.descent, self.reporter) if validation else {}}
        if (cosine := getattr(vectors, "held_out_cosine", None)) is not None:
            self.reporter.say(
                f"Spelling alone gives a held-out word a vector at cosine {cosine:.2f} from its own."
            )
            record["spelling"] = {"held_out_cosine": cosine}
        if isinstance(material, Corpus):
            record["corpus"] = {"tokens": material.tokens, "coverage": material.coverage}
        if self.descent:
            record |= {
                "history": {"loss": self.descent.position.losses},
                "curve": self.descent.position.curve,
            }
        return record

    def _save(self, out: StrPath, record: dict[str, Any]) -> WordVectors:
        assert self.result
        with publish(out, RUN, overwrite=self.overwrite, inputs=self.inputs) as draft:
            write_run(draft, self.result, record)
            if self.descent:
                from tfwv.models.saving import save_from_disk

                self.result = None  # its memory is needed
                save_from_disk(self.descent.model, draft / MODEL_FILE)
        return WordVectors.load(out)

    def _rescue(self) -> str:
        """Keeps what was trained wherever there is room, and says how to finish."""
        if self.descent:
            with suppress(InputError, OSError):
                self.descent.saver.save()
                return (
                    "Its state is in a checkpoint. Remove the cause, and run the same command with --resume."
                )
        try:
            place = Path(tempfile.mkdtemp(prefix="tfwv-", dir=scratch_folder(None)), "run")
            (self.result or self.descent.model.word_vectors()).save(place, "run")
        except (InputError, OSError, MemoryError):
            return "Nothing could be written. Remove the cause; --resume goes on from any earlier checkpoint."
        return f"Its vectors are in '{place}'. To finish, move that folder to '{self.out}'."
