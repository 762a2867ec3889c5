import gzip
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.peers import datapath, gensim_models
from tfwv import InputError, WordVectors
from tfwv.export import export_saved_model

fasttext = pytest.importorskip("fasttext", reason="it needs a C++ compiler: uv sync --group benchmarks")

UNSEEN = ["Ab", "größte", "日本語", "a😀b", "cafe\u0301", "abab.", "b"]
RECIPES = {
    "skipgram.bin": {},
    "short.bin": {"minn": 1, "maxn": 3},
    "words.bin": {"maxn": 0},
    "whole.ftz": {"dsub": 2},
    "pruned.ftz": {"dsub": 3, "qnorm": True, "cutoff": 400},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("fasttext"), random.Random(0)
    words = ["".join(rng.choices("abAßé日😀", k=rng.randint(2, 6))) for _ in range(150)]
    text = folder / "text.txt"
    text.write_text("".join(f"__label__{i % 2} {' '.join(rng.choices(words, k=8))}\n" for i in range(200)))
    settings = {"dim": 5, "bucket": 500, "epoch": 0, "minCount": 1, "thread": 1, "verbose": 0}
    for name, recipe in RECIPES.items():
        if name.endswith(".ftz"):
            model = fasttext.train_supervised(str(text), minn=2, maxn=4, **settings)
        else:
            model = fasttext.train_unsupervised(str(text), **settings | recipe)
        tables = model.get_input_matrix(), model.get_output_matrix()
        model.set_matrices(*(np.random.default_rng(0).normal(size=table.shape) for table in tables))
        if name.endswith(".ftz"):
            model.quantize(**recipe)
        model.save_model(str(folder / name))
    return folder


def expected(path, words):
    model = fasttext.load_model(str(path))
    return np.array([model.get_word_vector(word) for word in words])


@pytest.mark.parametrize("name", [*RECIPES, "crime-and-punishment.bin", "lee_fasttext_new.bin"])
def test_known_and_unseen_words_get_fasttexts_vectors(models, name, tmp_path):
    path = models / name if name in RECIPES else datapath(name)
    vectors = WordVectors.load(path)
    assert vectors.words == fasttext.load_model(str(path)).words
    words = vectors.words + (UNSEEN if vectors.subwords else [])
    right = expected(path, words)
    words, right = [word for word, row in zip(words, right, strict=True) if row.any()], right[right.any(1)]

    np.testing.assert_allclose(vectors[words], right, atol=1e-5)
    np.testing.assert_allclose([vectors[word] for word in words[::-1][:160]], right[::-1][:160], atol=1e-5)
    np.testing.assert_allclose(vectors.embed_text(" ".join(words[-9:])), right[-9:].mean(0), atol=1e-5)
    np.testing.assert_allclose(vectors.as_text_embedding()([" ".join(words)])[0], right, atol=1e-5)
    vectors.save(tmp_path / "run")
    np.testing.assert_allclose(WordVectors.load(tmp_path / "run")[words], right, atol=1e-5)


def test_a_saved_model_has_fasttexts_vectors(models, tmp_path):
    vectors = WordVectors.load(models / "pruned.ftz")
    words = [*vectors.words[:3], *UNSEEN]
    export_saved_model(vectors, tmp_path / "1")
    served = tf.saved_model.load(tmp_path / "1")
    right = expected(models / "pruned.ftz", words)
    np.testing.assert_allclose(served.signatures["serving_default"](words=words)["vectors"], right, atol=1e-5)
    mean = served.signatures["embed_text"](texts=[" ".join(words)])["vectors"][0]
    np.testing.assert_allclose(mean, right[right.any(1)].mean(0), atol=1e-5)


@pytest.mark.parametrize("name", ["non_ascii_fasttext.bin", "lee_fasttext.bin"])
def test_a_model_from_before_the_magic_number(name):
    vectors = WordVectors.load(datapath(name))
    keyed = gensim_models().fasttext.load_facebook_vectors(datapath(name))
    words = [word for word in vectors.words if word != "</s>"] + UNSEEN[1:3]
    np.testing.assert_allclose(vectors[words], keyed[words], atol=1e-5)


def test_a_compressed_model_and_a_limit(models, tmp_path):
    (tmp_path / "m.bin.gz").write_bytes(gzip.compress((models / "skipgram.bin").read_bytes()))
    vectors = WordVectors.load(tmp_path / "m.bin.gz", limit=7)
    assert len(vectors) == 7
    np.testing.assert_allclose(vectors.vectors, expected(models / "skipgram.bin", vectors.words), atol=1e-5)


def test_the_table_is_mapped_and_not_read(models, tmp_path):
    path = Path(shutil.copy(models / "words.bin", tmp_path))
    vectors, data = WordVectors.load(path), path.read_bytes()
    word = vectors.words[3]
    with path.open("r+b") as file:
        file.seek(data.index(vectors[word].tobytes()))
        file.write(np.float32([7] * 5).tobytes())
    assert vectors[word].tolist() == [7] * 5


@pytest.mark.filterwarnings("ignore:.*escapes")
@pytest.mark.parametrize("name", ["short.bin", "pruned.ftz"])
def test_a_cut_model_is_refused_and_a_damaged_one_never_crashes(models, name, tmp_path):
    data, path = (models / name).read_bytes(), tmp_path / name
    for size in (6, 70, 200, len(data) // 2, len(data) - 1):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match="cut short"):
            WordVectors.load(path)
    for place in range(4, 104):
        path.write_bytes(data[:place] + b"\xf3" + data[place + 1 :])
        try:
            assert WordVectors.load(path).embed_texts(["abab größte"])[0].shape == (1, 5)
        except InputError:
            continue
