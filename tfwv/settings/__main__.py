"""Prints docs/settings.md."""

from collections.abc import Iterable

from tfwv.settings import RULES, Settings, flag, resolve

_STAGES = {
    "job": "The job",
    "model": "The model",
    "result": "After training",
    "text": "Words",
    "input": "Tables and logs",
}
_RECIPES = {
    "skip-gram": Settings(),
    "with subwords": Settings(subwords=True),
    "hierarchical": Settings(objective="hierarchical"),
    "CBOW": Settings(model="cbow"),
    "with `position_dims`": Settings(model="cbow", position_dims=1),
    "CBOW, hierarchical": Settings(model="cbow", objective="hierarchical"),
    "language model": Settings(model="lm"),
    "GloVe": Settings(model="glove"),
    "SVD, and `fast`": Settings(preset="fast"),
    "`best`": Settings(preset="best"),
    "`items`": Settings(preset="items"),
}
_COLUMNS = (
    "epochs",
    "window",
    "subsample",
    "negatives",
    "num_sampled",
    "learning_rate",
    "output_share",
    "centered",
)


def page() -> str:
    parts = [
        "# Settings\n\n<!-- Made by: python -m tfwv.settings > docs/settings.md -->\n",
        "Each is a flag of `tfwv train` and `tfwv tune`, and with underscores a keyword of `tfwv.train`\n"
        "and a field of `tfwv.training.Settings`. The models' constructors take those under *The model*\n"
        "and *After training*. A run that continues another keeps those marked ✓, and the old\n"
        "vocabulary's tokenizer, phrases and markers.\n",
    ]
    for stage, title in _STAGES.items():
        rows = (_row(name) for name, rule in RULES.items() if rule.stage == stage)
        parts += [f"## {title}\n", _table(("setting", "meaning", "only for", "default", "kept"), rows)]
    recipes = (
        (name, *(_shown(getattr(resolve(given), c)) for c in _COLUMNS)) for name, given in _RECIPES.items()
    )
    parts += [
        "## Defaults by model\n\nFor a large corpus; [some follow its size](models.md#defaults).\n",
        _table(("", *(f"`{name}`" for name in _COLUMNS)), recipes),
    ]
    return "\n".join(parts)


def _row(name: str) -> tuple[str, ...]:
    rule = RULES[name]
    context: dict[str, object] = {"model": next(iter(rule.models), None)}
    context |= dict.fromkeys(list(rule.needs)[:1], True)
    usual = resolve(Settings.of(context | {"objective": next(iter(rule.objectives), None)}))
    meaning = rule.help + (f" One of {', '.join(rule.choices)}." if rule.choices else "")
    scope = [*rule.objectives, *map(flag, rule.needs)] or list(rule.models)
    kept = {True: "✓", "given": "if given", False: ""}[rule.inherited]
    label = f"`{flag(name)}`" if rule.kind else f"`{name}=`"
    return (
        label,
        meaning.replace("<", "`<").replace(">", ">`"),
        ", ".join(scope),
        _shown(getattr(usual, name)),
        kept,
    )


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else "" if value in (None, {}) else str(value)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ("---",) * len(header), *rows))


if __name__ == "__main__":
    print(page(), end="")
