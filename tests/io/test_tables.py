import gzip
import io

import pyarrow as pa
import pyarrow.parquet
import pytest

from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError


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
    "pandas.csv": b"id,text\n1,\"[17, 4]\"\n2,\"['4', '0']\"\n",
}
REFUSED = {
    "ragged.csv": (b"id,text\n1,a b\n2,c, d\n", "line 3, has 3 fields"),
    "open.csv": (b'id,text\n1,"a b\n2,c d\n', "line 2, has a misplaced quote"),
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
