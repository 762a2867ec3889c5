import random
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text

from tfwv.corpus import pieces, word_counts
from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io import decoding
from tfwv.text import END, START, UNKNOWN, Tokenizer, Vocabulary


def text(corpus):
    return " ".join(corpus.vocabulary.words[i] for i in corpus.read(0, corpus.size))


def test_stream_counts_and_order():
    corpus = Corpus.from_texts(["c b a b", "", " ", "a b x\nc"], min_count=2)
    assert corpus.vocabulary.words[4:] == ("b", "a", "c")
    assert corpus.read(0, 99).tolist() == [2, 6, 4, 5, 4, 3, 2, 5, 4, 1, 3, 2, 6, 3]
    assert corpus.read(0, 1).dtype == np.int32
    assert corpus.counts.tolist() == corpus.vocabulary.counts.tolist() == [0, 1, 3, 3, 3, 2, 2]
    assert (corpus.size, corpus.sentences, corpus.tokens, corpus.coverage) == (14, 3, 8, 7 / 8)


def test_max_vocab_and_no_markers():
    corpus = Corpus.from_texts("c b a b", min_count=1, max_vocab=2, markers=False)
    assert text(corpus) == "<start> <unk> b a b <end>"
    assert corpus.vocabulary.counts.tolist() == [0, 1, 0, 0, 2, 1]


def test_held_out_text_uses_the_vocabulary_as_it_is():
    vocabulary = Corpus.from_texts("A b. A", min_count=1, tokenizer="whitespace").vocabulary
    held_out = Corpus.from_texts("a b. b.", vocabulary=vocabulary)
    assert text(held_out) == "<start> <unk> b. b. <end>"
    assert held_out.counts.tolist() == [0, 1, 1, 1, 0, 2]
    assert vocabulary.counts.tolist() == [0, 0, 1, 1, 2, 1]


def test_extend():
    old = Corpus.from_texts("a a a b b c", min_count=1).vocabulary
    grown = Corpus.from_texts("c d d d e e f", min_count=2, extend=old)
    assert grown.vocabulary.words[4:] == ("a", "b", "c", "d", "e")
    assert grown.vocabulary.counts.tolist() == [0, 1, 2, 2, 3, 2, 2, 3, 2]
    assert grown.counts.tolist() == [0, 1, 1, 1, 0, 0, 1, 3, 2]
    pruned = Corpus.from_texts("c d d d e e f", min_count=2, extend=old, drop_unseen=True, max_vocab=2)
    assert text(pruned) == "<start> c d d d <unk> <unk> <unk> <end>"
    assert old.counts.tolist() == [0, 0, 1, 1, 3, 2, 1]


def test_fingerprint_follows_the_ids():
    first, again, other = (Corpus.from_texts(t, min_count=1).fingerprint for t in ("a b", "A b\n", "b a"))
    assert first == again != other


def test_counts_are_exact_across_batches_and_beyond_memory(monkeypatch):
    monkeypatch.setattr(pieces, "BATCH_BYTES", 2000)
    monkeypatch.setattr(decoding, "MAX_TOKEN_LENGTH", 300)
    rng = random.Random(0)
    lines = [[f"w{int(5000 ** rng.random())}" for _ in range(rng.choice([1, 9, 900]))] for _ in range(60)]
    counts = Counter(word for line in lines for word in line)
    kept = sorted((word for word in counts if counts[word] > 1), key=lambda word: (-counts[word], word))[:900]
    corpus = Corpus.from_texts(map(" ".join, lines), min_count=2, max_vocab=900, memory=100_000)
    assert list(corpus.vocabulary.words[4:]) == kept
    assert corpus.vocabulary.counts[4:].tolist() == [counts[word] for word in kept]
    ids = {word: i for i, word in enumerate(kept, 4)}
    expected = [i for line in lines for i in (START, *(ids.get(word, UNKNOWN) for word in line), END)]
    assert corpus.read(0, corpus.size).tolist() == expected


def test_tokens_are_kept_as_given():
    sentences = (s for s in (["New York", "<unk>", "", None], [], np.array([7, 8]), [2**70, "a\nb", b"x"]))
    corpus = Corpus.from_tokens(sentences, min_count=1)
    assert text(corpus) == f"<start> New York <unk> <end> <start> 7 8 <end> <start> {2**70} a\nb x <end>"
    assert corpus.coverage == 1
    assert corpus.vocabulary.tokenizer == Tokenizer("given")


@pytest.mark.parametrize(
    ("prepare", "options"),
    [
        (lambda data: data, {}),
        (lambda data: data.batch(2), {}),
        (lambda data: data.map(lambda x: {"text": x, "label": 1}), {"column": "text"}),
        (lambda data: data.map(tf.strings.split), {"tokenized": True}),
        (lambda data: data.batch(2).map(tf.strings.split), {}),
        (lambda data: data.batch(2).map(tf.strings.split).unbatch(), {"tokenized": True}),
        (lambda data: data.batch(2).map(lambda x: tf.strings.split(x).to_tensor()), {}),
        (lambda data: data.map(lambda x: tf.strings.to_number(tf.strings.split(x), tf.int32)), {}),
    ],
)
def test_datasets(prepare, options):
    dataset = prepare(tf.data.Dataset.from_tensor_slices(["1 2", "", "3 1 2"]))
    corpus = Corpus.from_dataset(dataset, min_count=1, **options)
    assert text(corpus) == "<start> 1 2 <end> <start> 3 1 2 <end>"


def test_tensorflow_text_tokenizers():
    custom = tensorflow_text.RegexSplitter(";")
    custom.tokenize = custom.split
    corpus = Corpus.from_texts(["New York;Oslo", "", "Oslo;é"], min_count=1, tokenizer=custom)
    assert corpus.vocabulary.words[4:] == ("Oslo", "New York", "é")
    assert text(corpus) == "<start> New York Oslo <end> <start> Oslo é <end>"
    assert corpus.vocabulary.tokenizer.kind == "custom"
    with pytest.raises(InputError, match="Pass it again"):
        Corpus.from_texts("Oslo;é", vocabulary=corpus.vocabulary)
    spaced = Corpus.from_texts("a\u3000b", min_count=1, tokenizer=tensorflow_text.WhitespaceTokenizer())
    assert text(spaced) == "<start> a b <end>"


CHINESE = ["，".join(chr(0x4E00 + 3 * line + i) * 8 for i in range(3)) + "。" for line in range(50)]
ONE = tf.data.Dataset.from_tensors("a b")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Corpus.from_texts(["", " \n"]), "empty"),
        (lambda: Corpus.from_tokens([]), "empty"),
        (lambda: Corpus.from_texts("too few words"), "Lower --min-count"),
        (lambda: Corpus.from_texts(CHINESE), "segmented"),
        (lambda: Corpus.from_texts(["a", "b"] * 9), "one token"),
        (lambda: Corpus.from_texts([["a", "b"]]), "from_tokens"),
        (lambda: Corpus.from_tokens(["a b"]), "from_texts"),
        (lambda: Corpus.from_tokens([[1.5, 2]]), "strings or integers"),
        (lambda: Corpus.from_texts("a \ud800"), "surrogate"),
        (lambda: Corpus.from_texts("a b", min_count=0), "at least 1"),
        (lambda: Corpus.from_texts("a b", tokenizer=str.split), "from_tokens"),
        (lambda: Corpus.from_dataset(ONE.repeat()), "forever"),
        (lambda: Corpus.from_dataset(ONE.map(lambda x: (x, 1))), "dataset.map"),
    ],
)
def test_mistakes_are_explained(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_poor_corpora_warn():
    with pytest.warns(UserWarning, match="Most lines"):
        Corpus.from_texts(["a"] * 20 + ["a b"], min_count=1)
    with pytest.warns(UserWarning, match="Only 20%"):
        Corpus.from_texts("a a b c d e f g h i", min_count=2)


def test_vocabulary_limit(monkeypatch):
    monkeypatch.setattr(word_counts, "MAX_VOCABULARY", 2)
    with pytest.raises(InputError, match="--max-vocab"):
        Corpus.from_texts("a b c", min_count=1)


def test_a_file_with_no_space_is_refused_without_being_held(tmp_path):
    path = tmp_path / "blob.txt"
    path.write_bytes(b"x" * 30_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"blob\.txt.*1,000,000 characters"):
            Corpus.from_files(path)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_scratch_has_no_name(tmp_path):
    corpus = Corpus.from_texts("a b", vocabulary=Vocabulary.from_words("b"), work_dir=tmp_path / "work")
    assert list((tmp_path / "work").iterdir()) == []
    assert corpus.read(1, 3).tolist() == [UNKNOWN, 4]
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="--work-dir"):
        Corpus.from_texts("a b", work_dir=tmp_path / "file")
