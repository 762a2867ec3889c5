"""Showing in a signature and a docstring the settings that a function takes."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from tfwv.settings.fields import RULES, Settings


def keywords_of(model: str | None) -> list[str]:
    """The settings that a model's class takes. One with a user's encoder takes those of skip-gram."""
    model = model or "skipgram"
    return [
        name
        for name, rule in RULES.items()
        if rule.stage in ("model", "result") and model in (rule.models or [model])
    ]


def show_keywords(function: Any, settings: Iterable[str], others: Mapping[str, Any]) -> None:
    """Spells out the `**` of `function`, for `help`, notebooks and the reference."""
    signature = inspect.signature(function)
    own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
    keyword, types = inspect.Parameter.KEYWORD_ONLY, Settings.__annotations__
    shown = [inspect.Parameter(name, keyword, default=None, annotation=types[name]) for name in settings]
    shown += [inspect.Parameter(name, keyword, default=default) for name, default in others.items()]
    function.__signature__ = signature.replace(
        parameters=[*own.values(), *(p for p in shown if p.name not in own)]
    )
    helps = "".join(f"\n    {name}: {RULES[name].help}" for name in settings if name not in own)
    function.__doc__ = (
        inspect.cleandoc(function.__doc__ or "None takes the model's default.\n\nArgs:") + helps
    )


def shows_settings[Model: type](cls: Model) -> Model:
    """`show_keywords` for a model's constructor."""
    others = {"frozen": 0, "name": None, "dtype": None, "trainable": True}
    show_keywords(vars(cls)["__init__"], keywords_of(getattr(cls, "kind", None)), others)
    return cls
