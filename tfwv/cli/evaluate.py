import click

from tfwv.cli.query_options import json_option, print_json, printable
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
@json_option
def evaluate(
    source: str, files: list[str], limit: int | None, encoding: str, vectors_encoding: str, as_json: bool
) -> None:
    """Score VECTORS on analogy files (accuracy) and word-pair files (Spearman's correlation).

    Items with an unknown word are left out of the score; coverage is the share that remains.
    """
    contents = [read_evaluation_file(file, encoding) for file in files]
    vectors = WordVectors.load(source, limit=limit, encoding=vectors_encoding)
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
