"""Scores on held-out data at the end of a job."""

from typing import Any

from tfwv.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.items.evaluation import SessionScorer
from tfwv.items.held_out import HeldOut
from tfwv.settings import Settings
from tfwv.text import RESERVED, Vocabulary
from tfwv.training.held_out import MOST_HELD, ContextScore
from tfwv.training.progress import Reporter
from tfwv.training.reading import read_corpus
from tfwv.word_vectors import WordVectors


def read_sessions(sources: Any, recipe: Settings, split_at: Any = None) -> HeldOut:
    """The queries in a log that is laid out like the training log."""
    layout = recipe.only("column", "group_by", "order_by", "gap", "encoding").given()
    return HeldOut.read(getattr(sources, "contents", sources), split_at=split_at, **layout)


class Validation:
    """Held-out text or sessions, which are read before training so that a mistake costs nothing."""

    def __init__(
        self, sources: Any, recipe: Settings, vocabulary: Vocabulary, work_dir: StrPath | None
    ) -> None:
        self.held: Corpus | HeldOut
        if recipe.preset == "items":
            self.held = read_sessions(sources, recipe)
            return
        custom = {"tokenizer": recipe.tokenizer} if vocabulary.tokenizer.kind == "custom" else {}
        self.held = read_corpus(sources, recipe, vocabulary=vocabulary, work_dir=work_dir, **custom)
        if self.held.counts[RESERVED:].sum() < 2:
            raise InputError(
                "The validation text has no two words of the vocabulary, so it cannot be scored."
            )
        if recipe.model == "svd":
            self._context = ContextScore(self.held.read(0, MOST_HELD), vocabulary.counts)

    def scores(self, vectors: WordVectors, descent: Any, reporter: Reporter) -> dict[str, float]:
        """Recall for sessions; for text the model's loss or, where there is none, `ContextScore`."""
        if isinstance(self.held, HeldOut):
            reporter.say(str(table := SessionScorer(self.held).evaluate(vectors)))
            return table.as_logs()
        scores = descent.validate(self.held) if descent else {"context_score": self._context(vectors)}
        reporter.say("Held-out " + ", ".join(f"{name} {score:.4f}" for name, score in scores.items()) + ".")
        return scores
