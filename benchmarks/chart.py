"""Draws quality against seconds with training.py's --json: python benchmarks/chart.py FIGURES.json OUT.png"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

SHOWN = {
    "tfwv --preset fast": "fast",
    "tfwv --model cbow": "CBOW",
    "tfwv": "skip-gram",
    "tfwv --model glove": "GloVe",
    "tfwv --subwords": "subwords",
    "tfwv --preset best": "best",
    "gensim CBOW": "gensim CBOW",
    "gensim skip-gram": "gensim skip-gram",
    "fastText": "fastText",
    "GloVe": "GloVe (C)",
}

figures = json.loads(Path(sys.argv[1]).read_text())
figure = Figure(figsize=(15, 4.4), layout="constrained")
titles = ["Analogies (% correct)", "WS-353 (Spearman)", "SimLex-999 (Spearman)"]
for index, (axes, title) in enumerate(zip(figure.subplots(1, 3), titles, strict=True)):
    for ours, color, marker in [(True, "#d9480f", "o"), (False, "#495057", "s")]:
        names = [name for name in SHOWN if name in figures and name.startswith("tfwv") == ours]
        points = [(figures[name][0], figures[name][2 + index]) for name in names]
        axes.scatter(*zip(*points, strict=True), c=color, marker=marker, label="tfwv" if ours else "peers")
        for name, point in zip(names, points, strict=True):
            offset = (0, 6) if ours and SHOWN[name] != "CBOW" else (0, -13)  # CBOW lies just under fast
            axes.annotate(
                SHOWN[name], point, offset, textcoords="offset points", ha="center", color=color, size=9
            )
    axes.set(title=title, xscale="log", xlabel="seconds, whole process")
    axes.set_xticks(ticks := [20, 50, 100, 200, 500], map(str, ticks))
    axes.minorticks_off()
    axes.margins(0.13)
    axes.spines[["top", "right"]].set_visible(False)
figure.axes[0].legend(loc="upper left", frameon=False)
figure.savefig(sys.argv[2], dpi=90)
