"""`tfwv tune`."""

from typing import Any

import click

from tfwv import startup
from tfwv.cli.settings_options import settings_options, take_settings
from tfwv.cli.train import training_errors


@click.command()
@settings_options
@click.option(
    "--evaluate",
    "files",
    multiple=True,
    metavar="FILE",
    help="An analogy file, a word-pair file or a log to score on; may be repeated.  [default: held-out data]",
)
@click.option("--trials", type=click.IntRange(min=1), default=10, help="How many settings to try.")
@click.option(
    "--resume", is_flag=True, expose_value=False, help="Not needed: a stopped search always goes on."
)
def tune(corpus: tuple[str, ...], out: str, files: tuple[str, ...], **options: Any) -> None:
    """Search the settings that matter to this model and data, and train the best into --out.

    A setting that is given as a flag stays fixed.
    """
    settings = take_settings(options)
    startup.import_tensorflow()
    from tfwv.training import tuning

    with training_errors():
        trials = tuning.tune(corpus, out, settings, evaluation_files=files, **options)
    click.echo("".join(f"{name:>18}" for name in trials[0]))
    for trial in trials:
        click.echo(
            "".join(f"{'failed' if value is None else format(value, '.4g'):>18}" for value in trial.values())
        )
    click.echo(f"Saved the best, trial {trials[0]['trial']}, in {out}.")
