"""A preset, and the same with one setting changed: python benchmarks/presets.py PRESET CORPUS OTHER_CORPUS

Choose by the first half of each evaluation set, on both corpora. The other half shows whether a gain is real.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
from harness import evaluation_half, header, row, tfwv

CHANGES = {
    "fast": [
        "--no-spelling",
        "--window 10",
        "--subsample 0",
        "--subsample 1e-4",
        "--count-exponent 0.5",
        "--context-exponent 0.6",
        "--singular-exponent 0.5",
        "--passes 6",
        "--word-share 0.35",
    ],
    "best": ["--no-joined", "--no-spelling", "--position-dims 0", "--epochs 6"],
}


@click.command()
@click.argument("preset", type=click.Choice(list(CHANGES)))
@click.argument("corpora", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--change", "changes", multiple=True, help="Flags to try in place of the usual ones.")
def main(preset: str, corpora: tuple[Path, ...], changes: tuple[str, ...]) -> None:
    header("change", *(f"{corpus.stem}: seconds, mean on each half" for corpus in corpora))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        halves = [evaluation_half(folder, half) for half in (0, 1)]

        def measured(corpus: Path, change: str) -> str:
            result = tfwv(corpus, folder, f"--preset {preset} {change}")
            vectors = result.vectors()
            means = (100 * np.mean([vectors.evaluate(path).score for path in files]) for files in halves)
            return "{:.1f}, {:.1f} / {:.1f}".format(result.seconds, *means)

        for change in ["", *(changes or CHANGES[preset])]:
            row(change or "none", *(measured(corpus, change) for corpus in corpora))


if __name__ == "__main__":
    main()
