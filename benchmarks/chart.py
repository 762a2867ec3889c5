"""Draws quality against seconds with training.py's --json: python benchmarks/chart.py FIGURES.json OUT.png"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

LABELS = {"tfwv": "skip-gram", "gensim skip-gram, tuned": "gensim, tuned"}
# Points whose labels would cover a neighbor.
SHIFTS = {"gensim skip-gram": (0, -14), "tfwv --model glove": (0, -14), "pWord2Vec": (-16, 6)}
SHIFTS["tfwv --model cbow"] = (-16, -3)
LEFT_OUT = {"hierarchical", "random"}  # or the labels would crowd each other

corpora = json.loads(Path(sys.argv[1]).read_text())
figure = Figure(figsize=(6 * len(corpora), 4.2), layout="constrained")
for axes, (corpus, runs) in zip(
    figure.subplots(1, len(corpora), squeeze=False)[0], corpora.items(), strict=True
):
    for ours, color, marker in [(True, "#d9480f", "o"), (False, "#495057", "s")]:
        points = {
            name: (run["seconds"], run["mean"])
            for name, run in runs.items()
            if name.startswith("tfwv") == ours and LEFT_OUT.isdisjoint(name.split())
        }
        axes.scatter(
            *zip(*points.values(), strict=True), c=color, marker=marker, label="tfwv" if ours else "peers"
        )
        for name, point in points.items():
            label = LABELS.get(name, name.split()[-1].strip("-") if ours else name)
            shift = SHIFTS.get(name, (0, 6))
            axes.annotate(label, point, shift, textcoords="offset points", ha="center", color=color, size=9)
    axes.set(title=corpus, xscale="log", xlabel="seconds, whole process", ylabel="mean score")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.13)
    axes.spines[["top", "right"]].set_visible(False)
figure.axes[0].legend(loc="lower left", frameon=False)
figure.savefig(sys.argv[2], dpi=90)
