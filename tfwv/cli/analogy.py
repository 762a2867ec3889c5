from collections.abc import Callable

import click

from tfwv.cli.query_options import json_option, print_neighbors, top_option, vectors_argument
from tfwv.word_vectors import WordVectors


@click.command()
@vectors_argument
@click.argument("words", nargs=3, metavar="A B C")
@click.option("--method", type=click.Choice(["add", "mul"]), default="add", help="3CosAdd or 3CosMul.")
@top_option
@json_option
def analogy(
    source: str, load: Callable[[], WordVectors], words: list[str], method: str, top: int, as_json: bool
) -> None:
    """Complete "A is to B as C is to ...", as in: tfwv analogy VECTORS man king woman.

    VECTORS is a run folder, or a word2vec, GloVe, fastText or Parquet file.
    """
    a, b, c = words
    print_neighbors(load().analogy(a, b, c, top=top, method=method), as_json)
