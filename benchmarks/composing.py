"""Models put together from the public parts, beside the built-in CBOW and gensim's Doc2Vec.

    python benchmarks/composing.py cbow CORPUS MEN SIMVERB [--only NAME ...]
    python benchmarks/composing.py paragraphs TRAIN.csv TEST.csv

The CSV files have the columns text and category, as Banking77's do. Times are of building, compiling and
training a model, in one process, from text that has been tokenized.
"""

import argparse
import re
import runpy
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from harness import EVALUATION_FILES, header, row
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

import tfwv
from tfwv.data import windows
from tfwv.models import CBOW, WindowModel

EXAMPLES = Path(__file__).parents[1] / "examples"
WINDOW, BATCH = 5, 4096


class Einsum(keras.layers.Layer):
    def call(self, vectors, weights):
        return keras.ops.einsum("bsc,bsd->bcd", weights, vectors)


class Matmul(keras.layers.Layer):
    def call(self, vectors, weights):
        return tf.matmul(weights, vectors, transpose_a=True)


class PlainCBOW(keras.Model):
    """On (context [batch, 2 * WINDOW], center [batch]), with every default of the head and the optimizer."""

    def __init__(self, vocabulary: tfwv.Vocabulary) -> None:
        super().__init__()
        self.table = tfwv.layers.WordEmbedding(len(vocabulary), 100)
        self.head = tfwv.layers.NegativeSampling(len(vocabulary), counts=vocabulary.counts)

    def call(self, batch, training=None):
        context, centers = batch
        return self.head(keras.ops.mean(self.table(context), 1), centers, training=training)

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return keras.ops.mean(y_pred)


class PlainWindowCBOW(PlainCBOW):
    """The same on `windows`, where neighboring centers share their context's rows."""

    def call(self, batch, training=None):
        centers, sentences = batch["centers"], batch["sentences"]
        distance = np.abs(np.arange(sentences.shape[1]) - WINDOW - np.arange(centers.shape[1])[:, None])
        near = (distance > 0) & (distance <= WINDOW)
        weights = tf.cast((sentences[:, WINDOW:-WINDOW, None] == sentences[:, None]) & near, tf.float32)
        hidden = weights @ self.table(batch["ids"]) / (2 * WINDOW)
        return self.head(hidden, centers, mask=centers != 0, training=training)


def on_the_engine(corpus: tfwv.Corpus, encoder: type[keras.Layer] | None = None) -> tfwv.WordVectors:
    model = WindowModel(corpus.vocabulary, encoder()) if encoder else CBOW(corpus.vocabulary)
    model.compile()
    model.fit(windows(corpus), verbose=0)
    return model.word_vectors()


def in_stock_keras(corpus: tfwv.Corpus, arrays: bool, jit_compile: bool | str = True) -> tfwv.WordVectors:
    """With the epochs and subsampling that the built-in model takes from a random start."""
    recipe = CBOW(corpus.vocabulary, initializer="random").recipe
    data = windows(corpus, WINDOW, subsample=recipe.subsample, batch_size=BATCH)
    model = (PlainCBOW if arrays else PlainWindowCBOW)(corpus.vocabulary)
    model.compile(tfwv.optimizers.RowAdagrad(), jit_compile=jit_compile)
    if arrays:
        ids = np.concatenate([batch["ids"] for batch in data])
        spans = np.lib.stride_tricks.sliding_window_view(ids, 2 * WINDOW + 1, 1).reshape(-1, 2 * WINDOW + 1)
        spans = spans[spans[:, WINDOW] != 0]
        inputs = np.delete(spans, WINDOW, 1), spans[:, WINDOW]
        model.fit(inputs, batch_size=BATCH, epochs=recipe.epochs, verbose=0)
    else:
        model.fit(data, epochs=recipe.epochs, verbose=0, shuffle=False)
    return tfwv.WordVectors.from_vocabulary(corpus.vocabulary, model.table.vectors())


def timed(job: Callable) -> tuple[float, object]:
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def cbow(path: str, pairs: list[str], only: list[str]) -> None:
    corpus = tfwv.Corpus.from_files(path)
    ways = {
        "built-in": on_the_engine,
        "einsum": partial(on_the_engine, encoder=Einsum),
        "matmul": partial(on_the_engine, encoder=Matmul),
        "attention": partial(
            on_the_engine, encoder=runpy.run_path(EXAMPLES / "attention_encoder.py")["Attention"]
        ),
        "stock-windows": partial(in_stock_keras, arrays=False),
        "stock-windows-no-xla": partial(in_stock_keras, arrays=False, jit_compile="auto"),
        "stock-arrays": partial(in_stock_keras, arrays=True),
    }
    header("CBOW", "seconds", "mean score", "analogies, WS-353, SimLex, MEN, SimVerb")
    for name in only or ways:
        seconds, vectors = timed(partial(ways[name], corpus))
        scores = [100 * vectors.evaluate(file).score for file in (*EVALUATION_FILES, *pairs)]
        row(name, f"{seconds:.1f}", f"{np.mean(scores):.1f}", ", ".join(f"{score:.1f}" for score in scores))


def paragraphs(paths: list[str], rounds: int, epochs: int = 40) -> None:
    """Both sides see every text and no label. A logistic regression on the vectors is then scored."""
    train, test = map(pd.read_csv, paths)
    documents = [re.findall(r"\w+", text.lower()) for text in (*train.text, *test.text)]
    tagged = [TaggedDocument(words, [i]) for i, words in enumerate(documents)]
    ours = runpy.run_path(EXAMPLES / "paragraph_vectors.py")["paragraph_vectors"]

    def gensim(**settings: float) -> np.ndarray:
        return Doc2Vec(tagged, dm=0, min_count=2, epochs=epochs, workers=2, **settings).dv.vectors

    ways = {
        "tfwv": partial(ours, documents, epochs=epochs),
        "gensim": gensim,
        "gensim, no subsampling, alpha 0.05": partial(gensim, sample=0, alpha=0.05),
    }
    runs = [{name: timed(way) for name, way in ways.items()} for _ in range(rounds)]
    header("PV-DBOW", "seconds", "accuracy, %")
    for name in ways:
        features = np.split(scale(normalize(runs[0][name][1].astype(float))), [len(train)])
        classifier = LogisticRegression(C=0.1, max_iter=300).fit(features[0], train.category)
        seconds = statistics.median(run[name][0] for run in runs)
        row(name, f"{seconds:.1f}", f"{100 * classifier.score(features[1], test.category):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["cbow", "paragraphs"])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--only", nargs="+", default=[])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.part == "cbow":
        cbow(arguments.files[0], arguments.files[1:], arguments.only)
    else:
        paragraphs(arguments.files, arguments.rounds)
