from collections.abc import Callable

import click

from tfwv.cli.query_options import overwrite_option, vectors_argument
from tfwv.errors import InputError
from tfwv.io.publish import check_destination
from tfwv.vectors.run import read_record
from tfwv.word_vectors import WordVectors


@click.command()
@vectors_argument
@click.argument("out")
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--neighbors", type=click.IntRange(min=0), default=8, help="How many to draw for each WORD.")
@click.option("--loss", is_flag=True, help="Draw the run's loss curve instead.")
@overwrite_option
def plot(
    source: str,
    load: Callable[[], WordVectors],
    out: str,
    words: list[str],
    neighbors: int,
    loss: bool,
    overwrite: bool,
) -> None:
    """Draw a map of each WORD and its neighbors in OUT, a .png, .svg or .pdf file.

    With no WORD, it draws a spread of common words.
    """
    from tfwv.vectors import plots

    if loss and words:
        raise InputError("--loss draws the loss curve, and takes no words.")
    plots.picture_format(out)
    check_destination(out, plots.PICTURE, overwrite=overwrite, inputs=[source])
    figure = plots.loss_curve(read_record(source)) if loss else plots.word_map(load(), words, neighbors)
    plots.save_figure(figure, out, overwrite=overwrite)
    click.echo(f"Wrote {out}.", err=True)
