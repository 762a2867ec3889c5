import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tfwv import WordVectors
from tfwv.cli import cli
from tfwv.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*popular items")


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    return WordVectors(range(3000), random.normal(size=(3000, 8)), random.permutation(3000) + 1)


def plainly(shop, history, top=10, exclude=(), among=None):
    """The manual's definition, item by item."""
    known = [item for item in history if item in shop]
    scores = shop.counts / shop.counts.sum()
    if known:
        query = sum(
            shop[item] / np.linalg.norm(shop[item]) / age**1.5 for age, item in enumerate(known[::-1], 1)
        )
        cosines = shop.vectors @ query / np.linalg.norm(shop.vectors, axis=1) / np.linalg.norm(query)
        scores = cosines * (shop.counts / shop.counts.max()) ** 0.1
    allowed = set(range(len(shop)) if among is None else among) - {*history, *exclude}
    order = [row for row in np.argsort(-scores).tolist() if row in allowed][:top]
    return [(str(row), pytest.approx(scores[row], abs=1e-5)) for row in order]


HISTORIES = [np.random.default_rng(n).integers(4000, size=n).tolist() for n in [*range(40), 500]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"exclude": range(0, 3000, 50), "top": 30},
        {"exclude": range(1000, 5000)},
        {"among": range(2990, 3010), "exclude": [2995]},
    ],
)
def test_a_batch_follows_the_definition(shop, options):
    assert shop.recommend(HISTORIES, **options) == [plainly(shop, h, **options) for h in HISTORIES]


def test_many_exclusions_may_all_be_near(shop):
    near = [int(item) for item, _ in shop.recommend([[1]], top=60)[0]]
    assert shop.recommend([[1]] * 40, exclude=near) == [plainly(shop, [1], exclude=near)] * 40


def test_each_history_may_have_its_own_filters(shop):
    histories, exclude, among = [[1, 2], [], [3]], [[5], [6], []], [[5, 6, 7, 1], [5, 6], [9999]]
    expected = [plainly(shop, *each) for each in zip(histories, [10] * 3, exclude, among, strict=True)]
    assert shop.recommend(histories, exclude=exclude, among=among) == expected


def test_the_latest_item_weighs_most():
    vectors = WordVectors(["a", "b", "like a", "like b"], [[9, 0], [0, 1], [1, 0.1], [0.1, 1]])
    assert [found[0][0] for found in vectors.recommend([["a", "b"], ["b", "a"]])] == ["like b", "like a"]


def test_the_fallback_says_so(shop):
    with pytest.warns(UserWarning, match="1 of 2 histories"):
        lost, found = shop.recommend([["new"], ["new", 7]])
    assert (lost.fallback, found.fallback, found.unknown) == (True, False, ["new"])


def test_histories_as_they_are_held(shop):
    expected = shop.recommend([["1", "2"], ["3"]])
    assert shop.recommend(pd.Series([[1, 2], [3]], index=[7, 5])) == expected
    assert shop.recommend(np.array([[1, 2], [np.nan, 3]])) == expected
    assert shop.recommend(iter([(b"1", "2"), ["3", "", None]])) == expected
    assert shop.recommend([]) == []


@pytest.mark.parametrize(
    ("histories", "options"),
    [
        (["12", "3"], {}),
        ("12", {}),
        ([[1]], {"top": 0}),
        ([[1]], {"among": []}),
        ([[1]], {"exclude": [[1], [2]]}),
    ],
)
def test_mistakes_are_refused(shop, histories, options):
    with pytest.raises(InputError):
        shop.recommend(histories, **options)


def test_the_command(shop, tmp_path):
    shop.save(tmp_path / "run")

    def run(*arguments):
        result = CliRunner().invoke(
            cli, ["recommend", str(tmp_path / "run"), *arguments, "--json", "--top=3"]
        )
        return [(pair["item"], pair["score"]) for pair in json.loads(result.stdout)], result.stderr

    found, notes = run("1", "new", "2")
    assert found == plainly(shop, [1, 2], 3)
    assert notes == "Skipped unknown items: 'new'.\n"
    found, notes = run("new")
    assert found == plainly(shop, [], 3)
    assert "popular" in notes
