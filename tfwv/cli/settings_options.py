"""The options that `train` and `tune` share, made from the declared settings."""

import json
from collections.abc import Callable
from typing import Any

import click

from tfwv.settings import RULES, Rule, Settings, flag, resolve


def settings_options(command: Callable) -> Callable:
    """Adds CORPUS, where the run goes, and a flag for each setting."""
    options = [
        click.argument("corpus", nargs=-1),
        click.option("--out", default="saved_models/vectors", metavar="RUN", help="The run folder to write."),
        click.option("--overwrite", is_flag=True, help="Replace the run at --out once the new one is whole."),
        click.option(
            "--work-dir", metavar="DIR", help="For scratch files and checkpoints.  [default: beside RUN]"
        ),
        click.option("--threads", type=click.IntRange(min=1), help="[default: every core that may be used]"),
        *(_option(name, rule) for name, rule in RULES.items() if rule.kind),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def take_settings(options: dict[str, Any]) -> Settings:
    """Removes the settings from a command's `options`."""
    values = {name: options.pop(name) for name in RULES if name in options}
    repeated = {k: v[0] if len(v) == 1 else v or None for k, v in values.items() if isinstance(v, tuple)}
    return Settings.of(values | repeated)


def _option(name: str, rule: Rule) -> Callable:
    model = next(iter(rule.models), "skipgram")
    scope = f"{', '.join(rule.models)}: " if 0 < len(rule.models) < 3 else ""
    usual = getattr(resolve(Settings(model=model)), name)
    whose = "default" if name == "model" else model
    help = scope + rule.help + (f"  [{whose}: {usual}]" if usual and rule.kind is not bool else "")
    if rule.kind is bool:
        return click.option(
            f"{flag(name)}/--no-{flag(name)[2:]}", default=None, help=help, show_default=False
        )
    parsers: dict[Any, Any] = {tuple: str, dict: json.loads}
    kind = click.Choice(list(rule.choices)) if rule.choices else parsers.get(rule.kind, rule.kind)
    return click.option(flag(name), type=kind, multiple=rule.kind is tuple, metavar=rule.metavar, help=help)
