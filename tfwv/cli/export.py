from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tfwv.cli.query_options import for_texts_option, overwrite_option, vectors_argument
from tfwv.errors import InputError
from tfwv.io.publish import check_destination
from tfwv.io.staging import reading
from tfwv.startup import import_tensorflow
from tfwv.vectors.formats import FORMATS, SAVED_MODEL, choose_format, save_vectors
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
@click.option("--spelling", is_flag=True, help="Fit n-gram vectors first, so that unseen words get vectors.")
@click.option("--attributes", metavar="FILE", help="A table of items' attributes. Unseen items get vectors.")
@click.option("--column", metavar="NAME", help="The items of --attributes.", show_default="its first column")
@click.option("--attribute-column", metavar="NAME", multiple=True, help="Use only these of its columns.")
@for_texts_option
@click.option("--tokens-only", is_flag=True, help="A SavedModel with no text handling, for plain TensorFlow.")
@click.option("--dtype", type=click.Choice(list(DTYPES)), default="float32", help="Of a model2vec folder.")
@click.option("--skip-bad-keys", is_flag=True, help="Leave out the keys that the format cannot hold.")
@overwrite_option
def export(
    source: str,
    load: Callable[[], WordVectors],
    out: str,
    format: str | None,
    spelling: bool,
    attributes: str | None,
    column: str | None,
    attribute_column: tuple[str, ...],
    for_texts: bool,
    tokens_only: bool,
    dtype: str,
    skip_bad_keys: bool,
    overwrite: bool,
) -> None:
    """Write VECTORS to OUT. A word2vec or GloVe file named .gz, .bz2, .xz or .zip is compressed."""
    format = choose_format(out, format, "saved-model", dtype)
    served = format == "saved-model"
    if tokens_only and not served:
        raise InputError("--tokens-only applies only to --format saved-model.")
    if (column or attribute_column) and not attributes:
        raise InputError("--column and --attribute-column apply only to --attributes.")
    kind = SAVED_MODEL if served else FORMATS[format].kind
    check_destination(out, kind, overwrite=overwrite, inputs=[source, attributes])

    with reading(source) as run:
        vectors = load()
        language_model = _language_model(run, vectors) if served else None
    if attributes:
        from tfwv.items.attribute_table import read_attributes

        vectors = vectors.with_attributes(read_attributes(attributes, column, attribute_column))
    if spelling:
        vectors = vectors.with_subwords()
        if (cosine := vectors.held_out_cosine) is not None:
            click.echo(
                f"A held-out word's spelled vector has a mean cosine of {cosine:.2f} with its true one.",
                err=True,
            )
    if for_texts:
        vectors = vectors.for_texts()

    if served:
        import_tensorflow()
        from tfwv.export import export_saved_model

        export_saved_model(
            vectors, out, tokens_only=tokens_only, overwrite=overwrite, language_model=language_model
        )
        written = len(vectors)
    else:
        written = save_vectors(
            vectors, out, format, overwrite=overwrite, skip_bad_keys=skip_bad_keys, dtype=dtype
        )
    click.echo(f"Wrote {written:,} words of {vectors.dim} dimensions to {out} ({format}).", err=True)


def _language_model(run: Path, vectors: WordVectors) -> Any:
    record = read_record(run) if is_run(run) else {}
    if (record.get("settings", {}) | record.get("recipe", {})).get("model") != "lm":
        return None
    if len(vectors) < len(WordVectors.load(run)):
        raise InputError("--limit cannot cut the vocabulary of a language model's SavedModel.")
    import_tensorflow()
    from tfwv.models import load_model

    return load_model(run / MODEL_FILE)
