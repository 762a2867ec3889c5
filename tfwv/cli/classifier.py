"""`tfwv classifier`: training a text classifier from a table, and using it."""

import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfwv.cli.query_options import json_option, overwrite_option, print_json, printable
from tfwv.errors import InputError
from tfwv.io.decoding import decode
from tfwv.io.opening import open_file
from tfwv.io.paths import shown
from tfwv.io.publish import Kind, check_destination, publish
from tfwv.io.tables import is_table_file, read_columns
from tfwv.startup import import_tensorflow
from tfwv.text.tokenizer import NAMES, Tokenizer
from tfwv.word_vectors import WordVectors

if TYPE_CHECKING:
    from tfwv.models.text_classifier import TextClassifier


def _is_classifier(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as config:
            return b'"TextClassifier"' in config.read(200)
    except (zipfile.BadZipFile, KeyError):
        return False


CLASSIFIER = Kind("a text classifier", _is_classifier)

_encoding_option = click.option("--encoding", help="That of the file, if it is not UTF-8.")


def _column_option(required: bool) -> Callable:
    text = "The column of texts, by name or number. Repeat it to join several."
    return click.option("--column", multiple=True, required=required, help=text)


def _labeled_table(command: Callable) -> Callable:
    for option in (
        _encoding_option,
        click.option("--label-separator", help="What stands between several labels in one cell."),
        click.option("--label", required=True, help="The column of labels, or of lists of them."),
        _column_option(required=True),
        click.argument("tables", metavar="TABLE...", nargs=-1, required=True),
    ):
        command = option(command)
    return command


@click.group()
def classifier() -> None:
    """Train a text classifier on a table's texts and labels, and use it."""


@classifier.command()
@_labeled_table
@click.option("--out", required=True, help="The .keras file to write.")
@click.option(
    "--validation-split",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.1,
    help="The share of rows that a first model leaves out, for its accuracy. The saved one has seen all.",
)
@click.option("--vectors", help="A run or vector file to start from.")
@click.option("--dim", type=int, help="The size of a text's vector.", show_default="16 to 64")
@click.option("--bigrams/--no-bigrams", default=True, help="Whether pairs of words count.")
@click.option("--subwords", is_flag=True, help="Let character n-grams count, for typos and word forms.")
@click.option("--tokenizer", type=click.Choice(NAMES), help="How text is cut.", show_default="unicode")
@click.option("--token-pattern", help="A regular expression whose matches are the tokens.")
@click.option("--keep-case", is_flag=True, help="Do not lower the text.")
@click.option("--min-count", type=int, default=1, help="Rarer words are unknown.")
@click.option(
    "--objective", default="softmax", help="softmax, hierarchical, sampled-softmax, nce or negative."
)
@click.option(
    "--balanced", is_flag=True, help="Weight the classes so that rare ones count as much as others."
)
@click.option("--epochs", type=click.IntRange(min=1), help="Passes over the rows.", show_default="2 to 10")
@click.option(
    "--learning-rate", type=click.FloatRange(0, min_open=True), help="The first rate.", show_default="0.1"
)
@click.option("--seed", type=int, default=0, help="Fixes the result.")
@overwrite_option
@json_option
def train(
    tables: tuple[str, ...],
    column: tuple[str, ...],
    label: str,
    label_separator: str | None,
    encoding: str | None,
    out: str,
    validation_split: float,
    vectors: str | None,
    tokenizer: str | None,
    token_pattern: str | None,
    keep_case: bool,
    balanced: bool,
    epochs: int | None,
    learning_rate: float | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train on the rows of each TABLE, in any order, and report the accuracy on rows held out."""
    if not out.endswith(".keras"):
        raise InputError(f"--out must name a .keras file. Received: {shown(out)}")
    check_destination(out, CLASSIFIER, overwrite=overwrite, inputs=[*tables, vectors])
    if tokenizer or token_pattern or keep_case:
        settings["tokenizer"] = Tokenizer(tokenizer or "unicode", keep_case, token_pattern)
    texts, labels = _read_labeled(tables, column, label, label_separator, encoding)
    start = None if vectors is None else WordVectors.load(vectors)
    import_tensorflow()
    from tfwv.models.text_classifier import TextClassifier

    def trained(held_out: float) -> TextClassifier:
        model = TextClassifier.from_texts(texts, labels, vectors=start, **settings)
        model.compile(learning_rate=learning_rate)
        weights = "balanced" if balanced else None
        model.fit(texts, labels, epochs=epochs, validation_split=held_out, class_weight=weights, verbose=0)
        return model

    accuracy = trained(validation_split).history.history["val_accuracy"][-1] if validation_split else None
    model = trained(0)
    with publish(out, CLASSIFIER, overwrite=overwrite, inputs=tables) as draft:
        model.save(draft)
    if as_json:
        print_json({"texts": len(texts), "classes": len(model.classes.labels), "held_out_accuracy": accuracy})
        return
    click.echo(f"Saved {printable(out)}: {len(model.classes.labels):,} classes from {len(texts):,} texts.")
    if accuracy is not None:
        click.echo(f"Held-out accuracy: {accuracy:.4f}")


@classifier.command()
@click.argument("model")
@_labeled_table
@json_option
def evaluate(model: str, tables: tuple[str, ...], as_json: bool, **reading: Any) -> None:
    """Report the accuracy of MODEL on the rows of each TABLE."""
    texts, labels = _read_labeled(tables, **reading)
    loaded = _load(model)
    known = {str(label): label for label in loaded.classes.labels}  # in Python, labels may have been numbers
    lists = [
        [known.get(each, each) for each in (cell if isinstance(cell, list) else [cell])] for cell in labels
    ]
    loss, accuracy = loaded.evaluate(texts, lists)
    if as_json:
        print_json({"texts": len(texts), "accuracy": accuracy, "loss": loss})
    else:
        click.echo(f"Accuracy: {accuracy:.4f} on {len(texts):,} texts")


@classifier.command()
@click.argument("model")
@click.argument("file")
@_column_option(required=False)
@_encoding_option
@json_option
def predict(model: str, file: str, column: tuple[str, ...], encoding: str | None, as_json: bool) -> None:
    """Print the label of each line of FILE, or of each row with --column. For standard input, FILE is -."""
    if column:
        texts = _joined(read_columns(file, column, encoding=encoding))
    else:
        with open_file(file) as opened:
            if is_table_file(opened):
                raise InputError("this is a table. Name its texts with --column.")
            content = "".join(decode(opened, encoding))
        texts = content.removesuffix("\n").split("\n") if content else []
    answers = _load(model).classify(texts)
    if as_json:
        print_json(answers)
        return
    lines = (
        "\t".join(printable(str(each)) for each in (row if isinstance(row, list) else [row]))
        for row in answers
    )
    click.echo("".join(line + "\n" for line in lines), nl=False)


@classifier.command()
@click.argument("model")
@click.argument("out")
@overwrite_option
def export(model: str, out: str, overwrite: bool) -> None:
    """Write MODEL as a SavedModel from raw strings to labels and probabilities."""
    _load(model).export(out, overwrite=overwrite)


def _load(path: str) -> "TextClassifier":
    import_tensorflow()
    from tfwv.models import TextClassifier, load_model

    if not isinstance(model := load_model(path), TextClassifier):
        raise InputError(f"'{shown(path)}' is not a text classifier. Make one with: tfwv classifier train")
    return model


def _joined(columns: list[list[Any]]) -> list[str]:
    """The cells of each row as one text."""
    rows = zip(*columns, strict=True)
    return [
        "\n".join(cell if isinstance(cell, str) else " ".join(cell) for cell in row if cell) for row in rows
    ]


def _read_labeled(
    tables: tuple[str, ...],
    column: tuple[str, ...],
    label: str,
    label_separator: str | None,
    encoding: str | None,
) -> tuple[list[str], list[Any]]:
    """The texts and labels of the rows that have a label. Spaces around a label are no part of it."""
    *columns, cells = read_columns(list(tables), [*column, label], encoding=encoding)
    texts, labels = [], []
    for text, cell in zip(_joined(columns), cells, strict=True):
        if isinstance(cell, str):
            cell = cell.split(label_separator) if label_separator else cell.strip() or None
        if cell is not None:
            texts.append(text)
            labels.append(
                cell if isinstance(cell, str) else [each.strip() for each in cell if each and each.strip()]
            )
    if len(texts) < len(cells):
        warnings.warn(
            f"{len(cells) - len(texts):,} of {len(cells):,} rows have no label, and are left out.",
            stacklevel=1,
        )
    return texts, labels
