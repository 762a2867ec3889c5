import json
import random
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tfwv.corpus import Corpus, pieces
from tfwv.errors import InputError
from tfwv.text import Phrases, Tokenizer, Vocabulary
from tfwv.threads import using_threads

TEXTS = ["New York is big", "new york is old", "Oslo is"]
PAIRS = Phrases([("New", "York")])


def text(corpus):
    return " ".join(corpus.vocabulary.words[i] for i in corpus.read(0, corpus.size))


def test_every_kind_of_data(tmp_path):
    (path := tmp_path / "a.txt").write_text("\n".join(TEXTS))
    corpus = Corpus.from_texts(TEXTS, min_count=1)
    corpus.save(tmp_path / "saved")
    frame = pd.DataFrame({"text": [*TEXTS, None], "label": 1})
    lists = [line.lower().split() for line in TEXTS]
    for data in (
        *(path, str(path), [path], tmp_path.glob("*.txt"), corpus, tmp_path / "saved"),
        *(
            TEXTS,
            iter(TEXTS),
            np.array(TEXTS),
            frame.text,
            frame[["text"]],
            lists,
            pd.Series(map(str, lists)),
        ),
    ):
        assert Corpus.from_data(data, min_count=1).fingerprint == corpus.fingerprint
    for data in (frame, frame.to_dict("list"), frame.to_dict("records")):
        assert Corpus.from_data(data, column="text", min_count=1).fingerprint == corpus.fingerprint
    with pytest.raises(InputError, match=r"--column.*'text', 'label'"):
        Corpus.from_data(frame)
    with pytest.raises(InputError, match="these name files"):
        Corpus.from_data([str(path)])
    with pytest.raises(TypeError, match="min_cuont"):
        Corpus.from_data(TEXTS, min_cuont=1)


def test_prose_needs_neither_tensorflow_nor_pandas(tmp_path):
    (tmp_path / "a.txt").write_text("Le café, c'est tout.\n" * 9)
    code = "import sys, tfwv; tfwv.Corpus.from_data(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.txt"], text=True).split()
    assert not {"tensorflow", "pandas", "duckdb"} & set(modules)


@pytest.mark.parametrize(
    "tokenizer",
    [
        *map(Tokenizer, ("unicode", "social", "cjk", "whitespace")),
        Tokenizer(keep_case=True),
        Tokenizer(token_pattern=r"[a-z]+|\d"),
        Tokenizer(token_pattern=r"a b|\w"),
    ],
)
def test_a_corpus_has_the_tokenizers_tokens_on_any_number_of_threads(monkeypatch, tokenizer):
    monkeypatch.setattr(pieces, "BATCH_BYTES", 400)
    rng = random.Random(0)
    parts = [
        *"   abD8É.,'#@:)\t\xa0\u0301\u200d\xadΣİ日本_-",
        "l'",
        "http://",
        "www.",
        "Жук",
        "x",
        "1.5",
        "Ÿßĸŉſ",
        "ς",
    ]
    lines = ["".join(rng.choices(parts, k=rng.randint(0, 30))) for _ in range(400)]
    tokens = filter(None, map(tokenizer.tokenize, lines))
    expected = " ".join(word for line in tokens for word in ("<start>", *line, "<end>"))
    fingerprints = set()
    for threads in (1, 5):
        with using_threads(threads):
            corpus = Corpus.from_texts(lines, tokenizer=tokenizer, min_count=1)
        assert text(corpus) == expected
        fingerprints.add(corpus.fingerprint)
    assert len(fingerprints) == 1


@pytest.mark.parametrize("tokenizer", [Tokenizer(), Tokenizer(version=1), Tokenizer("whitespace")])
def test_the_shortcut_for_simple_strings_agrees_on_each_character(tokenizer):
    codes = [*range(33, 0x700), *range(0x4E00, 0xD7B0, 97)]
    line = " ".join(f"{c} a{c}Z 1{c}2 {c}{c}. ,{c}" for c in map(chr, codes))
    corpus = Corpus.from_texts(line, tokenizer=tokenizer, min_count=1)
    assert text(corpus).split(" ")[1:-1] == tokenizer.tokenize(line)


@pytest.mark.parametrize("how", ["vocabulary", "extend"])
def test_all_that_shaped_a_vocabulary_is_inherited(how):
    shape = {"keep_case": True, "phrases": PAIRS, "markers": False, "tokenizer": "social"}
    old = {how: Corpus.from_texts(TEXTS, min_count=1, **shape).vocabulary}
    for options in ({}, shape, dict.fromkeys(shape)):
        corpus = Corpus.from_texts("New York new", **old, **options)
        assert (text(corpus), corpus.markers) == ("<start> New_York new <end>", False)
    for name, value in {
        "keep_case": False,
        "phrases": False,
        "markers": True,
        "tokenizer": "unicode",
    }.items():
        with pytest.raises(InputError, match=f"made with {name}="):
            Corpus.from_texts("a b", **old, **{name: value})


def test_a_token_pattern_is_inherited():
    old = Corpus.from_texts("C++ or C#.", token_pattern=r"[\w+#]+", min_count=1).vocabulary
    assert text(Corpus.from_texts("c#, c++", vocabulary=old)) == "<start> c# c++ <end>"
    with pytest.raises(InputError, match="made with token_pattern="):
        Corpus.from_texts("a b", extend=old, token_pattern=r"\w+")


def test_a_mere_list_of_words_settles_only_the_tokenizer():
    words = Vocabulary.from_words(["York"], tokenizer=Tokenizer(keep_case=True))
    corpus = Corpus.from_texts("New York is", extend=words, phrases=PAIRS, min_count=1)
    assert (text(corpus), corpus.markers, corpus.vocabulary.phrases) == (
        "<start> New_York is <end>",
        True,
        PAIRS,
    )


def test_a_corpus_is_narrowed_without_its_text():
    corpus = Corpus.from_texts(TEXTS, min_count=2)
    assert Corpus.from_data(corpus) is corpus
    old = Corpus.from_texts("york a is", min_count=1).vocabulary
    for options in (
        {"min_count": 3},
        {"max_vocab": 2},
        {"markers": False},
        {"vocabulary": old},
        {"extend": old},
    ):
        ours = Corpus.from_data(corpus, **options)
        expected = Corpus.from_texts(TEXTS, **{"min_count": 2} | options)
        assert (ours.fingerprint, ours.markers) == (expected.fingerprint, expected.markers)
        assert ours.vocabulary.counts.tolist() == expected.vocabulary.counts.tolist()
    for options in ({"min_count": 1}, {"keep_case": True}, {"phrases": True}, {"column": "text"}):
        with pytest.raises(InputError):
            Corpus.from_data(corpus, **options)


LOG = pd.DataFrame(
    [("u", "007", 3, 2), ("v", "A b", 1, 1), ("u", "A b", 1, 4), ("v", "7", 2, 1), ("u", "7", 99, 2)],
    columns=["user", "item", "time", "quantity"],
)
ROLES = {"column": "item", "group_by": "user", "order_by": "time", "gap": 10, "weight": "quantity"}


@pytest.mark.filterwarnings("ignore:Most")
def test_a_log_in_any_store_and_its_saved_corpus(tmp_path):
    LOG[:2].to_csv(tmp_path / "1.csv")
    LOG[2:].to_parquet(tmp_path / "2.parquet")
    Corpus.from_data(tmp_path, min_count=1, **ROLES).save(saved := tmp_path / ".saved")
    for corpus in (Corpus.from_data(LOG, min_count=1, **ROLES), Corpus.load(saved)):
        assert text(corpus) == "<start> A b 007 <end> <start> 7 <end> <start> A b 7 <end>"
        assert corpus.read_weights(0, 99).tolist() == [1, 4, 2, 1, 1, 2, 1, 1, 1, 1, 1]
        assert (corpus.mean_weight, corpus.markers, corpus.vocabulary.tokenizer.kind) == (2, False, "given")


def test_a_saved_corpus_is_whole_or_refused(tmp_path):
    corpus = Corpus.from_texts(TEXTS, min_count=1, keep_case=True, phrases=PAIRS)
    corpus.save(path := tmp_path / "saved")
    with pytest.raises(InputError, match="already exists"):
        corpus.save(path)
    loaded = Corpus.load(path)
    loaded.save(path, overwrite=True)
    assert text(loaded) == text(Corpus.load(path)) == text(corpus)
    assert loaded.vocabulary.get_config() == corpus.vocabulary.get_config()
    assert loaded.counts.tolist() == corpus.counts.tolist()
    ids = (path / "ids.bin").read_bytes()
    for damaged in (ids[:-4], ids[::-1]):
        (path / "ids.bin").write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            Corpus.load(path)
    (path / "corpus.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="newer"):
        Corpus.from_files(path)
    with pytest.raises(InputError, match="not a saved corpus"):
        Corpus.load(tmp_path)


def events(line, header=""):
    rng = random.Random(0)
    rows = ((i // 20, rng.randrange(100, 140), rng.randint(1, 5), 881250949 + i) for i in range(600))
    return header + "".join(line.format(*row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("log.csv", events("{},{}A,{},{}", "InvoiceNo,StockCode,Quantity,InvoiceDate\n"), "StockCode"),
        ("log.csv", events("{},Red mug {},{},{}", "user_id,title,rating,timestamp\n"), "title"),
        ("my log.csv", events("{},{},{},{}", "userId,movieId,rating,timestamp\n"), None),
        ("log.txt", events("u{}\ti{}", "user\titem\n"), None),
        ("ratings.csv", events("{},{},{},{}"), None),
        ("ratings.csv", events("{},{},{},{}"), 2),
        ("u.data", events("{}\t{}\t{}\t{}"), None),
        ("ratings.dat", events("{}::{}::{}::{}"), None),
        ("ratings.txt", events("{} {} {}"), None),
        ("pairs.txt", events("{} {}"), None),
        ("clicks", events("s{0},2014-04-07T10:51:0{2}.277Z,{1}"), None),
        ("reviews.jsonl", events('{{"reviewerID": "A{}", "asin": "B{}"}}'), None),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_log_read_as_text_is_refused_with_a_command_that_works(tmp_path, name, content, column):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="--group-by") as caught:
        Corpus.from_files(path, column=column)
    _, _, source, *flags = shlex.split(str(caught.value).splitlines()[1])
    options = {
        flag[2:].replace("-", "_"): value for flag, value in zip(flags[:-4:2], flags[1::2], strict=False)
    }
    corpus = Corpus.from_files(source, **options)
    assert (corpus.sentences, corpus.tokens, len(corpus.vocabulary) - 4) == (30, 600, 40)


@pytest.mark.parametrize("separator", [" ", "\t", ", "])
@pytest.mark.parametrize("length", [3, 10])
def test_walks_and_baskets_of_numbers_are_not_logs(tmp_path, separator, length):
    rng = random.Random(0)
    walks = [
        [i // 5 if length > 4 else rng.randrange(99), *rng.sample(range(99), length - 1)] for i in range(200)
    ]
    (tmp_path / "walks.txt").write_text("\n".join(separator.join(map(str, walk)) for walk in walks))
    assert Corpus.from_files(tmp_path / "walks.txt", min_count=1).sentences == 200


@pytest.mark.parametrize(
    "options", [{"column": "item"}, {"column": "item", "order_by": "time"}, {"group_by": "user"}, {}]
)
def test_a_frame_of_events_is_refused_with_the_call_that_works(options):
    with pytest.raises(InputError, match="column='item', group_by='user', order_by='time', preset='items'"):
        Corpus.from_data(LOG.replace("A b", "A"), **options)
