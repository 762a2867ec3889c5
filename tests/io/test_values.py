from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tfwv.errors import InputError
from tfwv.io.values import sentences

TEXTS = [None, "a b", "c"]


@pytest.mark.parametrize(
    "data",
    [
        TEXTS,
        (np.nan, b"a b", np.str_("c")),
        pd.Series(TEXTS, index=[5, 4, 3]),
        pd.Series(TEXTS, dtype="string"),
        pd.DataFrame({"text": TEXTS}),
        pd.DataFrame({"text": TEXTS}).to_numpy(),
        pa.table({"text": TEXTS}),
        np.array(["", "a b", "c"]),
    ],
)
def test_texts(data):
    assert list(sentences(data)) == ["", "a b", "c"]


@pytest.mark.parametrize(
    "data",
    [
        [None, [17, "4"], (4.0,)],
        np.array([[np.nan, np.nan], [17, 4], [4, np.nan]], np.float32),
        pd.Series([np.nan, np.array([17, 4]), {4}]),
        pa.array([None, [17, 4], [4]]),
    ],
)
def test_token_lists(data):
    assert list(sentences(data)) == [[], ["17", "4"], ["4"]]


@pytest.mark.parametrize(
    "data",
    [
        {"a b": 1},
        [{"text": "a b"}],
        pd.DataFrame({"text": ["a b"], "label": [1]}),
        [("it was good", 1), ("it was not good", 0)],
        pd.DataFrame({"text": ["it was good", "it was not"], "label": ["yes", "no"]}).to_numpy(),
        ["a b", ["c"]],
        [["c"], "a b"],
        [1, 2],
        [[0.5, 1]],
        [[True, False]],
        [[["a"]]],
        [Path("a.txt")],
        Path("a.txt"),
        [b"\xff"],
        7,
        None,
    ],
)
def test_anything_else_is_refused(data):
    with pytest.raises(InputError):
        list(sentences(data))
