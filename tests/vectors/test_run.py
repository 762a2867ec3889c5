import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tfwv import InputError, Vocabulary, WordVectors
from tfwv.text import Phrases
from tfwv.text.subwords import Subwords
from tfwv.vectors.run import is_run, read_record, write_run


@pytest.fixture
def vectors():
    rng = np.random.default_rng(0)
    vocabulary = Vocabulary.from_words(
        ["new_york", "a\nb", "<unk>"], [7, 5, 3], phrases=Phrases([("new", "york")])
    )
    inputs, outputs, ngrams = (rng.normal(size=(rows, 4)) for rows in (7, 7, 20))
    return WordVectors.from_vocabulary(vocabulary, inputs, outputs, Subwords(2, 3, 20), ngrams)


@pytest.fixture
def run(vectors, tmp_path):
    write_run(tmp_path / "run", vectors, {"history": {"loss": [2.5]}})
    return tmp_path / "run"


@pytest.mark.parametrize("limit", [None, 2])
def test_a_run_keeps_everything(vectors, run, limit):
    loaded = WordVectors.load(run, limit=limit)
    assert loaded.words == ["new_york", "a\nb", "<unk>"][:limit]
    assert loaded.counts.tolist() == [7, 5, 3][:limit]
    np.testing.assert_array_equal(loaded.output_vectors, vectors.output_vectors[:limit])
    np.testing.assert_array_equal(loaded[["New York", "unseen"]], vectors[["new_york", "unseen"]])
    assert read_record(run)["history"] == {"loss": [2.5]}


def test_a_run_is_memory_mapped(run):
    assert isinstance(WordVectors.load(run).vectors.base.base, np.memmap)


def test_downloaded_vectors_keep_their_case_rule_in_a_run(tmp_path):
    WordVectors(["Apple", "apple"], np.eye(2)).save(tmp_path / "run")
    assert [WordVectors.load(tmp_path / "run").row(word) for word in ["Apple", "APPLE"]] == [0, 1]


def test_a_newer_format_is_named(run):
    (run / "run.json").write_text(json.dumps(read_record(run) | {"format_version": 3}))
    assert is_run(run)
    with pytest.raises(InputError, match=r"run format 3.*Upgrade"):
        WordVectors.load(run)


def test_another_programs_folder_is_not_a_run(vectors, tmp_path):
    (tmp_path / "run.json").write_text("{}")
    assert not is_run(tmp_path)
    with pytest.raises(InputError, match="never replaced"):
        vectors.save(tmp_path, overwrite=True)


@pytest.mark.parametrize("name", ["run.json", "vocabulary.json", "vectors.npy", "subword_vectors.npy"])
@pytest.mark.parametrize("kept", [0, -9])
def test_a_truncated_run_is_refused(run, name, kept):
    (run / name).write_bytes((run / name).read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        WordVectors.load(run)


def test_a_pickled_array_is_not_opened(run):
    np.save(run / "vectors.npy", np.array([{}], object), allow_pickle=True)
    with pytest.raises(InputError, match="damaged"):
        WordVectors.load(run)


def test_vectors_that_are_not_finite_are_not_saved(vectors, tmp_path):
    vectors.output_vectors[1, 1] = np.nan
    with pytest.raises(InputError, match="not finite"):
        vectors.save(tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_vectors_never_replace_a_trained_model(run):
    (run / "model.keras").write_text("hours of training")
    with pytest.raises(InputError, match="holds a trained model"):
        WordVectors.load(run).save(run, overwrite=True)


def test_writing_copies_no_table(tmp_path, monkeypatch):
    monkeypatch.setattr("tfwv.vectors.run._VALUES_A_WRITE", 10_000)
    vectors = WordVectors(range(500), np.random.default_rng(0).normal(size=(500, 2000)))
    tracemalloc.start()
    vectors.save(tmp_path / "run")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.vectors.nbytes / 4
    np.testing.assert_array_equal(np.load(tmp_path / "run/vectors.npy")[4:], vectors.vectors)


def test_a_run_that_is_being_replaced_loads_whole(tmp_path):
    versions = [WordVectors(keys, keys[:, None]) for keys in (np.arange(300), np.arange(300)[::-1])]
    versions[0].save(tmp_path / "run")

    def replace():
        for vectors in versions * 15:
            vectors.save(tmp_path / "run", overwrite=True)

    def load():
        seen = set()
        while not writing.done():
            seen.add(WordVectors.load(tmp_path / "run")[7].item())
        return seen

    with ThreadPoolExecutor(3) as pool:
        writing = pool.submit(replace)
        readers = [pool.submit(load) for _ in range(2)]
    writing.result()
    assert readers[0].result() | readers[1].result() == {7}
