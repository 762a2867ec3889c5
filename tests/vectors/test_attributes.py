from itertools import product

import numpy as np
import pytest

from tfwv import WordVectors
from tfwv.errors import InputError
from tfwv.items.knn import NEIGHBOR
from tfwv.vectors.search import unit


@pytest.fixture(scope="module")
def catalog():
    """Items that are the sum of a color, a kind and a size, and a common direction."""
    parts = np.random.default_rng(0).normal(size=(3, 6, 32))
    described = {
        f"{a}{b}{c}": [f"color {a}", f"kind {b}", f"size {c}"] for a, b, c in product(range(6), repeat=3)
    }
    true = WordVectors(described, [parts[range(3), list(map(int, item))].sum(0) + 1 for item in described])
    warm = [item for place, item in enumerate(described) if place % 11]
    return described, true, WordVectors(warm, true[warm], [20] * len(warm))


def test_a_cold_item_lands_by_its_true_vector_and_the_rest_stay(catalog):
    described, true, warm = catalog
    warm.neighbors = np.zeros(1, NEIGHBOR)
    grown = warm.with_attributes(described)
    cold = grown.words[len(warm) :]
    assert len(cold) == 20
    assert [true.most_similar(grown[item], top=1)[0][0] for item in cold] == cold
    np.testing.assert_array_equal(grown[warm.words], warm.vectors)
    assert grown.neighbors is warm.neighbors
    assert cold[0] in dict(grown.recommend([["001", "010"]])[0])


def test_a_pair_of_attributes_can_mean_what_neither_does():
    tags = [["a", "x"], ["b", "y"], ["a", "y"], ["b", "x"]] * 10
    vectors = WordVectors(range(40), [[1, 0], [1, 0], [0, 1], [0, 1]] * 10, [20] * 40)
    grown = vectors.with_attributes(dict(enumerate(tags)) | {"new": ["y", "a"]})
    np.testing.assert_allclose(unit(grown["new"]), [0, 1], atol=0.05)


def test_items_that_cannot_be_placed(catalog):
    described, _, warm = catalog
    with pytest.warns(UserWarning, match="1 items share no attribute"):
        assert "odd" not in warm.with_attributes(described | {"odd": ["unheard of"]})
    with pytest.raises(InputError, match="No item that has a vector"):
        warm.with_attributes({"odd": ["color 1"]})
