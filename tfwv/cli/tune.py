"""`tfwv tune`."""

from typing import Any

import click

from tfwv.cli.quiet import import_tensorflow
from tfwv.cli.settings_options import settings_options
from tfwv.cli.train import training_errors


@click.command()
@settings_options
@click.option(
    "--evaluate",
    "files",
    multiple=True,
    metavar="FILE",
    help="An analogy or word-pair file to score on; may be repeated.  [default: held-out text]",
)
@click.option("--trials", type=click.IntRange(min=1), default=10, help="How many settings to try.")
@click.option(
    "--resume", is_flag=True, expose_value=False, help="Not needed: a stopped search always goes on."
)
def tune(corpus: tuple[str, ...], out: str, files: tuple[str, ...], **options: Any) -> None:
    """Search dim, window, negatives, learning rate and subsampling, and train the best into --out.

    A setting that is given as a flag stays fixed.
    """
    import_tensorflow()
    from tfwv.training import Settings, tuning

    job = {name: options.pop(name) for name in ("trials", "overwrite", "work_dir")}
    with training_errors():
        trials = tuning.tune(corpus, out, Settings(**options), evaluation_files=files, **job)
    click.echo("".join(f"{name:>15}" for name in trials[0]))
    for trial in trials:
        click.echo(
            "".join(f"{'failed' if value is None else format(value, '.4g'):>15}" for value in trial.values())
        )
    click.echo(f"Saved the best, trial {trials[0]['trial']}, in {out}.")
