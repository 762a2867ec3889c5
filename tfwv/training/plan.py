"""What a job is to do: its data and its settings."""

from dataclasses import dataclass
from typing import Any

from tfwv import startup
from tfwv.corpus import CooccurrenceMatrix
from tfwv.corpus.counted import counted_with
from tfwv.errors import InputError
from tfwv.settings import Settings, resolve
from tfwv.settings.fields import COUNT_MODELS
from tfwv.text import RESERVED
from tfwv.training.identity import (
    Identity,
    as_json,
)
from tfwv.training.progress import Reporter
from tfwv.training.reading import Material, matrix_in, read_material
from tfwv.training.start import Start


@dataclass
class Plan:
    """Made from the settings alone, so that most mistakes are found before any reading.

    Attributes:
        recipe: The settings in force. `read` adds those that follow the corpus.
        counts: After `read`, how often each id occurs in the new text.
    """

    sources: Any
    given: Settings

    def __post_init__(self) -> None:
        given, self.matrix = self.given, matrix_in(self.sources)
        self.start = None if given.init_from is None else Start.load(given.init_from, given)
        self.inherited = self.start.inherited if self.start else {}
        if self.matrix:
            self.inherited = {"model": "svd"} | self.inherited
            model = resolve(given, self.inherited, warns=False).model
            if model not in COUNT_MODELS or (self.start and model == "svd"):
                raise InputError(
                    "A count matrix trains --model svd or glove, and continues a run only with glove."
                )
            self.given = counted_with(self.matrix, given.changed(model=model))
        self.recipe = resolve(self.given, self.inherited)
        if self.start and self.start.vectors.dim != self.recipe.dim:
            raise InputError(
                f"The old vectors have {self.start.vectors.dim} dimensions, and the model {self.recipe.dim}."
            )
        if self.recipe.model != "svd":
            startup.begin_import()

    def read(self, reporter: Reporter, **options: Any) -> Material:
        if self.start:
            options |= {"extend": self.start.vocabulary, "drop_unseen": self.recipe.drop_unseen}
        material = read_material(self.matrix or self.sources, self.given, self.recipe, reporter, **options)
        self.counts = (
            material.vocabulary.counts if isinstance(material, CooccurrenceMatrix) else material.counts
        )
        self.recipe = resolve(self.given, self.inherited, self.counts[RESERVED:], warns=False)
        return material


def identity_of(plan: Plan, material: Material, replicas: int) -> Identity:
    inputs = {"corpus": material.fingerprint}
    if plan.start:
        inputs["--init-from run"] = plan.start.fingerprint
    if plan.recipe.average_every:
        inputs["number of replicas"] = str(replicas)
    return {"settings": as_json(plan.given), "recipe": as_json(plan.recipe), "inputs": inputs}
