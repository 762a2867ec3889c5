from collections.abc import Callable

import click

from tfwv.cli.query_options import overwrite_option, vectors_argument
from tfwv.cli.quiet import import_tensorflow
from tfwv.errors import InputError
from tfwv.io.publish import check_destination
from tfwv.io.staging import reading
from tfwv.vectors.formats import FORMATS, choose_format, save_vectors
from tfwv.vectors.model2vec import DTYPES
from tfwv.vectors.run import MODEL_FILE, is_run, read_record
from tfwv.word_vectors import WordVectors


@click.command()
@vectors_argument
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice(["saved-model", *FORMATS]),
    show_default="by the suffix of OUT, and saved-model with none",
    help="word2vec is also fastText's .vec. A run opens fastest.",
)
@click.option("--tokens-only", is_flag=True, help="A SavedModel with no text handling, for plain TensorFlow.")
@click.option("--dtype", type=click.Choice(list(DTYPES)), default="float32", help="Of a model2vec folder.")
@click.option("--skip-bad-keys", is_flag=True, help="Leave out the keys that the format cannot hold.")
@overwrite_option
def export(
    source: str,
    load: Callable[[], WordVectors],
    out: str,
    format: str | None,
    tokens_only: bool,
    dtype: str,
    skip_bad_keys: bool,
    overwrite: bool,
) -> None:
    """Write VECTORS to OUT. A file named .gz, .bz2, .xz or .zip is compressed."""
    format = choose_format(out, format, "saved-model")
    if format == "saved-model":
        if dtype != "float32":
            raise InputError("--dtype applies only to --format model2vec.")
        vectors = _export_saved_model(source, load, out, tokens_only, overwrite)
        written = len(vectors)
    elif tokens_only:
        raise InputError("--tokens-only applies only to --format saved-model.")
    else:
        check_destination(out, FORMATS[format].kind, overwrite=overwrite, inputs=[source])
        vectors = load()
        written = save_vectors(
            vectors, out, format, overwrite=overwrite, skip_bad_keys=skip_bad_keys, dtype=dtype
        )
    click.echo(f"Wrote {written:,} words of {vectors.dim} dimensions to {out} ({format}).", err=True)


def _export_saved_model(
    source: str, load: Callable[[], WordVectors], out: str, tokens_only: bool, overwrite: bool
) -> WordVectors:
    language_model = None
    with reading(source) as run:
        vectors = load()
        import_tensorflow()
        if is_run(run) and read_record(run).get("settings", {}).get("model") == "lm":
            from tfwv.models import load_model

            if len(vectors) < len(WordVectors.load(run)):
                raise InputError("--limit cannot cut the vocabulary of a language model's SavedModel.")
            language_model = load_model(run / MODEL_FILE)
    from tfwv.export import export_saved_model

    export_saved_model(
        vectors, out, tokens_only=tokens_only, overwrite=overwrite, language_model=language_model
    )
    return vectors
