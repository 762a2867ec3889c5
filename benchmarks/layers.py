"""The layers and softmax models beside plain Keras: python benchmarks/layers.py CORPUS [TOKENS]"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras
import numpy as np
import scipy.sparse
import tensorflow as tf
from harness import header, row

import tfwv
from tfwv.data import pairs, windows
from tfwv.models import NeuralLM, Predictor, SkipGram

QUARTERS = (1, 2, 4, 6, 8, 12)  # of an epoch
RATES = (0.003, 0.01, 0.03, 0.1)  # Adam's
random = np.random.default_rng(0)


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def zipf(size: int, count: int) -> np.ndarray:
    return (size ** random.random(count)).astype(np.int32) - 1


def step_cost(size: int) -> float:
    vocabulary = tfwv.Vocabulary.from_words(map(str, range(size)), 10**7 // np.arange(1, size + 1))
    corpus = tfwv.Corpus.from_tokens(zipf(size, 3_000_000).reshape(-1, 1000).tolist(), vocabulary=vocabulary)
    model = SkipGram(vocabulary)
    model.compile()
    model.fit(windows(corpus), epochs=1, verbose=0)
    return seconds(lambda: model.fit(windows(corpus), epochs=3, verbose=0)) / 3 / len(windows(corpus))


def body(size: int, history: int, table: Callable) -> list[keras.Layer]:
    hidden = [keras.layers.Dense(128, "tanh")] if history > 1 else []
    return [keras.Input((history,), dtype="int32"), table(size, 100), keras.layers.Flatten(), *hidden]


def plain(size: int, history: int, rate: object = 1e-3) -> keras.Model:
    model = keras.Sequential([*body(size, history, keras.layers.Embedding), keras.layers.Dense(size)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(rate), loss, jit_compile=True, steps_per_execution=8)
    return model


def head_rates(size: int = 100_000) -> list[float]:
    head = tfwv.layers.SampledSoftmax(size, 512, counts=1 / np.arange(1, size + 1))
    ours = Predictor(keras.Sequential(body(size, 4, tfwv.layers.WordEmbedding)), head)
    ours.compile(tfwv.optimizers.RowAdagrad(), jit_compile=True, steps_per_execution=8)
    rates = []
    for model, steps in [(ours, 800), (plain(size, 4), 24)]:
        ids = zipf(size, steps * 256 * 5).reshape(-1, 5)
        data = tf.data.Dataset.from_tensor_slices((ids[:, :4], ids[:, 4])).batch(256)
        model.fit(data.take(8), verbose=0)
        rates.append(steps / seconds(partial(model.fit, data, verbose=0)))
    return rates


def histories(corpus: tfwv.Corpus) -> tuple[np.ndarray, np.ndarray]:
    spans = np.lib.stride_tricks.sliding_window_view(np.pad(corpus.read(0, corpus.size), (3, 0), "edge"), 5)
    return spans[:, :4], spans[:, 4]


def pair_arrays(corpus: tfwv.Corpus) -> tuple[np.ndarray, np.ndarray]:
    centers, contexts = next(pairs(corpus, 1).batch(10**8).as_numpy_iterator())
    return centers[:, None], contexts


def bigram_perplexity(train: tfwv.Corpus, held: tfwv.Corpus) -> float:
    """Interpolated Kneser-Ney, with the discount that suits the held-out text best."""
    (before, words), (held_before, held_words), size = (
        histories(train),
        histories(held),
        len(train.vocabulary),
    )
    counts = scipy.sparse.csr_array((np.ones(len(words)), (before[:, -1], words)), (size, size))
    totals, kinds = counts.sum(1)[held_before[:, -1]], (counts > 0).sum(1)[held_before[:, -1]]
    base = ((counts > 0).sum(0) / counts.nnz)[held_words]
    seen = counts[held_before[:, -1], held_words]
    chances = [(np.maximum(seen - d, 0) + d * kinds * base) / totals for d in np.arange(0.5, 1, 0.05)]
    return min(math.exp(-np.log(each).mean()) for each in chances)


def best_of_keras(arrays: Callable, history: int) -> tuple[float, float, str]:
    """The held-out loss and the seconds of its best rate and length, and a description of those."""
    (x, y), held_arrays, trials = arrays(train), arrays(held), []
    data = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(len(y), 0).batch(1024, drop_remainder=True)
    steps, data = len(data) // 4, data.cache().repeat()
    next(iter(data.skip(4 * steps + 4)))  # fills the cache, so that the feed costs it nothing
    for rate in RATES:
        before = math.inf
        for quarters in QUARTERS:
            decay = keras.optimizers.schedules.PolynomialDecay(rate, quarters * steps, 0)
            rival = plain(len(train.vocabulary), history, decay)
            took = seconds(partial(rival.fit, data, steps_per_epoch=quarters * steps, verbose=0))
            loss = rival.evaluate(*held_arrays, batch_size=1024, verbose=0)
            trials.append((loss, took, f"after {quarters / 4} epochs at rate {rate}"))
            if loss > before:  # it has begun to overfit
                break
            before = loss
    # It too stops as early as it can: the quickest run within 1% of the best perplexity counts.
    return min((trial for trial in trials if trial[0] <= min(trials)[0] + 0.01), key=lambda trial: trial[1])


def race(name: str, ours: dict[str, Callable], arrays: Callable, history: int, window: int) -> None:
    """Both sides have XLA, several steps a call, a rate that falls to 0, and the same choice of lengths.

    Plain Keras also has its rate tuned. Ours keeps its default, and takes the shortest run that does as well.
    """
    goal, elapsed, how = best_of_keras(arrays, history)
    row(f"{name}, plain Keras", f"{elapsed:.1f} s", f"held-out perplexity {math.exp(goal):.1f} {how}")
    data = [windows(each, window, subsample=0) for each in (train, held)]
    for objective, make in ours.items():
        for quarters in QUARTERS:
            model = make()
            model.compile()
            length = {"epochs": quarters, "steps_per_epoch": len(data[0]) // 4}
            took = seconds(partial(model.fit, data[0], verbose=0, **length))
            if (loss := model.evaluate(data[1], verbose=0, return_dict=True)["loss"]) <= goal:
                break
        verdict = f"{elapsed / took:.1f}× as fast" if loss <= goal else "which is worse"
        row(
            f"{name}, tfwv {objective}",
            f"{took:.1f} s",
            f"{math.exp(loss):.1f} after {quarters / 4} epochs, {verdict}",
        )


header("measure", "figure", "")
small, large = step_cost(10_000), step_cost(1_000_000)
row(
    "a step of skip-gram, 10k and 1M words",
    f"{small * 1e3:.2f} and {large * 1e3:.2f} ms",
    f"{large / small:.2f}×",
)
sampled, dense = head_rates()
row(
    "steps a second at 100k words, sampled and Dense",
    f"{sampled:.0f} and {dense:.1f}",
    f"{sampled / dense:.0f}×",
)

tokens = Path(sys.argv[1]).read_text().split()[: int(sys.argv[2]) if sys.argv[2:] else 31_500]
stretches = [tokens[i : i + 100] for i in range(0, len(tokens), 100)]
parts = [
    [word for i, part in enumerate(stretches) if (i % 21 == 0) == is_held for word in part]
    for is_held in (0, 1)
]
# Training must meet unknown words too, or the held-out ones have no probability.
train = tfwv.Corpus.from_tokens([parts[0]], min_count=2, max_vocab=10_000)
held = tfwv.Corpus.from_tokens([parts[1]], vocabulary=train.vocabulary)
race("skip-gram", {"softmax": lambda: SkipGram(train.vocabulary, objective="softmax")}, pair_arrays, 1, 1)
models = {
    name: lambda name=name: NeuralLM(train.vocabulary, objective=name)
    for name in ("softmax", "sampled-softmax")
}
race("language model", models, histories, 4, 4)
default = NeuralLM(train.vocabulary)
default.compile()
took = seconds(lambda: default.fit(windows(train), verbose=0))
row("language model, tfwv defaults", f"{took:.1f} s", f"{default.evaluate(windows(held), verbose=0)[1]:.1f}")
row("Kneser-Ney bigram", "", f"{bigram_perplexity(train, held):.1f}")
