"""What is declared about a setting."""

import dataclasses
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tfwv.checks import check_choice, check_number, check_whole
from tfwv.errors import InputError

#: input: how to read this corpus. text: how it becomes ids. model: how they are trained.
#: result: what is done to the trained tables. job: the rest, which no model takes as a keyword.
Stage = Literal["input", "text", "model", "result", "job"]


@dataclass(frozen=True)
class Rule:
    """A setting's help, its range, and where it applies.

    Attributes:
        kind: The type of the flag's value; `tuple` if the flag may be repeated, None if there is no flag.
        choices: The names that it takes. In Python it may take an object in place of a name.
        models, objectives: Those that it means something to; all, if empty.
        needs: Settings, one of which must be on for it to have an effect.
        inherited: Whether a run that continues another takes its value, or only a value that was "given".
    """

    kind: type | None
    help: str
    stage: Stage = "model"
    least: float = -math.inf
    above: float = -math.inf
    most: float = math.inf
    choices: Collection[str] = ()
    models: Collection[str] = ()
    objectives: Collection[str] = ()
    needs: Collection[str] = ()
    inherited: bool | Literal["given"] = True
    metavar: str | None = None

    def checked(self, name: str, value: Any) -> Any:
        """`value` as a plain Python value, or an `InputError` that names the setting."""
        label = f"{name} ({flag(name)})"
        if self.kind is int:
            return check_whole(label, value, int(max(self.least, 0)), min(self.most, 2**31 - 1))
        if self.kind is float:
            return check_number(label, value, above=self.above, least=self.least, most=self.most)
        if self.choices and isinstance(value, str):
            return check_choice(label, value, self.choices)
        if self.kind is bool and isinstance(value, str | int | np.bool_):
            if value not in (True, False):
                raise InputError(f"{label} must be True or False. Received: {value!r}")
            return bool(value)
        return value


def setting(kind: type | None, help: str, stage: Stage = "model", **rule: Any) -> Any:
    """A field of `Settings`, which is None until it is given or resolved."""
    if stage in ("input", "job"):
        rule.setdefault("inherited", False)
    return dataclasses.field(default=None, metadata={"rule": Rule(kind, help, stage, **rule)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
