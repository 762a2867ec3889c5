"""The arguments and the output that the commands on VECTORS share."""

import json
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click

from tfwv.word_vectors import WordVectors

top_option = click.option("--top", type=click.IntRange(min=1), default=10, help="How many words to list.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
for_texts_option = click.option(
    "--for-texts", is_flag=True, help="Weight and whiten the vectors first, so that their mean suits a text."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace OUT if it is the same kind of thing."
)


def vectors_argument(command: Callable[..., None]) -> Callable[..., None]:
    """Add VECTORS and the options for reading it.

    The command receives the path as `source`, and `load`, to call once its other arguments are checked.
    """

    @click.argument("source", metavar="VECTORS")
    @click.option("--limit", type=click.IntRange(min=1), help="Use only this many of the commonest words.")
    @click.option("--encoding", default="utf-8", help="The encoding of a vector file's words.")
    @wraps(command)
    def with_loader(source: str, limit: int | None, encoding: str, **arguments: Any) -> None:
        command(source, partial(WordVectors.load, source, limit=limit, encoding=encoding), **arguments)

    return with_loader


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a word cannot break a line or drive the terminal."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def print_neighbors(neighbors: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        print_json([{"word": word, "score": score} for word, score in neighbors])
        return
    words = [printable(word) for word, _ in neighbors]
    width = min(max(map(len, words), default=0), 40)
    for word, (_, score) in zip(words, neighbors, strict=True):
        click.echo(f"{word:<{width}}  {score:.4f}")
