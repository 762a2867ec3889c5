"""Text vectors, the classifier and fastText's models, beside their peers.

python benchmarks/texts.py sentences VECTORS PAIRS.csv
python benchmarks/texts.py accuracy TRAIN.csv TEST.csv [TRAIN.csv TEST.csv ...]    # texts, then labels
python benchmarks/texts.py speed CORPUS.txt [WORDS_A_TEXT]
python benchmarks/texts.py fasttext MODEL.bin
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import tfwv
from tfwv.io.tables import read_columns
from tfwv.text import Tokenizer
from tfwv.vectors.evaluation_files import read_evaluation_file


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def train_ours(texts: Sequence[str], labels: Sequence[Any], **settings: Any) -> Any:
    model = tfwv.models.TextClassifier.from_texts(texts, labels, **settings)
    model.compile()
    model.fit(texts, labels, verbose=0)
    return model


def train_fasttext(texts: Sequence[str], labels: Sequence[Any], **settings: Any) -> tuple[Any, float]:
    """fastText gets its texts tokenized and shuffled, and is not timed for that."""
    with tempfile.NamedTemporaryFile("w") as file:
        order = np.random.default_rng(0).permutation(len(texts))
        file.writelines(f"__label__{labels[i]} {texts[i]}\n" for i in order)
        file.flush()
        settings |= {"wordNgrams": 2, "thread": os.cpu_count(), "verbose": 0}
        return timed(lambda: fasttext.train_supervised(file.name, **settings))


def fasttext_labels(model: Any, texts: list[str]) -> list[str]:
    return [labels[0].removeprefix("__label__") for labels in model.predict(texts)[0]]


def sentences(source: str, file: str) -> None:
    vectors, items = tfwv.WordVectors.load(source), read_evaluation_file(file)
    first, second = zip(*items.pairs, strict=True)
    tfidf = TfidfVectorizer().fit(first + second)
    cosines = tfidf.transform(first).multiply(tfidf.transform(second)).sum(1).A1
    print(f"TF-IDF: spearman {spearmanr(cosines, items.ratings)[0]:.4f}")
    print("plain mean", vectors.evaluate(file))
    print("for_texts()", vectors.for_texts().evaluate(file))
    if not vectors.subwords:
        print("with_subwords().for_texts()", vectors.with_subwords().for_texts().evaluate(file))


def accuracy(*files: str) -> None:
    print("| data | tfwv | with subwords | fastText | 25 epochs at 0.5 | TF-IDF, words | and bigrams |")
    for train, test in zip(files[::2], files[1::2], strict=True):
        (texts, labels), (asked, right) = (read_columns(file, [1, 2]) for file in (train, test))
        answers = [train_ours(texts, labels, subwords=each).classify(asked) for each in (False, True)]
        spaced, spaced_asked = ([" ".join(Tokenizer().tokenize(t)) for t in each] for each in (texts, asked))
        for settings in ({}, {"epoch": 25, "lr": 0.5}):
            answers.append(fasttext_labels(train_fasttext(spaced, labels, **settings)[0], spaced_asked))
        for longest in (1, 2):
            tfidf = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True)
            linear = LogisticRegression(C=10, max_iter=1000).fit(tfidf.fit_transform(texts), labels)
            answers.append(linear.predict(tfidf.transform(asked)))
        scores = (f"{100 * np.mean(np.array(each) == right):.1f}" for each in answers)
        print("|", " | ".join([Path(train).stem, *scores]), "|", flush=True)


def speed(corpus: str, length: str = "200") -> None:
    """Six million words, each text labeled with the eighth of them that it is from."""
    words, size = Path(corpus).read_text().split(maxsplit=6_000_000)[:-1], int(length)
    texts = [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
    labels = np.array([str(8 * i // len(texts)) for i in range(len(texts))])
    train, right = np.arange(len(texts)) % 10 > 0, labels[::10]
    given = [text for text, used in zip(texts, train, strict=True) if used], labels[train].tolist()
    print(f"importing TensorFlow: {timed(lambda: tfwv.models.TextClassifier)[1]:.1f} s")
    for name, (model, training), classify in [
        ("tfwv", timed(lambda: train_ours(*given)), lambda model, texts: model.classify(texts)),
        ("fastText", train_fasttext(*given), fasttext_labels),
    ]:
        answers, many = timed(lambda: classify(model, texts))  # noqa: B023
        one = min(timed(lambda: classify(model, texts[:1]))[1] for _ in range(20))  # noqa: B023
        score = 100 * np.mean(np.array(answers[::10]) == right)
        print(
            f"{name}: training {training:.2f} s, all texts {many:.2f} s, one {1e3 * one:.2f} ms; {score:.1f}%"
        )


def fasttext_model(path: str) -> None:
    for name, load, vector in [
        ("tfwv", tfwv.WordVectors.load, lambda model, word: model[word]),
        ("fastText", fasttext.load_model, lambda model, word: model.get_word_vector(word)),
    ]:
        model, loading = timed(lambda: load(path))  # noqa: B023
        words = [model.words[100], "unseenish"]
        known, unseen = (min(timed(lambda: vector(model, w))[1] for _ in range(50)) for w in words)  # noqa: B023
        print(f"{name}: loading {loading:.2f} s, known {1e6 * known:.0f} µs, unseen {1e6 * unseen:.0f} µs")


if __name__ == "__main__":
    {"sentences": sentences, "accuracy": accuracy, "speed": speed, "fasttext": fasttext_model}[sys.argv[1]](
        *sys.argv[2:]
    )
