import gzip
import pickle
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.peers import gensim_models
from tfwv import InputError, WordVectors
from tfwv.io import decoding
from tfwv.vectors import readers

FORMATS = ["word2vec", "word2vec-binary", "glove"]
WORDS = [
    "2010",
    "<unk>",
    "[UNK]",
    "nan",
    "null",
    "1e5",
    ".\xa0.",
    "a\u2028b",
    "\x85",
    "#",
    '"',
    "日本",
    "a\0b",
]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def vectors():
    rng = np.random.default_rng(0)
    return WordVectors(WORDS, rng.normal(size=(len(WORDS), 4)) * [1e-20, 1, 1e3, 1e12])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("formats") / "vectors"


@pytest.fixture
def load(scratch):
    def load(content, **options):
        scratch.write_bytes(content)
        loaded = WordVectors.load(scratch, **options)
        return dict(zip(loaded.words, loaded.vectors.tolist(), strict=True))

    return load


def floats(*values):
    return np.array(values, "<f4").tobytes()


def assert_equal(loaded, vectors):
    assert loaded.words == vectors.words
    np.testing.assert_array_equal(loaded.vectors, vectors.vectors)


@pytest.mark.parametrize("format", FORMATS)
def test_gensim_reads_ours_and_we_read_gensims(vectors, format, tmp_path):
    binary, headed = format == "word2vec-binary", format != "glove"
    vectors.save(tmp_path / "ours", format)
    theirs = gensim_models().KeyedVectors.load_word2vec_format(
        tmp_path / "ours", binary=binary, no_header=not headed
    )
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, vectors.vectors)
    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=binary, write_header=headed)
    assert_equal(WordVectors.load(tmp_path / "theirs"), vectors)


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zip"])
@pytest.mark.parametrize("format", FORMATS)
def test_round_trip_across_chunks_with_a_limit(vectors, format, suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "CHUNK_BYTES", 71)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 71)
    path = tmp_path / f"my [best] vectors{suffix}"
    vectors.save(path, format)
    assert_equal(WordVectors.load(path), vectors)
    assert_equal(WordVectors.load(path, limit=5), WordVectors(WORDS[:5], vectors.vectors[:5]))


@pytest.mark.parametrize(
    "content",
    [
        b"2 2\n7 1 2\nb 3 4.5\n",
        b"7 1 2\nb 3 4.5",
        b"\xef\xbb\xbf2 2\r\n7 1 2 \r\nb 3 4.5 \r\n\r\n",
        b"2 2\r7 1 2\rb 3 4.5\r",
        b"\n7\t1\t2\n \n  b  3   45e-1\n",
        "2 2\r\n7 1 2\r\nb 3 4.5\r\n".encode("utf-16"),
        b"2 2\n7 " + floats(1, 2) + b"b " + floats(3, 4.5),
        b"2 2\n7 " + floats(1, 2) + b"\nb " + floats(3, 4.5) + b"\n",
    ],
)
def test_files_as_people_save_them(load, content):
    assert load(content) == {"7": [1, 2], "b": [3, 4.5]}


def test_a_first_row_that_looks_like_a_header(load):
    assert load(b"7 3\n8 5\n") == {"7": [3], "8": [5]}


def test_a_key_with_spaces(load):
    assert load(b"a 1 2\nat name@domain.com 3 4\n") == {"a": [1, 2], "at name@domain.com": [3, 4]}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("count", "dim"), [(0, 3), (3, 8), (400, 50)])
@pytest.mark.parametrize(
    "key", ["old mill", "Route 66", "Web 2.0", "vitamin C", "New York City", "a bcd", "é ß"]
)
def test_gensims_keys_with_spaces(tmp_path, monkeypatch, format, count, dim, key):
    monkeypatch.setattr(readers, "CHUNK_BYTES", 30_000)
    words = [key, *(f"w{i}" for i in range(count)), "plain", f"{key} too"]
    theirs = gensim_models().KeyedVectors(dim)
    theirs.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), dim)))
    theirs.save_word2vec_format(
        str(tmp_path / "v"), binary="binary" in format, write_header=format != "glove"
    )
    assert_equal(WordVectors.load(tmp_path / "v"), WordVectors(words, theirs.vectors))


def test_keys_cut_inside_a_character_stay_apart(load):
    with pytest.warns(UserWarning, match="2 of the keys"):
        assert list(load(b"2 1\nze\xc3 " + floats(1) + b"ze\xc4 " + floats(2))) == ["ze\\xc3", "ze\\xc4"]
    assert load(b"caf\xe9 1 2\n", encoding="latin-1") == {"café": [1, 2]}


def test_the_first_of_a_repeated_key_is_kept(load):
    with pytest.warns(UserWarning, match="repeat a key, such as 'a'"):
        assert load(b"3 2\na 1 2\na 3 4\nb 5 6\n") == {"a": [1, 2], "b": [5, 6]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"0 5\n", "no vectors"),
        (b"999999999999 2\na 1 2\n", "promises 999,999,999,999 vectors, but the file holds 1"),
        (b"999999999999 2\na " + floats(1, 2), "promises"),
        (b"1 2\na 1 2\nb 3 4\n", "holds 2"),
        (b"2 2\na " + floats(1, 2) + b"b " + floats(3), "truncated"),
        (b"1 99999999999\na " + floats(1), "1 to 10,000 dimensions"),
        (b"a 1 2\n\nb 3\n", "line 3 should be a word and 2 numbers"),
        (b"a 1 2\nb 3 4 5\n", "line 2"),
        (b"2 2\na 1,5 2,5\nb 3 4\n", "line 2"),
        (b"a 1 2\nb nan 4\n", "'b' is not finite"),
        (b"0.5 1.5 2.5\n-0.25 1 2\n", "no keys"),
        (b"cat dog 7.5\ncat cow 3\n", "rated pairs"),
        (b"the 9\nof 7\nand 5\nto 4\na 3\n", "counts"),
        (b"".join(b"%d\t31\t4\t88125094%d\n" % (i, i) for i in range(9)), "a log"),
        (b"Once upon a time\n", "not a word2vec"),
        (b"x" * 9_000_000, "line is longer"),
        (b"1 2\n" + b"\0" * 100_000, "key is longer"),
        (pickle.dumps({"a": 1}), "save_word2vec_format"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_bad_files_are_refused_by_name(load, scratch, content, message):
    with pytest.raises(InputError, match=message) as caught:
        load(content)
    assert str(scratch) in str(caught.value)


def test_bad_archives_are_refused(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"a 1 2\n")[:-6])
    with pytest.raises(InputError, match=r"cut\.gz' is truncated"):
        WordVectors.load(tmp_path / "cut.gz")
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("50d.txt", "a 1 2\n")
        archive.writestr("100d.txt", "a 1 2 3\n")
    with pytest.raises(InputError, match=r"holds 2 files .*as in '.*glove\.zip/100d\.txt'"):
        WordVectors.load(tmp_path / "glove.zip")
    assert WordVectors.load(tmp_path / "glove.zip" / "50d.txt").dim == 2
    with pytest.raises(InputError, match=r"no '300d\.txt', but: 100d"):
        WordVectors.load(tmp_path / "glove.zip" / "300d.txt")


def test_a_flood_of_newlines_is_refused_without_being_held(tmp_path):
    (tmp_path / "flood.vec.gz").write_bytes(gzip.compress(b"\n" * 10_000_000) * 50)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="blank characters"):
            WordVectors.load(tmp_path / "flood.vec.gz")
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


@seeded
@given(st.data(), st.sampled_from(FORMATS))
def test_what_is_written_reads_back_exactly(scratch, data, format):
    key = st.text(st.characters(exclude_characters=" \t\r\n", codec="utf-8"), min_size=1, max_size=4)
    words = data.draw(
        st.lists(key | st.sampled_from(["1", "2", "\ufeff"]), min_size=1, max_size=4, unique=True)
    )
    number = st.floats(width=32, allow_nan=False, allow_infinity=False)
    vectors = WordVectors(
        words, data.draw(arrays("f4", (len(words), data.draw(st.integers(1, 4))), elements=number))
    )
    scratch.unlink(missing_ok=True)
    try:
        vectors.save(scratch, format)
    except InputError:
        assert vectors.dim < 3 or words[0][0] == "\ufeff" or format == "glove"  # it may look like a log
    else:
        assert_equal(WordVectors.load(scratch), vectors)


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_files_load_or_are_refused(vectors, format, load, scratch):
    scratch.unlink(missing_ok=True)
    vectors.save(scratch, format)
    whole, rng = scratch.read_bytes(), np.random.default_rng(0)
    for _ in range(400):
        start = rng.integers(rng.choice([12, len(whole)]))
        patch = (
            rng.choice([*b" \n\r\t\0\xff019.e-_", rng.integers(256)], rng.integers(4)).astype("u1").tobytes()
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                loaded = load(whole[:start] + patch + whole[start + rng.choice([0, 1, 9, 10**6]) :])
        except InputError:
            continue
        assert np.isfinite(list(loaded.values())).all()
