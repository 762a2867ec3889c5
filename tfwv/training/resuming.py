"""What `--resume` finds."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, is_url
from tfwv.io.publish import destination
from tfwv.settings import Settings
from tfwv.text import Tokenizer
from tfwv.training.checkpoint_file import read_checkpoint
from tfwv.training.identity import (
    Identity,
    changed_inputs,
    changed_settings,
    is_format_1,
    refusal,
    stored_settings,
)
from tfwv.training.plan import Plan
from tfwv.vectors.run import is_run, read_record


class Earlier:
    """The unfinished and the finished run that `--resume` finds, as long as they prove to be this one.

    Attributes:
        unfinished, finished: Their identities, or None.
    """

    def __init__(self, out: StrPath | None, checkpoint: Path | None, overwrite: bool) -> None:
        self.out, self.overwrite = out, overwrite
        self.unfinished: Identity | None = None
        self.finished = read_record(out) if out is not None and is_run(out) else None
        if checkpoint and checkpoint.exists():
            with contextlib.suppress(*[InputError] * overwrite):
                self.unfinished = read_checkpoint(checkpoint)[0]

    def match_settings(self, plan: Plan) -> None:
        self._keep(lambda stored: changed_settings(stored, plan.given, plan.recipe))

    def match_inputs(self, inputs: dict[str, str], plan: Plan) -> None:
        origin = plan.given.init_from
        in_place = origin and self.out and not is_url(origin) and destination(origin) == destination(self.out)

        def changes(stored: Identity) -> list[str]:
            # A run that has replaced the one that it continued cannot be compared with that.
            replaced = in_place and stored is self.finished
            return changed_inputs(stored, {k: v for k, v in inputs.items() if not (replaced and "init" in k)})

        self._keep(changes)

    def tokenizer(self, plan: Plan) -> dict[str, Tokenizer]:
        """A run of format 1 goes on with the rules of its day."""
        stored = self.unfinished or self.finished
        if (
            not stored
            or not is_format_1(stored)
            or plan.start
            or not isinstance(plan.given.tokenizer, str | None)
        ):
            return {}
        return {
            "tokenizer": Tokenizer(plan.given.tokenizer or "unicode", bool(plan.given.keep_case), version=1)
        }

    def recipe(self, recipe: Settings) -> Settings:
        """That of the unfinished run, whatever the defaults have become since."""
        if not self.unfinished:
            return recipe
        own = {
            k: v for k, v in recipe.given().items() if k not in recipe.given("model", "result") or callable(v)
        }
        then = stored_settings(self.unfinished)
        if is_format_1(self.unfinished):  # its default followed the vocabulary, as it does now
            then = then.changed(
                output_share=self.unfinished["settings"].get("output_share", recipe.output_share)
            )
        return Settings.of(own | then.given("model", "result") | {"model": then.model})

    def _keep(self, changes: Callable[[Identity], list[str]]) -> None:
        for name in ("unfinished", "finished"):
            if (stored := getattr(self, name)) and (found := changes(stored)):
                if not self.overwrite:
                    raise refusal(self.out, found)
                setattr(self, name, None)
