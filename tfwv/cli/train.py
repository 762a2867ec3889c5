"""`tfwv train`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from tfwv import startup, training
from tfwv.cli.settings_options import settings_options, take_settings
from tfwv.errors import InputError, Interrupted

if TYPE_CHECKING:
    from tfwv.word_vectors import WordVectors

DEMO_WORDS = ("adam", "row", "width")


@click.command()
@settings_options
@click.option("--validation", multiple=True, metavar="FILE", help="Held-out text or sessions to report on.")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of the same command.")
@click.option("--checkpoint-every", type=click.FloatRange(min=0), default=120, metavar="SECONDS")
@click.option(
    "--strategy", type=click.Choice(["default", "mirrored", "multi-worker", "tpu"]), default="default"
)
def train(corpus: tuple[str, ...], out: str, **options: Any) -> None:
    """Train word vectors on CORPUS: files, folders, globs, URLs, or - for standard input.

    A line is a sentence. CORPUS may also be a table, a log, or a saved corpus or count matrix. With none, it
    trains on the docstrings of TensorFlow, Keras and NumPy.
    """
    startup.own_the_process()
    settings = take_settings(options)
    with training_errors():
        vectors = training.train(corpus, out, settings, **options)
    if vectors is not None:
        _show_neighbors(vectors, out, () if corpus else DEMO_WORDS)


@contextmanager
def training_errors() -> Iterator[None]:
    try:
        yield
    except FloatingPointError as error:
        raise InputError(f"{error} Nothing was saved.") from error
    except Interrupted as stop:
        click.echo(stop, err=True)
        raise SystemExit(stop.exit_status) from None


def _show_neighbors(vectors: "WordVectors", out: str, preferred: tuple[str, ...]) -> None:
    spelled = [word for word in vectors.words[:2000] if word[:1].isalnum() and word.isprintable()]
    words = [word for word in preferred if word in vectors]
    words = words or list(dict.fromkeys(spelled[len(spelled) * n // 8] for n in (1, 2, 4) if spelled))
    for word in words:
        neighbors = (near for near, _ in vectors.most_similar(word, top=5) if near.isprintable())
        click.echo(f"{word}: {', '.join(neighbors)}")
    click.echo(f"Saved {len(vectors):,} vectors of {vectors.dim} dimensions in {out}. Next, try:")
    command = "similar" if vectors.neighbors is None else "recommend"
    click.echo(f"  tfwv {command} {shlex.quote(out)} {shlex.quote(words[0]) if words else 'WORD'}")
