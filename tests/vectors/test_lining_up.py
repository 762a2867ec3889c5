from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tfwv import InputError, WordVectors
from tfwv.vectors.lining_up import line_up

VECTORS = WordVectors(["cat", "dog", "17"], [[1], [2], [3]])


@pytest.mark.parametrize(
    ("vocabulary", "rows"),
    [
        ({"cat": 1, "dog": 2}, [0, 1, 2]),
        ({"dog": np.int64(3), "Cat": 0}, [1, 0, 0, 2]),
        ({2: "cat", 1: "dog"}, [0, 2, 1]),
        ({17: 1}, [0, 3]),
        (pd.Series({"cat": 2, "dog": 1}), [0, 2, 1]),
        (pd.Series(["cat", "dog"], index=[1, 0]), [2, 1]),
        (pd.Series([17]), [3]),
        (np.array([b"dog", b"cat"]), [2, 1]),
        (["[UNK]", "dog"], [0, 2]),
        (["", "[UNK]", "dog"], [0, 0, 2]),
    ],
)
def test_each_id_gets_its_own_word(vocabulary, rows):
    table, missing = line_up(VECTORS, vocabulary)
    assert (table[:, 0].tolist(), missing) == (rows, [])


@pytest.mark.parametrize(
    "vocabulary",
    [
        "cat",
        {"cat", "dog"},
        Counter(cat=1, dog=2),
        {"cat": 1, "dog": 1},
        {"cat": -1},
        {"cat": 0.5},
        {"cat": 10**12},
        {},
        [],
        pd.DataFrame({"cat": [1]}),
    ],
)
def test_what_gives_no_ids_is_refused(vocabulary):
    with pytest.raises(InputError, match="vocabulary"):
        line_up(VECTORS, vocabulary)


def test_a_word_with_id_0_is_not_masked():
    assert not VECTORS.as_layer(vocabulary={"cat": 0}).mask_zero
    assert VECTORS.as_layer(vocabulary={"cat": 1}).mask_zero
