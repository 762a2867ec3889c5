import numpy as np
import pytest

from tfwv import InputError, WordVectors

VECTORS = WordVectors(["a", "b"], [[1, 0.25], [-2, 0]], [9, 4])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("v.vec", b"2 2\na 1"),
        ("v.TXT", b"2 2\na 1"),
        ("v.bin", b"2 2\na \0"),
        ("v.bin.gz", b"\x1f\x8b"),
        ("v.parquet", b"PAR1"),
    ],
)
def test_the_suffix_decides(tmp_path, name, start):
    for _ in range(2):
        VECTORS.save(tmp_path / name, overwrite=True)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert WordVectors.load(tmp_path / name)["b"].tolist() == [-2, 0]


@pytest.mark.parametrize("name", ["wiki", "wiki.v2", "rate-0.05", "wiki.run"])
def test_a_name_with_no_files_suffix_is_a_run(tmp_path, name):
    VECTORS.save(tmp_path / name)
    assert (tmp_path / name / "run.json").is_file()


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("v.csv", None),
        ("v.npy", None),
        ("v.gz", None),
        ("v.parquet.gz", None),
        ("v.parquet", "glove"),
        ("v.zip", "run"),
    ],
)
def test_a_suffix_that_would_mislead_is_refused(tmp_path, name, format):
    with pytest.raises(InputError, match="suffix"):
        VECTORS.save(tmp_path / name, format)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["glove", "word2vec-binary", "parquet"])
@pytest.mark.parametrize(
    "text",
    [
        "Once upon a time\n",
        "chapter 1\nIt was dark.\n",
        "17 4 9\n3 5 8\n",
        "the 90\nof 45\n",
        "cat\tdog\t7.5\ncar\tbus\t6\n",
        "196\t242\t3.5\n7\t5\t4\n",
    ],
)
def test_a_file_that_is_not_vectors_is_never_replaced(tmp_path, text, format):
    (tmp_path / "corpus").write_text(text)
    with pytest.raises(InputError, match="never replaced"):
        VECTORS.save(tmp_path / "corpus", format, overwrite=True)


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
@pytest.mark.parametrize(
    "key", ["new york", "a\nb", "a\tb", "", "\ud800", "x" * 20_000], ids=lambda key: ascii(key[:9])
)
def test_a_key_that_the_format_cannot_hold_is_refused_or_left_out(key, format, tmp_path):
    vectors = WordVectors(["a", key, "b"], np.eye(3))
    with pytest.raises(InputError, match="cannot hold 1 of the 3 keys"):
        vectors.save(tmp_path / "out", format)
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="Left out 1 of the 3 keys"):
        vectors.save(tmp_path / "out", format, skip_bad_keys=True)
    assert WordVectors.load(tmp_path / "out").to_pandas().T.to_dict("list") == {
        "a": [1, 0, 0],
        "b": [0, 0, 1],
    }


def test_projector_files(tmp_path):
    vectors = WordVectors(["new york", "nan"], [[1, 0.25], [-2, 0]], [9, 4])
    vectors.save(tmp_path / "out", "projector")
    vectors.save(tmp_path / "out", "projector", overwrite=True)
    assert (tmp_path / "out" / "vectors.tsv").read_text() == "1\t0.25\n-2\t0\n"
    assert (tmp_path / "out" / "metadata.tsv").read_text() == "word\tcount\nnew york\t9\nnan\t4\n"
