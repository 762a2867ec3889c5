import warnings
from collections.abc import Callable

import click

from tfwv.cli.query_options import json_option, print_json, print_neighbors, top_option, vectors_argument
from tfwv.word_vectors import WordVectors


@click.command()
@vectors_argument
@click.argument("history", metavar="ITEM...", nargs=-1)
@top_option
@click.option("--exclude", multiple=True, metavar="ITEM", help="Never recommend this; may be repeated.")
@click.option("--among", multiple=True, metavar="ITEM", help="Recommend only these; may be repeated.")
@json_option
def recommend(
    source: str,
    load: Callable[[], WordVectors],
    history: tuple[str, ...],
    top: int,
    exclude: tuple[str, ...],
    among: tuple[str, ...],
    as_json: bool,
) -> None:
    """List the items that are likely to follow a history of ITEMs, oldest first.

    Unknown items are skipped. If none is known, it lists the most popular items, and says so.
    """
    vectors = load()
    with warnings.catch_warnings(action="ignore"):  # the fallback is told below
        (found,) = vectors.recommend([history], top=top, exclude=exclude, among=among or None)
    if found.unknown:
        click.echo(f"Skipped unknown items: {', '.join(map(repr, found.unknown))}.", err=True)
    if found.fallback:
        click.echo("There is no item to go by, so this falls back to the most popular items.", err=True)
    if as_json:
        print_json([{"item": item, "score": score, "fallback": found.fallback} for item, score in found])
    else:
        print_neighbors(found, as_json=False)
