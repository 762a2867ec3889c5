from collections.abc import Callable
from pathlib import Path

import click

from tfwv.cli.query_options import overwrite_option, vectors_argument
from tfwv.cli.quiet import import_tensorflow
from tfwv.errors import InputError
from tfwv.io.publish import check_destination
from tfwv.vectors.run import MODEL_FILE, is_run, read_record
from tfwv.word_vectors import FORMATS, WordVectors


@click.command()
@vectors_argument
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice(["saved-model", *FORMATS]),
    default="saved-model",
    help="word2vec is also fastText's .vec. A run opens fastest.",
)
@click.option("--tokens-only", is_flag=True, help="A SavedModel with no text handling, for plain TensorFlow.")
@overwrite_option
def export(
    source: str, load: Callable[[], WordVectors], out: str, format: str, tokens_only: bool, overwrite: bool
) -> None:
    """Write VECTORS to OUT. A file named .gz, .bz2, .xz or .zip is compressed."""
    if format == "saved-model":
        vectors = _export_saved_model(source, load, out, tokens_only, overwrite)
    elif tokens_only:
        raise InputError("--tokens-only applies only to --format saved-model.")
    else:
        check_destination(out, overwrite=overwrite, replaces=FORMATS[format][1])
        vectors = load()
        vectors.save(out, format, overwrite=overwrite)
    click.echo(f"Wrote {len(vectors):,} words of {vectors.dim} dimensions to {out} ({format}).", err=True)


def _export_saved_model(
    source: str, load: Callable[[], WordVectors], out: str, tokens_only: bool, overwrite: bool
) -> WordVectors:
    vectors = load()
    import_tensorflow()
    from tfwv.export import export_saved_model

    language_model = None
    if is_run(source) and read_record(source).get("settings", {}).get("model") == "lm":
        from tfwv.models import load_model

        if len(vectors) < len(WordVectors.load(source)):
            raise InputError("--limit cannot cut the vocabulary of a language model's SavedModel.")
        language_model = load_model(Path(source, MODEL_FILE))
    export_saved_model(
        vectors, out, tokens_only=tokens_only, overwrite=overwrite, language_model=language_model
    )
    return vectors
