"""The options that `train` and `tune` share."""

from collections.abc import Callable

import click

_OBJECTIVES = ["negative", "nce", "sampled-softmax", "hierarchical", "softmax"]
_WHOLE = click.IntRange(min=1)


def _flag(names: str, help: str, value: bool = True) -> Callable:
    return click.option(*names.split(), flag_value=value, default=None, type=bool, help=help)


_OPTIONS = [
    click.argument("corpus", nargs=-1),
    click.option("--out", default="saved_models/vectors", metavar="RUN", help="The run folder to write."),
    click.option("--overwrite", is_flag=True, help="Replace the run at --out once the new one is whole."),
    click.option(
        "--work-dir", metavar="DIR", help="For scratch files and checkpoints.  [default: beside RUN]"
    ),
    click.option(
        "--preset", type=click.Choice(["fast", "best"]), help="Tuned settings; flags override them."
    ),
    click.option(
        "--model", type=click.Choice(["skipgram", "cbow", "lm", "glove"]), help="[default: skipgram]"
    ),
    click.option(
        "--objective", type=click.Choice(_OBJECTIVES), help="[default: negative; lm: sampled-softmax]"
    ),
    click.option("--dim", type=_WHOLE, help="Dimensions of a vector.  [default: 100]"),
    click.option(
        "--window", type=_WHOLE, help="Context words on a side; for lm, the history.  [skipgram: 5]"
    ),
    click.option(
        "--context",
        type=click.Choice(["both", "left", "last", "nearby"]),
        help="The window on both sides, on the left, the last word, or one nearby word.",
    ),
    click.option("--negatives", type=_WHOLE, help="Noise words a pair.  [skipgram: 5]"),
    click.option(
        "--num-sampled",
        type=click.IntRange(min=0),
        help="Noise words drawn for 32 centers, or tree nodes a word (0: all).",
    ),
    click.option("--noise-exponent", type=float, help="Noise follows counts to this power.  [default: 0.75]"),
    click.option(
        "--subsample", type=float, help="Drop words more frequent than this; 0: none.  [skipgram: 1e-3]"
    ),
    click.option(
        "--position-dims", type=click.IntRange(min=0), help="cbow: dimensions weighted by position."
    ),
    click.option(
        "--combine", type=click.Choice(["mean", "sum"]), help="cbow: of the context.  [default: mean]"
    ),
    click.option("--tree", type=click.Choice(["huffman", "balanced"]), help="[default: huffman]"),
    click.option(
        "--weighting", type=click.Choice(["distance", "flat"]), help="glove: of a pair.  [default: distance]"
    ),
    click.option("--x-max", type=float, help="glove: the count that has full weight.  [default: 10]"),
    _flag("--subwords", "Build vectors from character n-grams too, so unseen words get one."),
    click.option("--epochs", type=_WHOLE, help="Passes over the corpus.  [skipgram: 5]"),
    click.option("--learning-rate", type=float, help="It falls linearly to 0.  [default: the model's]"),
    click.option("--batch-size", type=_WHOLE, help="Center words a step, or cells for glove."),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="On CPU, fixes every byte."),
    click.option("--min-count", type=_WHOLE, default=5, help="Leave out rarer words."),
    click.option("--max-vocab", type=_WHOLE, help="Keep only this many of the commonest words."),
    click.option(
        "--tokenizer",
        type=click.Choice(["unicode", "whitespace"]),
        help="unicode: NFC, lower case, punctuation split off. whitespace: as given.  [default: unicode]",
    ),
    _flag("--keep-case", "Do not lower the case."),
    _flag("--phrases", "Join collocations, such as new_york."),
    _flag("--no-markers markers", "Do not train <start> and <end>.", value=False),
    click.option(
        "--encoding", metavar="NAME", help="That of files with no byte order mark.  [default: utf-8]"
    ),
    click.option(
        "--column", metavar="NAME", help="The text or list field of CSV, TSV, JSON Lines or Parquet."
    ),
]


def settings_options(command: Callable) -> Callable:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
