"""Pictures: a map of words and a run's loss curve. They need no display, but the extra `plot`."""

import re
import warnings
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.io.publish import Kind, publish
from tfwv.vectors.queries import VectorQueries
from tfwv.vectors.search import unit
from tfwv.vectors.table import Key, as_key

if missing := [name for name in ("matplotlib", "sklearn", "adjustText") if not find_spec(name)]:
    raise ImportError(f"Pictures need {', '.join(missing)}. Install them with: pip install 'tfwv[plot]'")

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.ticker import MaxNLocator

MAX_LABELS = 500

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_COLORS = ("#1f6fb4", "#d1600a", "#238b45", "#c62f3a", "#7e57b5", "#8c564b", "#c2409a", "#0e8f9c", "#7d7d12")
_DEFAULT_WORDS = 9
_PERPLEXITY = 12
_STRIP = 120
_LABEL_LENGTH = 40
# A label is its own point, so nothing holds it in place. Nudging stops once no two overlap.
_NUDGING = {
    "avoid_self": False,
    "prevent_crossings": False,
    "force_pull": 0.0,
    "force_explode": 0.0,
    "force_text": 1.0,
    "max_move": 20,
    "expand": (1.15, 1.2),
    "iter_lim": 300,
}

PICTURE = Kind("a picture from tfwv", lambda path: b"Matplotlib" in path.read_bytes())


def word_map(vectors: VectorQueries, words: Iterable[Key] = (), neighbors: int = 8) -> Figure:
    """A t-SNE map of `words`, in bold, and the `neighbors` of each, in its color.

    With no `words`, it picks common ones that are far apart.

    >>> from tfwv import WordVectors
    >>> figure = word_map(WordVectors(["cat", "dog", "car"], [[3, 4], [4, 3], [-1, 0]]), ["cat"], neighbors=1)
    >>> [label.get_text() for label in figure.axes[0].texts]
    ['cat', 'dog']
    """
    chosen = [as_key(word) for word in words] or _varied_common_words(vectors)
    chosen = list(dict.fromkeys(vectors.words[vectors.row(w)] if w in vectors else w for w in chosen))
    if len(chosen) * (1 + min(neighbors, len(vectors))) > MAX_LABELS:
        raise InputError(f"A map holds at most {MAX_LABELS} words. Choose fewer words or neighbors.")
    colors = dict(zip(chosen, cycle(_COLORS)))
    if neighbors:
        for word, found in zip(chosen, vectors.most_similar_batch(chosen, top=neighbors), strict=True):
            for neighbor, _ in found:
                colors.setdefault(neighbor, colors[word])

    width = max(7.0, 1.15 * len(colors) ** 0.5)
    figure = Figure(figsize=(width, 0.62 * width), dpi=150)
    FigureCanvasAgg(figure)  # which measures the labels
    axes = figure.add_axes((0.02, 0.03, 0.96, 0.94), xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    _draw_labels(axes, _places(unit(vectors[list(colors)])), colors, set(chosen))
    return figure


def loss_curve(record: dict[str, Any]) -> Figure:
    """The loss over the epochs, from the `record` of a run that `tfwv.vectors.run.read_record` gives.

    >>> loss_curve({"history": {"loss": [3.0, 2.5]}}).axes[0].lines[0].get_xydata().tolist()
    [[1.0, 3.0], [2.0, 2.5]]
    """
    history, curve = record.get("history", {}), record.get("curve")
    if not curve and not history.get("loss"):
        raise InputError("This run holds no record of a loss: it was saved from vectors, or made by the SVD.")
    figure = Figure(figsize=(7, 4), dpi=150, layout="constrained")
    axes = figure.add_subplot(xlabel="epoch", ylabel="loss")
    if curve:
        axes.plot(*zip(*curve, strict=True), color=_COLORS[0], alpha=0.6, label="training")
    for key, label, color in (
        ("loss", "training, epoch mean", _COLORS[0]),
        ("val_loss", "held out", _COLORS[1]),
    ):
        if losses := history.get(key):
            style = "o" if curve and key == "loss" else "o-"
            axes.plot(range(1, len(losses) + 1), losses, style, color=color, markersize=4, label=label)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure


def save_figure(figure: Figure, path: StrPath, *, overwrite: bool = False) -> None:
    """Publish `figure` in the format that the suffix of `path` names."""
    format = picture_format(path)
    # `PICTURE` goes by this name, which Matplotlib puts in the other formats itself.
    label: dict[str, Any] = {"pil_kwargs": {"comment": "Matplotlib"}} if format in ("jpg", "jpeg") else {}
    with publish(path, PICTURE, overwrite=overwrite) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # said once already
        figure.savefig(draft, format=format, **label)


def picture_format(path: StrPath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"A picture's name must end in one of {', '.join(_SUFFIXES)}. Received: {path}")
    return suffix[1:]


def _places(directions: np.ndarray) -> np.ndarray:
    """A point for each row, spread over the middle of the unit square."""
    from sklearn.manifold import TSNE

    left, strengths, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    points = np.pad(left * strengths, ((0, 0), (0, 2)))[:, :2]
    if len(points) >= 8:  # fewer have no neighborhoods
        perplexity = min(_PERPLEXITY, len(points) / 3)
        points = TSNE(perplexity=perplexity, init=points * 1e-2, method="exact", max_iter=500).fit_transform(
            directions
        )
    span = np.ptp(points, axis=0)
    return 0.1 + 0.8 * np.divide(
        points - points.min(axis=0), span, out=np.full_like(points, 0.5), where=span > 1e-6
    )


def _varied_common_words(vectors: VectorQueries) -> list[str]:
    """Common words that are far from each other. The very commonest are mostly function words."""
    start = min(200, len(vectors) // 10)
    pool = vectors.words[start : start + 1000]
    directions = unit(vectors[pool])
    directions = unit(directions - directions.mean(axis=0))
    cosines = directions @ directions.T
    # Prefer words with close neighbors, which make a cluster, and then those unlike any already picked.
    merit = np.sort(cosines, axis=1)[:, -6:].mean(axis=1)
    picked = [int(merit.argmax())]
    while len(picked) < min(_DEFAULT_WORDS, len(pool)):
        gain = merit - cosines[picked].max(axis=0)
        gain[picked] = -np.inf
        picked.append(int(gain.argmax()))
    return [pool[i] for i in picked]


def _draw_labels(axes: Axes, points: np.ndarray, colors: dict[str, str], chosen: set[str]) -> None:
    from adjustText import adjust_text

    labels = [_label(word) for word in colors]
    families = _font_families("".join(labels))
    texts = [
        axes.text(
            x,
            y,
            label,
            color=color,
            family=families,
            size=12 if word in chosen else 9,
            weight="bold" if word in chosen else "normal",
            ha="center",
            va="center",
            parse_math=False,
            usetex=False,
        )
        for label, (word, color), (x, y) in zip(labels, colors.items(), points, strict=True)
    ]
    # Its time grows with the fourth power of the labels, so it gets them in strips that overlap by half.
    for start in range(0, max(len(texts) - _STRIP // 2, 1), _STRIP // 2):
        strip = sorted(texts, key=lambda text: text.get_position()[0])[start : start + _STRIP]
        with warnings.catch_warnings(action="ignore"):
            adjust_text(strip, ax=axes, **_NUDGING)


def _label(word: str) -> str:
    word = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], word)
    return word if len(word) <= _LABEL_LENGTH else word[: _LABEL_LENGTH - 1] + "…"


def _font_families(text: str) -> list[str]:
    """The default font, then whichever installed fonts cover the characters that it lacks."""
    default = FontProperties(family=["DejaVu Sans"])
    families, missing = ["DejaVu Sans"], set(map(ord, text))
    missing -= FT2Font(fontManager.findfont(default)).get_charmap().keys()
    for font in fontManager.ttflist:
        if not missing:
            break
        if "Last Resort" not in font.name and Path(font.fname).is_file():
            covered = missing & FT2Font(font.fname).get_charmap().keys()
            families += [font.name] * bool(covered)
            missing -= covered
    if missing:
        sample = "".join(map(chr, sorted(missing)[:10]))
        warnings.warn(
            f"No installed font has {sample!r}; they are drawn as boxes. Try Noto Sans.", stacklevel=4
        )
    return families
