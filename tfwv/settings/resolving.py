"""From the settings that a user gave to all those in force."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.settings.defaults import DEFAULTS, PRESETS, Values, name_of
from tfwv.settings.fields import COUNT_MODELS, RULES, Settings
from tfwv.settings.following import TINY_CORPUS, following
from tfwv.settings.rule import flag

MAX_HISTORY = 64


def resolve(
    given: Settings,
    inherited: Values | None = None,
    counts: np.ndarray | None = None,
    *,
    defaults: Sequence[tuple[Values, Values]] = DEFAULTS,
    warns: bool = True,
) -> Settings:
    """Every setting in force, and None for those that do not apply.

    What was `given` wins over its preset, that over what is `inherited`, and that over the defaults.

    Args:
        counts: How often each word occurs, for the defaults that follow the corpus.

    >>> resolve(Settings(model="cbow", window=8)).negatives
    5
    """
    preset = PRESETS[given.preset] if given.preset else {}
    if "model" in preset and given.model not in (None, preset["model"]):
        raise InputError(f"--preset {given.preset} chooses the model itself: {preset['model']}.")
    dim = given.dim or (inherited or {}).get("dim") or defaults[0][1]["dim"]
    chosen = {
        name: value(dim) if callable(value) else value for name, value in preset.items()
    } | given.given()
    if given.group_by is not None:
        chosen.setdefault("preset", "items")
    if given.encoder is not None:  # it takes the defaults of the model that predicts the same words
        chosen.setdefault(
            "model", "skipgram" if getattr(given.encoder, "predicts_context", False) else "cbow"
        )
    if inherited and chosen.get("model") not in (None, inherited.get("model", chosen.get("model"))):
        inherited = {k: v for k, v in inherited.items() if k in ("dim", "preset") or RULES[k].stage == "text"}
    chosen = {**(inherited or {}), **chosen}

    values: dict[str, Any] = {"is_tiny": counts is not None and bool(counts.sum() < TINY_CORPUS)}
    for conditions, row in defaults:
        known = values | chosen
        if all(_matches(name_of(known.get(name)), wanted) for name, wanted in conditions.items()):
            values |= row
    if counts is not None:
        values |= following(values, chosen, counts)
    values |= chosen
    for message in _check(given.given(), values):
        if warns:
            warnings.warn(message, stacklevel=2)
    return Settings(**applicable(values))


def applicable(values: Values) -> dict[str, Any]:
    """Those of `values` that are settings, and mean something to the model that the rest describe."""
    return {name: value for name, value in values.items() if name in RULES and not _lacks(name, values)}


def inheritance(recipe: Settings, given: Collection[str]) -> dict[str, Any]:
    """What a run takes from the one that it continues, which had `recipe` and was `given` those names."""
    passed_on = {name: rule.inherited for name, rule in RULES.items()}
    given = {*given, *PRESETS.get(recipe.preset or "", ())}
    passed_on["preset"] = recipe.preset == "items"  # a kind of data; the others are only values
    return {
        name: value
        for name, value in recipe.given().items()
        if passed_on[name] is True or (passed_on[name] and name in given)
    }


def _matches(value: Any, wanted: Any) -> bool:
    return (
        bool(value) if wanted is True else value in wanted if isinstance(wanted, tuple) else value == wanted
    )


def _lacks(name: str, values: Values) -> str | None:
    """Why a setting has no effect, if it has none."""
    rule, objective = RULES[name], name_of(values.get("objective"))
    if rule.models and values["model"] not in rule.models:
        return f"does not apply to --model {values['model']}"
    if values.get("encoder") is not None and list(rule.models) == ["cbow"]:
        return "does not apply to your own encoder"
    if callable(values.get("objective")) and (rule.objectives or name == "use_bias"):
        return "does not apply to your own objective: it is an argument of that layer"
    if rule.objectives and objective and objective not in rule.objectives:
        return f"has no effect with --objective {objective}"
    if rule.needs and not any(values.get(other) for other in rule.needs):
        return f"has no effect without {' or '.join(map(flag, rule.needs))}"
    return None


def _check(given: Values, values: Values) -> list[str]:
    """Raises for settings that conflict, and returns a warning for each that has no effect."""
    model, idle = values["model"], []
    for name in given:
        if not (reason := _lacks(name, values)) or given[name] is False:
            continue
        if reason.startswith("does not apply") and "preset" not in given:  # which chose the model
            raise InputError(f"{flag(name)} {reason}.")
        if given[name] == "balanced":
            raise InputError("--tree needs --objective hierarchical.")
        idle.append(f"{flag(name)} {reason}.")
    if model == "lm" and values["subsample"]:
        raise InputError("--model lm needs every word of its history, so --subsample can only be 0.")
    if model == "lm" and values["window"] > MAX_HISTORY:
        raise InputError(f"A language model's history is at most {MAX_HISTORY}. Received: {values['window']}")
    if model in COUNT_MODELS and values["context"] not in ("both", "left"):
        raise InputError(f"--model {model} counts the context both or left. Received: {values['context']!r}")
    if (values.get("freeze") or values.get("drop_unseen")) and "init_from" not in values:
        raise InputError("--freeze and --drop-unseen act on old words, so they need --init-from.")
    if values.get("init_from") and given.get("initializer") == "svd":
        raise InputError("--init-from and --initializer svd each say where the vectors start. Give one.")
    return idle
