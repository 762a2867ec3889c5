"""Writes one of everything that users store, with the answers that it gave then.

Run it once for each format version, with that release installed: `python write.py version-N.tar.xz`.
"""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

import tfwv
from tfwv.training import Settings, train

WORDS = ["reda", "dogb", "İzmir", "l'eau"]
TEXTS = ["reda dogb zzz", "İzmir l'eau 🇫🇷", "new york redda"]
RUNS = {
    "skipgram": {"phrases": True},
    "subwords": {"subwords": True},
    "cbow": {"model": "cbow", "position_dims": 2, "objective": "hierarchical"},
    "cbow-nce": {"model": "cbow", "objective": "nce", "combine": "sum", "context": "left"},
    "lm": {"model": "lm"},
    "glove": {"model": "glove", "weighting": "flat"},
    "fast": {"preset": "fast", "subsample": 1e-2},
    "frozen": {"init_from": "skipgram", "freeze": True},
}


def write_corpus():
    random = np.random.default_rng(0)
    topics = [[topic + letter for letter in "abcdefgh"] for topic in ("red", "dog", "sea", "jazz")]
    lines = [" ".join(random.choice(topics[random.integers(4)], 8)) for _ in range(800)]
    lines += ["İzmir , l'eau , 🇫🇷 , New York"] * 20
    Path("corpus.txt").write_text("\n".join(lines), "utf-8")


def write_runs(answers):
    for name, settings in RUNS.items():
        vectors = train("corpus.txt", name, Settings(dim=4, epochs=2, **settings), verbose=False)
        model = tfwv.load_model(name)
        answers[f"{name}.words"] = vectors[WORDS]
        answers[f"{name}.texts"] = vectors.embed_texts(TEXTS[:2])[0]
        answers[f"{name}.sums"] = [np.abs(v.numpy()).sum() for v in model.optimizer.variables]
    answers["subwords.unseen"] = tfwv.WordVectors.load("subwords")["redda"]
    answers["lm.next"] = [chance for _, chance in tfwv.load_model("lm").next_words("reda redb", top=3)]


def write_unfinished(name, **settings):
    """Stops in the second epoch, as Ctrl-C would."""

    def interrupt(self, epoch, logs=None):
        if epoch == 1:
            signal.raise_signal(signal.SIGINT)

    with mock.patch.object(keras.callbacks.History, "on_epoch_begin", interrupt):
        try:
            train("corpus.txt", name, Settings(dim=4, epochs=3, **settings), verbose=False)
        except KeyboardInterrupt:
            return
    raise AssertionError("The run was not interrupted.")


def write_keras_files(answers):
    vectors, texts = tfwv.WordVectors.load("subwords"), tf.constant(TEXTS)
    for name, layers in {
        "ids": [vectors.as_text_layer(), vectors.as_layer()],
        "spelled": [vectors.as_text_embedding()],
    }.items():
        pooling = keras.layers.GlobalAveragePooling1D()
        model = keras.Sequential([keras.Input((), dtype="string"), *layers, pooling, keras.layers.Dense(2)])
        answers[f"{name}.keras"] = model(texts)
        model.save(f"{name}.keras")
    ids = np.arange(12).reshape(3, 4)
    table, words = tfwv.layers.WordEmbedding(12, 4), list("abcdefghijkl")
    for name, body, head in [
        ("tied", table, tfwv.layers.SampledSoftmax(12, 4, counts=np.arange(1, 13), tied_to=table)),
        ("tree", tfwv.layers.SubwordEmbedding(words, 4, buckets=16), tfwv.layers.HierarchicalSoftmax(12)),
        ("negative", tfwv.layers.WordEmbedding(12, 4), tfwv.layers.NegativeSampling(12, 4)),
        ("full", tfwv.layers.WordEmbedding(12, 4), tfwv.layers.FullSoftmax(12)),
    ]:
        model = tfwv.models.Predictor(keras.Sequential([body, keras.layers.Dense(4)]), head)
        model.compile(tfwv.optimizers.RowAdagrad())
        model.fit(ids, ids[::-1], epochs=2, verbose=0)
        answers[f"{name}.keras"] = model(ids)
        model.save(f"{name}.keras")


def main(archive):
    archive, answers = Path(archive).resolve(), {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_corpus()
        write_runs(answers)
        write_unfinished("unfinished")
        write_unfinished("unfinished-cbow", model="cbow", position_dims=2)
        write_unfinished("unfinished-glove", model="glove")
        write_keras_files(answers)
        corpus = tfwv.Corpus.from_files("corpus.txt", phrases=tfwv.text.Phrases([("new", "york")]))
        corpus.vocabulary.save("vocabulary")
        answers["vocabulary"] = corpus.vocabulary.encode(" ".join(TEXTS))
        matrix = tfwv.data.CooccurrenceMatrix.count(corpus, window=3)
        matrix.save("counts")
        answers["counts"] = matrix.to_scipy().toarray()
        np.savez("answers.npz", **answers)
        shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar")


if __name__ == "__main__":
    main(sys.argv[1])
