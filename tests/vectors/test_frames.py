import numpy as np
import pandas as pd
import pytest

from tfwv import InputError, WordVectors
from tfwv.text import Tokenizer

KEYS = ["007", "7", "Old Mill", "", "nan", "a\nb"]
ROWS = np.random.default_rng(0).normal(size=(6, 12)).astype("f4")
WIDE = pd.DataFrame(ROWS)


def assert_whole(vectors, keys=KEYS):
    assert vectors.words == keys
    np.testing.assert_array_equal(vectors.vectors, ROWS[: len(keys)])


def test_parquet_keeps_keys_counts_and_how_words_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr("tfwv.vectors.frames._VALUES_A_GROUP", 48)
    WordVectors(KEYS, ROWS, range(6), tokenizer=Tokenizer("given")).save(tmp_path / "items", "parquet")
    frame = pd.read_parquet(tmp_path / "items")
    assert (frame["key"].tolist(), frame["count"].tolist()) == (KEYS, [*range(6)])
    np.testing.assert_array_equal(np.stack(frame["vector"]), ROWS)
    assert_whole(WordVectors.from_pandas(frame))
    assert_whole(WordVectors.load(tmp_path / "items", limit=5), KEYS[:5])
    assert_whole(loaded := WordVectors.load(tmp_path / "items"))
    assert loaded.counts.tolist() == [*range(6)]
    assert "NAN" not in loaded


@pytest.mark.parametrize(
    "frame",
    [
        WordVectors(KEYS, ROWS).to_pandas(),
        WIDE.set_axis(KEYS),
        WIDE.add_prefix("v").sort_index(axis=1).assign(word=KEYS),
        pd.DataFrame({"embedding": ROWS.tolist(), "item": KEYS}, index=[9, 8, 3, 2, 1, 0]),
        pd.DataFrame({"item": pd.Categorical(KEYS), "vector": list(ROWS), "price": 1.5}).set_index("item"),
    ],
)
def test_tables_as_people_lay_them_out(frame, tmp_path):
    assert_whole(WordVectors.from_pandas(frame))
    frame.rename(columns=str).to_parquet(tmp_path / "theirs.parquet")
    assert_whole(WordVectors.load(tmp_path / "theirs.parquet"))


def test_numbers_as_keys_and_a_named_key_column():
    ids = list(map(str, range(6)))
    assert_whole(WordVectors.from_pandas(WIDE.assign(item=range(6))), ids)
    assert_whole(WordVectors.from_pandas(WIDE.rename_axis("item")), ids)
    assert_whole(WordVectors.from_pandas(WIDE.assign(item=range(6), title=KEYS), "title"))
    assert_whole(WordVectors.from_pandas(pd.Series(list(ROWS), KEYS)))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": [1, 2], "item": [5, 6], "rating": [4.0, 3.5]}, "one column of lists"),
        ({"text": ["a b", "c"]}, "one column of lists"),
        ({"vector": [[1.0], [2.0]]}, "which column holds the keys"),
        ({"id": [1, 2], "name": ["a", "b"], "vector": [[1.0], [2.0]]}, "which column holds the keys"),
        ({"key": ["a", "b"], "vector": [[1.0], [2.0, 3.0]]}, "one length"),
        ({"key": ["a", "b"], "vector": [[1.0], None]}, "one length"),
        ({"key": ["a", None], "vector": [[1.0], [2.0]]}, "needs a key"),
        ({"key": ["a", "a"], "vector": [[1.0], [2.0]]}, "twice"),
        ({"key": ["a", "b"], "vector": [[1.0], [None]]}, "'b' is not finite"),
    ],
)
def test_a_table_that_is_not_keys_and_vectors_is_refused(columns, message, tmp_path):
    pd.DataFrame(columns).to_parquet(tmp_path / "log.parquet")
    with pytest.raises(InputError, match=message):
        WordVectors.from_pandas(pd.DataFrame(columns))
    with pytest.raises(InputError, match=rf"log\.parquet: .*{message}"):
        WordVectors.load(tmp_path / "log.parquet")
    with pytest.raises(InputError, match="never replaced"):
        WordVectors(KEYS, ROWS).save(tmp_path / "log.parquet", overwrite=True)


def test_a_truncated_file_is_refused(tmp_path):
    WordVectors(KEYS, ROWS).save(path := tmp_path / "v.parquet")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated"):
        WordVectors.load(path)
