import csv
import gzip
import io
import random
import tracemalloc

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io import decoding
from tfwv.io.tables import read_columns, read_table


def read(path, column):
    corpus = Corpus.from_files(path, column=column, min_count=1)
    return " ".join(corpus.vocabulary.words[i] for i in corpus.read(0, corpus.size)), corpus.vocabulary


def parquet(cells):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"id": range(len(cells)), "text": cells}), buffer)
    return buffer.getvalue()


CSV = b'id,text\n1,"Yes, ""nan"""\n2,\n3,"null 1e5\nNA too"\n'
JSONL = b'{"id": 1, "text": "Yes, \\"nan\\""}\n\n{"text": null}\n{}\n{"text": "null 1e5\\nNA too"}'
TEXTS = {
    "plain.csv": CSV,
    "excel.csv": b"sep=;\r\nid;text\r\n" + b'1;"Yes, ""nan"""\r\n;\r\n3;"null 1e5\r\nNA too"\r\n',
    "title.csv": b"Reviews by text\nExported today,\n\n" + CSV.replace(b"text", b" Text "),
    "utf16.csv": CSV.decode().encode("utf-16"),
    "cr.csv": CSV.replace(b"\n", b"\r"),
    "twice.csv": CSV.replace(b"2,\n", b"id,text\n"),
    "packed.csv.gz": gzip.compress(CSV),
    "unquoted.tsv": b'id\ttext\n1\tYes, "nan"\n2\n3\tnull 1e5\n4\tNA too\n',
    "lines.jsonl": JSONL,
    "array.json": b'[\n{"id": 1, "text": "Yes, \\"nan\\""},\n{"text": NaN}, {"text": "null 1e5\\nNA too"}]',
    "table.parquet": parquet(['Yes, "nan"', None, "", "null 1e5\nNA too"]),
}
LISTS = {
    "ints.parquet": parquet([[17, 4, None], [], None, [4, 0]]),
    "strings.parquet": parquet([["17", "4"], ["4", "0"]]),
    "mixed.jsonl": b'{"text": [17, "4"]}\n{"text": []}\n{"text": [4, 0]}\n',
    "arrays.csv": b"id,text\n1,[17  4]\n2,\n3,['4' '0']\n",
    "scalars.tsv": b"id\ttext\n1\t[np.int64(17), np.int64(4)]\n2\t[np.str_('4'), np.float64(0.0)]\n",
    "floats.csv": b'id,text\n1,"[17.  4.\n nan]"\n2,"array([4, 0], dtype=int32)"\n',
    "postgres.csv": b'id,text\n1,"{17,4}"\n2,"(4, 0)"\n',
    "floats.parquet": parquet([[17.0, 4.0], [4.0, float("nan"), 0.0]]),
    "pandas.csv": b"id,text\n1,\"[17, 4]\"\n2,\"['4', '0']\"\n",
}
REFUSED = {
    "ragged.csv": (b"id,text\n1,a b\n2,c, d\n", "line 3, has 3 fields"),
    "open.csv": (b'id,text\n1,"a b\n2,c d\n', "line 2, has a misplaced quote"),
    "stray.csv": (b'id,text\n1,"Open\n2,a b\n3,c d\n4,12"\n', "line 2, has a misplaced quote"),
    "cell.csv": (b"id,body\n1,a b\n2,text\n3,c d\n", "no column 'text'"),
    "nameless.tsv": (b"1\ta b\n2\ttext\n3\tc d\n", "numbers 1 to 2"),
    "other.csv": (b"id,body\n1,a b\n2,c;text;d\n3,e f\n", "no column 'text'"),
    "single.csv": (b"body\na b\ntext\nc d\n", "no column 'text'"),
    "shortened.csv": (b"id,text\n1,[1 2 3 ... 8 9]\n", "shortened"),
    "vectors.parquet": (parquet([[0.5, 0.25]]), "strings or integers"),
    "same.csv": (b"text,text\na b,c d\n", "2 columns"),
    "broken.jsonl": (b'{"text": "a b"}\n{"text": "c', "line 2"),
    "mixed.jsonl": (b'{"text": "a b"}\n{"text": ["c"]}', "only strings"),
    "numbers.parquet": (parquet([1, 2]), "one item a row"),
    "cut.parquet": (parquet(["a b"])[:-9], "magic bytes"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_column(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(TEXTS[name])
    assert read(path, "text")[0] == '<start> yes , " nan " <end> <start> null 1e5 <end> <start> na too <end>'
    for column in (None, "body"):
        with pytest.raises(InputError, match=f"(?i){name}.*columns are 'id', 'text ?'"):
            read(path, column)


@pytest.mark.parametrize("name", LISTS)
def test_list_column(tmp_path, name):
    (tmp_path / name).write_bytes(LISTS[name])
    text, vocabulary = read(tmp_path / name, "text")
    assert text == "<start> 17 4 <end> <start> 4 0 <end>"
    assert vocabulary.tokenizer.kind == "given"


@pytest.mark.parametrize("name", REFUSED)
def test_bad_tables_are_named(tmp_path, name):
    data, cause = REFUSED[name]
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path / name, "text")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("quotes.tsv", b'text\tid\n"a" b, c\t1\n'),
        ("single.csv", b'text\n"""a"" b, c"\n'),
        ("single.txt", b'text\n"a" b, c\n'),
        ("no-suffix", b'{"text": "\\"a\\" b, c"}'),
    ],
)
def test_quotes_and_commas_in_text_are_kept(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read(tmp_path / name, "text")[0] == '<start> " a " b , c <end>'


@pytest.mark.parametrize(
    "data", [CSV, JSONL, TEXTS["unquoted.tsv"].replace(b"2\n", b""), TEXTS["utf16.csv"], LISTS["pandas.csv"]]
)
def test_a_table_under_another_name_is_not_read_as_prose(tmp_path, monkeypatch, data):
    (tmp_path / "export.txt").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    for source in (tmp_path / "export.txt", "-"):
        with pytest.raises(InputError, match=r"is a table.*columns are 'id', 'text'"):
            read(source, None)
    assert read(tmp_path / "export.txt", "text")


@pytest.mark.parametrize(
    "text",
    [
        "milk,eggs\nrye bread,jam\ntea,green beans\n",
        "the\ttext\tis\nnot\ta\ttable\nat\tall\there\n",
        "Text, they said\nis prose, or verse, or both\nand so, on\nand on\n",
        "{braces} open it\nand close it\n",
    ],
)
def test_prose_with_commas_or_tabs_is_still_prose(tmp_path, text):
    (tmp_path / "notes.txt").write_text(text)
    assert (
        read(tmp_path / "notes.txt", None)[1].words == Corpus.from_texts(text, min_count=1).vocabulary.words
    )


@pytest.mark.parametrize("block", [64, 1 << 20])
@pytest.mark.parametrize("order", [1, -1])
def test_a_stray_quote_between_tabs_swallows_no_row(tmp_path, monkeypatch, block, order):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    texts = [f"row {i}" for i in range(300)]
    texts[5], texts[150], texts[200], texts[201], texts[250] = '"Open', '12"', '"a', 'b"', '"never closed'
    lines = ["\t".join(row[::order]) for row in [("id", "text"), *((str(i), t) for i, t in enumerate(texts))]]
    (tmp_path / "a.tsv").write_text("\n".join(lines))
    assert read_columns(tmp_path / "a.tsv", ["text"]) == [texts]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_what_the_csv_module_writes_is_read_exactly(tmp_path, monkeypatch, delimiter):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 100)
    rng = random.Random(0)
    parts = ["007", "é", " ", "a", "NA"] * 9 + ['"', "\n", ",", "\\"]
    rows = [["".join(rng.choices(parts, k=rng.randint(1, 3))) for _ in range(3)] for _ in range(2000)]
    rows = [row for row in rows if "".join(row).strip()] + [["a\tb|c;d"] * 3]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["x", "y", "z"], *rows])
    assert read_columns(tmp_path / "a.csv", ["z", "x"]) == [[row[i] for row in rows] for i in (2, 0)]


@pytest.mark.parametrize(
    "content",
    [
        "1,007,4.5\n2,A b,3\n",
        "1::007::4.5\n2::A b::3\n",
        '1  007 4.5\n2 "A b" 3\n',
        "user;item;stars\n1;007;4,5\n2;A b;3\n",
        "user, item, stars\n1, 007, 4.5\n2, A b, 3\n",
        "1.0,007,4.5\n,,\n2.0,A b,3\n",
        "1,007,4.5\n  \n\ufeff2,A b,3\n",
        "Ratings\n\n1\t007\t4.5\n2\tA b\t3\n",
        '{"user": 1, "item": "007"}\n{"item": "A b", "user": 2.0}\n',
    ],
)
def test_columns_by_number(tmp_path, content):
    (tmp_path / "ratings.dat").write_text(content)
    assert read_columns(tmp_path / "ratings.dat", ["2", 1]) == [["007", "A b"], ["1", "2"]]
    with pytest.raises(InputError, match="numbered from 1"):
        read_columns(tmp_path / "ratings.dat", [0])


def test_na_is_missing_only_among_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("Report,,\nuser,country,version\nNA,NA,1\n7,DE,1.0\n")
    assert read_columns(tmp_path / "a.csv", None) == [[None, "7"], ["NA", "DE"], ["1", "1.0"]]


def test_frames():
    frame = pd.DataFrame(
        {"id": [17, None], "tag": pd.Categorical(["a", ""]), "mixed": [2**70, "b"]}, index=[9, 3]
    )
    assert read_columns(frame, None) == [["17", None], ["a", None], [str(2**70), "b"]]
    assert read_columns(pa.table(frame[["id"]]), ["ID"]) == [["17", None]]
    assert read_columns(pd.DataFrame([["a", "b"]]), [0]) == [["a"]]
    assert next(read_table(frame, ["id"], raw=True)).column(0).type == pa.float64()
    with pytest.raises(InputError, match=r"column 'id'.*lost digits"):
        read_columns({"id": [2.0**60]}, ["id"])


def test_several_text_columns_and_brackets_in_text(tmp_path):
    (tmp_path / "a.csv").write_text("title,body\n(born 1950),[deleted]\n,c d\n")
    expected = "<start> ( born 1950 ) <end> <start> [ deleted ] <end> <start> c d <end>"
    assert read(tmp_path / "a.csv", ["title", "body"])[0] == expected


def test_an_unclosed_quote_is_refused_without_being_held(tmp_path):
    flood = gzip.compress((b"a b " * 250 + b"\n") * 10_000)
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(b'id\ttext\n1\t"') + flood * 50)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"line 2.*still open"):
            read(tmp_path / "a.tsv.gz", "text")
        assert tracemalloc.get_traced_memory()[1] < 250_000_000
    finally:
        tracemalloc.stop()


def test_a_parquet_column_is_not_held_whole(tmp_path):
    text = random.Random(0).randbytes(500).hex()
    table = pa.table({"text": [f"{i} {text}" for i in range(40_000)]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet", compression="none")
    reported = []
    next(read_table(tmp_path / "a.parquet", ["text"], progress=reported.append))
    assert sum(reported) < table.nbytes / 4
