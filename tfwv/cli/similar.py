from collections.abc import Callable

import click

from tfwv.cli.query_options import json_option, print_neighbors, top_option, vectors_argument
from tfwv.word_vectors import WordVectors


@click.command()
@vectors_argument
@click.argument("word")
@top_option
@json_option
def similar(source: str, load: Callable[[], WordVectors], word: str, top: int, as_json: bool) -> None:
    """List the nearest neighbors of WORD, by cosine.

    VECTORS is a run folder, or a word2vec, GloVe, fastText or Parquet file.
    """
    vectors = load()
    neighbors = vectors.most_similar(word, top=top)
    if word not in vectors:
        click.echo(f"{word!r} is not in the vocabulary; its vector comes from its subwords.", err=True)
    print_neighbors(neighbors, as_json)
