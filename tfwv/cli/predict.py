import click

from tfwv.cli.query_options import json_option, print_neighbors, top_option
from tfwv.errors import InputError
from tfwv.startup import import_tensorflow


@click.command()
@click.argument("run")
@click.argument("prompt")
@top_option
@json_option
def predict(run: str, prompt: str, top: int, as_json: bool) -> None:
    """List the likeliest words after PROMPT, the start of a sentence, with their probabilities.

    RUN is a run folder or .keras file of --model lm.
    """
    import_tensorflow()
    from tfwv.models import NeuralLM, load_model

    model = load_model(run)
    if not isinstance(model, NeuralLM):
        raise InputError(f"'{run}' is not a language model. Train one with --model lm.")
    print_neighbors(model.next_words(prompt, top), as_json)
