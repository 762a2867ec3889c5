"""Searching for a preset with the tuner: python benchmarks/presets.py PRESET CORPUS OTHER_CORPUS

The search starts from the preset as it stands. It sees only the choosing half of each evaluation set, and a
trial's score is its mean over both corpora.
"""

import tempfile
from itertools import product
from pathlib import Path

import click
import numpy as np
from harness import evaluation_half, formatted, header, row

from tfwv.training import Settings
from tfwv.training.hypermodel import HyperModel, Tuner
from tfwv.training.settings import PRESETS

#: What decides the time (epochs, subsampling, noise words drawn) is set by each preset's budget instead.
SPACES = {
    "fast": {
        "window": [2, 3, 4],
        "negatives": [5, 7, 10],
        "noise_exponent": [0.6, 0.75],
        "learning_rate": [0.6, 0.8, 1.0],
        "accumulator": [3, 5, 10],
    },
    "best": {
        "window": [4, 6, 8],
        "negatives": [5, 10, 15],
        "noise_exponent": [0.6, 0.75],
        "learning_rate": [0.3, 0.4, 0.55],
        "word_rate": [0.05, 0.1, 0.2],
    },
}
#: These act after training, so every trial tries them all.
MIXES = {
    "fast": {"output_share": [0.0, 0.25, 0.5, 1.0], "centered": [False, True], "whitening": [0.0, 0.15]},
    "best": {
        "output_share": [0.0, 0.25, 0.4, 0.6],
        "word_share": [0.25, 0.5, 1.0],
        "whitening": [0.0, 0.1, 0.2],
    },
}
#: Of analogies, WS-353 and SimLex. The one that is nearest to missing its target counts double.
WEIGHTS = {"fast": [2, 1, 1], "best": [1, 2, 1]}


class OnEachCorpus(HyperModel):
    def __init__(self, preset: str, paths: tuple[str, ...], files: list[Path]) -> None:
        settings, mixes = Settings(preset=preset), MIXES[preset]
        self.corpora = [settings.read_corpus(path) for path in paths]
        self.mixes = [dict(zip(mixes, values, strict=True)) for values in product(*mixes.values())]
        super().__init__(self.corpora[0], self.scores, settings, space=SPACES[preset])
        self.files, self.weights = files, WEIGHTS[preset]

    def scores(self, vectors) -> list[float]:
        return [vectors.evaluate(path).score for path in self.files]

    def fit(self, hp, model, **kwargs) -> dict[str, float]:
        settings, scores = self.trial_settings(hp).resolved(), []
        for corpus in self.corpora:
            model = settings.new_model(corpus.vocabulary)
            model.fit(settings.dataset(corpus, model), verbose=0)
            scores.append([self.scores(model.word_vectors(**mix)) for mix in self.mixes])
        totals = np.average(scores, -1, self.weights).mean(0)
        best = totals.argmax()
        by_corpus = (formatted(np.multiply(each[best], [100, 1, 1])) for each in scores)
        row(*hp.values.values(), *self.mixes[best].values(), *by_corpus, f"{totals[best]:.4f}")
        return {"score": float(totals[best])}


@click.command()
@click.argument("preset", type=click.Choice(list(PRESETS)))
@click.argument("corpora", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--trials", default=12)
@click.option("--seed", default=0, help="Of the search.")
def main(preset: str, corpora: tuple[str, ...], trials: int, seed: int) -> None:
    header(*SPACES[preset], *MIXES[preset], *(Path(path).name for path in corpora), "score")
    with tempfile.TemporaryDirectory() as folder:
        hypermodel = OnEachCorpus(preset, corpora, evaluation_half(Path(folder), 0))
        Tuner(hypermodel, trials, folder, seed).search(verbose=0)


if __name__ == "__main__":
    main()
