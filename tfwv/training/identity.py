"""What a run is, as its record and its checkpoints state it, and whether a command is that run again."""

import dataclasses
import json
import os
from pathlib import PurePath
from typing import Any

from tfwv.errors import InputError
from tfwv.io.paths import StrPath, shown
from tfwv.settings import RULES, Settings, flag, resolve
from tfwv.settings.defaults import FORMAT_1
from tfwv.settings.resolving import applicable

#: `settings`, as they were given; `recipe`, all those in force; `inputs`, hashes of what was read.
Identity = dict[str, Any]


def as_json(settings: Settings) -> dict[str, Any]:
    """Objects are described, and of a path only the name is kept."""
    values = settings.given()
    for name in (name for name, rule in RULES.items() if rule.metavar in ("RUN", "FILE") and name in values):
        is_path = isinstance(values[name], str | os.PathLike)
        values[name] = PurePath(shown(values[name])).name if is_path else type(values[name]).__name__
    return json.loads(json.dumps(values, default=_described))


def _described(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if callable(value) or hasattr(value, "tokenize"):
        config = value.get_config() if hasattr(value, "get_config") else {}
        plain = {
            k: v for k, v in config.items() if k not in ("name", "seed") and isinstance(v, str | int | float)
        }
        return {"class": type(value).__name__, **plain}
    return str(value)


def is_format_1(stored: Identity) -> bool:
    return "model" not in stored.get("recipe", {})


def stored_settings(stored: Identity) -> Settings:
    """Those that were in force, less any that only Python can give."""
    values = stored.get("recipe", {}) | stored.get("settings", {})
    values = {
        k: v for k, v in values.items() if k in RULES and (RULES[k].kind is dict or not isinstance(v, dict))
    }
    if not is_format_1(stored):
        return Settings(**values)
    # It names only some, and its preset has been spelled out.
    values = applicable(
        {"model": "skipgram"}
        | values
        | {"preset": None, "init_from": None, "freeze": None, "drop_unseen": None}
    )
    return resolve(Settings(), values, defaults=FORMAT_1)


def changed_settings(stored: Identity, given: Settings, recipe: Settings) -> list[str]:
    """How the settings that either command gave differ."""
    then, now = as_json(stored_settings(stored)) | stored.get("settings", {}), as_json(recipe)
    names = as_json(given).keys() | {"preset", "init_from"}
    if not (is_format_1(stored) and (then.get("preset") or then.get("init_from"))):
        names |= stored.get("settings", {}).keys()
    now |= as_json(given)
    return [
        f"{flag(name)} was {then.get(name, 'not given')} and is now {now.get(name, 'not given')}"
        for name in sorted(names)
        if _single(then.get(name)) != _single(now.get(name))
    ]


def changed_inputs(stored: Identity, inputs: dict[str, str]) -> list[str]:
    then = stored.get("inputs", {})
    known = [name for name in inputs if name == "corpus" or not is_format_1(stored)]
    return [f"the {name} is different" for name in known if then.get(name) != inputs[name]]


def refusal(out: StrPath | None, changes: list[str]) -> InputError:
    return InputError(f"Cannot resume '{out}': {'; '.join(changes)}. Use --overwrite to start again.")


def _single(value: Any) -> Any:
    """One form for a flag that is off, and for one that may be repeated."""
    return None if value is False else value[0] if isinstance(value, list) and len(value) == 1 else value
