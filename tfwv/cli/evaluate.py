from typing import Any

import click

from tfwv.cli.query_options import for_texts_option, json_option, print_json, printable
from tfwv.errors import InputError
from tfwv.io.paths import shown
from tfwv.vectors import evaluation
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.word_vectors import WordVectors


@click.command()
@click.argument("source", metavar="VECTORS")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    help="Use only this many of the commonest words.",
    show_default=f"{evaluation.ANALOGY_WORDS:,} for analogies, {evaluation.PAIR_WORDS:,} for pairs",
)
@click.option("--encoding", default="utf-8", help="The encoding of each FILE.")
@click.option("--vectors-encoding", default="utf-8", help="The encoding of a vector file's words.")
@click.option("--column", metavar="NAME", help="A log's column of items, or of lists of items.")
@click.option("--group-by", metavar="NAME", multiple=True, help="A log's column of sessions or users.")
@click.option("--order-by", metavar="NAME", help="A log's column of times.")
@click.option("--gap", metavar="TIME", help="A pause that ends a session, such as 30m.")
@click.option("--split-at", metavar="TIME", help="Ask only for the items from this time on.")
@click.option("--top", type=click.IntRange(min=1), help="How many items to recommend.", show_default="10")
@for_texts_option
@json_option
def evaluate(
    source: str,
    files: list[str],
    limit: int | None,
    encoding: str,
    vectors_encoding: str,
    for_texts: bool,
    as_json: bool,
    **log: Any,
) -> None:
    """Score VECTORS on analogies (accuracy), and on pairs of words or sentences (Spearman's correlation).

    Items with an unknown word are left out of the score; coverage is the share that remains.

    With --column, the FILEs are a log that training did not see. Each session's last new item is predicted
    from those before it, by the vectors, item-kNN and popularity. An unknown target is a miss.
    """
    if log := {name: value for name, value in log.items() if value}:
        if "column" not in log:
            raise InputError("To score a log, name its items with --column and its sessions with --group-by.")
        vectors = WordVectors.load(source, limit=limit, encoding=vectors_encoding)
        scores = vectors.evaluate_sessions(files, encoding=encoding, **log)
        return print_json(scores.as_json()) if as_json else click.echo(scores)
    contents = [read_evaluation_file(file, encoding) for file in files]
    vectors = WordVectors.load(source, limit=limit, encoding=vectors_encoding)
    vectors = vectors.for_texts() if for_texts else vectors
    results = [evaluation.evaluate(vectors, items, limit) for items in contents]
    if as_json:
        print_json(
            [{"file": shown(file), **result.as_json()} for file, result in zip(files, results, strict=True)]
        )
        return
    for result in results:
        click.echo(printable(str(result)))
        for section in result.sections:
            click.echo(f"  {printable(str(section))}")
