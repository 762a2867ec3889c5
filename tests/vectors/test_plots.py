from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure

from tfwv import InputError, WordVectors
from tfwv.vectors.plots import loss_curve, save_figure, word_map


@pytest.fixture(scope="module")
def vectors():
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(4, 1, 20)) + 0.3 * rng.normal(size=(4, 9, 20))).reshape(36, 20)
    return WordVectors([f"{group}word{i}" for group in "abcd" for i in range(9)], table)


def test_a_map_keeps_groups_together_and_labels_apart(vectors):
    figure = word_map(vectors, ["Aword0", "bword0", "cword0", "dword0"])
    texts = figure.axes[0].texts
    assert sorted(text.get_text() for text in texts) == vectors.words
    points = np.array([text.get_position() for text in texts])
    closest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
    assert [texts[i].get_text()[0] for i in closest] == [text.get_text()[0] for text in texts]
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("words", [["$x^$"], ["$x^$", "<b>&", "\\frac", "a\0"]])
def test_words_are_drawn_as_text(words, tmp_path):
    save_figure(word_map(WordVectors(words, np.eye(len(words)))), tmp_path / "map.svg")
    assert "$x^$" in (tmp_path / "map.svg").read_text()


def test_the_loss_curve_shows_the_record():
    record = {"curve": [[0.5, 3], [1.5, 2]], "history": {"loss": [2.9, 2.1], "val_loss": [3.1, 2.6]}}
    lines = [line.get_xydata().tolist() for line in loss_curve(record).axes[0].lines]
    assert lines == [[[0.5, 3], [1.5, 2]], [[1, 2.9], [2, 2.1]], [[1, 3.1], [2, 2.6]]]


def test_mistakes_are_named(vectors, tmp_path):
    with pytest.raises(InputError, match="no record"):
        loss_curve({})
    with pytest.raises(InputError, match="at most 500"):
        word_map(vectors, vectors.words, neighbors=30)
    with pytest.raises(InputError, match=r"\.png"):
        save_figure(Figure(), tmp_path / "king")


@pytest.mark.parametrize("name", ["loss.png", "loss.svg", "loss.pdf", "loss.jpg"])
def test_only_a_picture_of_ours_is_replaced(tmp_path, name):
    for _ in range(2):
        save_figure(Figure((1, 1)), tmp_path / name, overwrite=True)
    (tmp_path / name).write_bytes(b"\x89PNG of a holiday")
    with pytest.raises(InputError, match="never replaced"):
        save_figure(Figure((1, 1)), tmp_path / name, overwrite=True)
