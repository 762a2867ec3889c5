"""Each interface that users call, beside its peer: python benchmarks/interfaces.py CORPUS OTHER_TEXT

Times leave out the imports. Only those of training include tracing and compiling.
"""

import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import keras
import numpy as np
import tensorflow as tf
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.fasttext import FastTextKeyedVectors
from gensim.utils import simple_preprocess
from harness import header, row
from peers import CORES

import tfwv
from tfwv.export import export_saved_model
from tfwv.text.subwords import Subwords

#: A name, our job, and the peer's name and job.
Contest = tuple[str, Callable[[], object], str, Callable[[], object]]
random = np.random.default_rng(0)


def seconds(job: Callable[[], object], warm_up: bool) -> float:
    """The time of one call: the least of several, unless it is long."""
    if warm_up:
        job()
    if (first := timeit.timeit(job, number=1)) > 1.5:
        return first
    number = max(int(0.05 / timeit.timeit(job, number=1)), 1)
    return min(timeit.repeat(job, number=number, repeat=3)) / number


def train(sentences: list) -> None:
    corpus = tfwv.Corpus.from_tokens(sentences)
    model = tfwv.models.SkipGram(corpus.vocabulary)
    model.compile()
    model.fit(tfwv.data.windows(corpus), verbose=0)
    model.word_vectors()


def training(tokens: list[str], lines: list[str]) -> Iterator[Contest]:
    def scan(sentences: object) -> None:
        Word2Vec(vector_size=4).build_vocab(sentences)

    def cut(items: list, length: int) -> list[list]:
        return [items[i : i + length] for i in range(0, len(items), length)]

    numbers = (20_000 ** random.random(2_000_000)).astype(int).tolist()
    inputs = {
        "2M tokens in lists of 20": cut(tokens[:2_000_000], 20),
        "2M tokens in lists of 3": cut(tokens[:2_000_000], 3),
        "2M integers in lists of 10": cut(numbers, 10),
        "100 lists of 20": cut(tokens[:2000], 20),
    }
    for name, lists in inputs.items():
        yield (
            f"`from_tokens`, {name}",
            partial(tfwv.Corpus.from_tokens, lists),
            "gensim",
            partial(scan, lists),
        )
    for name, lists in inputs.items():
        yield f"train, {name}", partial(train, lists), "gensim", partial(Word2Vec, lists, sg=1, workers=CORES)
    theirs = lambda: scan([simple_preprocess(line) for line in lines])  # noqa: E731
    yield "`from_texts`", partial(tfwv.Corpus.from_texts, lines), "gensim", theirs
    dataset = tf.data.Dataset.from_tensor_slices(lines)
    adapt = lambda: keras.layers.TextVectorization().adapt(dataset.batch(1024))  # noqa: E731
    yield "`from_dataset`", partial(tfwv.Corpus.from_dataset, dataset), "Keras", adapt
    corpus = tfwv.Corpus.from_tokens([tokens[:20_000]], min_count=1)
    labeled = lambda: list(tfwv.data.labeled_pairs(corpus, 2, 4).batch(4096))  # noqa: E731
    ids, skipgrams = corpus.read(0, corpus.size).tolist(), tf.keras.preprocessing.sequence.skipgrams
    yield "`labeled_pairs`", labeled, "Keras", partial(skipgrams, ids, len(corpus.vocabulary), 2, 4)


def generated(words: list[str], subwords: bool = False) -> tuple[tfwv.WordVectors, KeyedVectors]:
    vocabulary, buckets = tfwv.Vocabulary.from_words(words), Subwords.buckets
    table, ngrams = (random.standard_normal((rows, 100), np.float32) for rows in (len(vocabulary), buckets))
    theirs = FastTextKeyedVectors(100, 3, 6, buckets) if subwords else KeyedVectors(100)
    theirs.add_vectors(words, table[-len(words) :])
    theirs.vectors_ngrams = ngrams
    spelling = (None, Subwords(), ngrams) if subwords else ()
    return tfwv.WordVectors.from_vocabulary(vocabulary, table, *spelling), theirs


def padded(words: list[str], size: int) -> list[str]:
    return words[:size] + [f"word{i}" for i in range(size - len(words))]


def words_of(lines: list[str]) -> list[str]:
    return list(tfwv.Corpus.from_texts(lines, min_count=2).vocabulary.words[4:])


def gensim_means(theirs: KeyedVectors, texts: list[str]) -> list:
    return [theirs.get_mean_vector(simple_preprocess(text) or ["."], pre_normalize=False) for text in texts]


def gensim_ids(theirs: KeyedVectors, texts: list[str]) -> list:
    return [list(map(theirs.key_to_index.get, simple_preprocess(text))) for text in texts]


def queries(tokens: list[str], lines: list[str]) -> Iterator[Contest]:
    words = words_of(lines)
    (ours, theirs), some, (a, b, c) = generated(words[:1000]), words[:1000], words[100:103]
    for name, our_job, their_job in [
        ("a word's vector", lambda: ours[a], lambda: theirs[a]),
        ("1,000 words' vectors", lambda: ours[some], lambda: theirs[some]),
        ("`in`, an unknown word", lambda: "zzz" in ours, lambda: "zzz" in theirs),
        ("`similarity`", lambda: ours.similarity(a, b), lambda: theirs.similarity(a, b)),
        ("`most_similar` among 1,000 words", lambda: ours.most_similar(a), lambda: theirs.most_similar(a)),
        ("`analogy`, the same", lambda: ours.analogy(a, b, c), lambda: theirs.most_similar([b, c], [a])),
        ("`odd_one_out`", lambda: ours.odd_one_out([a, b, c]), lambda: theirs.doesnt_match([a, b, c])),
    ]:
        yield name, our_job, "gensim", their_job
    ours, theirs = generated(words)
    for texts in (lines[10:11], lines[:1000]):
        name = f"`embed_texts`, {len(texts):,}"
        yield name, partial(ours.embed_texts, texts), "gensim", partial(gensim_means, theirs, texts)
    ours, theirs = generated(words, subwords=True)
    for unseen in (["unseenish"], [f"{word}ish" for word in some]):
        our_job, their_job = (partial(each.__getitem__, unseen) for each in (ours, theirs))
        yield f"unseen words' vectors, {len(unseen):,}", our_job, "gensim", their_job


def serving(tokens: list[str], lines: list[str]) -> Iterator[Contest]:
    words = words_of(lines)
    for size, subwords in [(10_000, False), (1_000_000, False), (10_000, True)]:
        ours, theirs = generated(padded(words, size), subwords)
        with tempfile.TemporaryDirectory() as folder:
            export_saved_model(ours, f"{folder}/1")
            served = tf.saved_model.load(f"{folder}/1")

        lookup = keras.layers.StringLookup(vocabulary=ours.words)
        plain = tf.function(keras.Sequential([lookup, keras.layers.Embedding(size + 1, 100)]))

        def call(signature: str, items: list[str]) -> Callable:
            name = "texts" if signature == "embed_text" else "words"
            return partial(served.signatures[signature], **{name: tf.constant(items)})  # noqa: B023

        def neighbors(items: list[str]) -> list:
            return list(map(theirs.most_similar, items))  # noqa: B023

        kind = f"{size:,} words" + " with subwords" * subwords
        for count in (1, 1000):
            some = [word + "ish" * subwords for word in words[100 : 100 + count]]
            texts = lines[10 : 10 + count]
            jobs = [("serving_default", some, theirs.__getitem__)]
            if not subwords:
                name = f"`serving_default` of {count:,}, {kind}"
                yield name, call("serving_default", some), "Keras", partial(plain, tf.constant(some))
                jobs += [
                    ("similar", some[:100], neighbors),
                    ("embed_text", texts, partial(gensim_means, theirs)),
                ]
            for name, items, peer in jobs:
                yield f"`{name}` of {len(items):,}, {kind}", call(name, items), "gensim", partial(peer, items)


def layers(tokens: list[str], lines: list[str]) -> Iterator[Contest]:
    def traced(layer: Callable, inputs: object, **options: object) -> Callable:
        return partial(tf.function(layer, **options), tf.constant(inputs))

    words = words_of(lines)
    vectors, keyed = generated(words, subwords=True)
    vectorize = keras.layers.TextVectorization(vocabulary=words)
    embed = keras.Sequential([vectorize, keras.layers.Embedding(len(words) + 2, 100)])
    for texts in (lines[10:11], [line[:200] for line in lines[:1000]]):
        for name, ours, theirs in [
            ("TextToIds", vectors.as_text_layer(), vectorize),
            ("TextToVectors", vectors.as_text_embedding(), embed),
        ]:
            yield f"`{name}` of {len(texts):,}", traced(ours, texts), "Keras", traced(theirs, texts)
        ours = traced(vectors.as_text_layer(), texts)
        yield f"`TextToIds` of {len(texts):,}", ours, "gensim", partial(gensim_ids, keyed, texts)

    ids = (len(words) ** random.random((256, 50))).astype(np.int32) - 1
    for size in (10_000, 1_000_000):
        tables = [kind(size, 100) for kind in (tfwv.layers.WordEmbedding, keras.layers.Embedding)]
        ours, theirs = (traced(table, ids % size) for table in tables)
        yield f"`WordEmbedding`, {size:,} words", ours, "Keras", theirs
        ours, theirs = (
            partial(classifier(table, optimizer).train_on_batch, ids % size, ids[:, :1] % 2)
            for table, optimizer in zip(tables, [tfwv.optimizers.RowAdagrad(), "adagrad"], strict=True)
        )
        yield f"a classifier's step with `RowAdagrad`, {size:,} words", ours, "Keras", theirs

    spelled = [*words, "x" * 200]  # such as a URL
    ngrams = tf.RaggedTensor.from_row_splits(*Subwords().ids(spelled))
    table = tf.Variable(vectors.subword_vectors)
    means = traced(lambda ids: tf.reduce_mean(tf.gather(table, tf.gather(ngrams, ids)), 1), ids.ravel())
    for compiled in (False, True):
        ours = traced(tfwv.layers.SubwordEmbedding(spelled, 100), ids, jit_compile=compiled)
        yield "`SubwordEmbedding`" + ", compiled" * compiled, ours, "ragged ops", means

    hidden, size = random.standard_normal((256, 100), np.float32), 100_000
    counts, targets = 1 / np.arange(1, size + 1), tf.constant(ids[:, 0])
    dense = keras.layers.Dense(size)
    best = traced(lambda x: tf.math.top_k(tf.nn.log_softmax(dense(x)), 10), hidden)
    for kind in (tfwv.layers.SampledSoftmax, tfwv.layers.HierarchicalSoftmax):
        head = kind(size, counts=counts)
        head.build(hidden.shape)
        yield f"`{kind.__name__}.top_k`, 100,000 words", traced(head.top_k, hidden), "Keras", best
    weights = [tf.Variable(tf.zeros(shape)) for shape in ([size, 100], [size])]
    for kind, loss in [
        (tfwv.layers.SampledSoftmax, tf.nn.sampled_softmax_loss),
        (tfwv.layers.NCE, tf.nn.nce_loss),
    ]:
        head = kind(size, 512, counts=counts)
        head.build(hidden.shape)
        labels = tf.cast(targets, tf.int64)[:, None]
        ours = gradients(partial(head, targets=targets), [w.value for w in head.trainable_weights])
        theirs = gradients(partial(loss, *weights, labels, num_sampled=512, num_classes=size), weights)
        yield f"`{kind.__name__}`'s gradients", traced(ours, hidden), "tf.nn", traced(theirs, hidden)


def classifier(table: keras.Layer, optimizer: object) -> keras.Model:
    model = keras.Sequential([table, keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1, "sigmoid")])
    model.compile(optimizer, "binary_crossentropy")
    return model


def gradients(loss: Callable, weights: list) -> Callable:
    return lambda hidden: tf.gradients(loss(hidden), [hidden, *weights])


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


GROUPS = {group.__name__: group for group in (training, queries, serving, layers)}


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.argument("other_text", type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(GROUPS)), help="May be repeated.")
def main(corpus: Path, other_text: Path, only: tuple[str, ...]) -> None:
    """CORPUS gives the token lists, and OTHER_TEXT the raw lines and the words of the generated vectors."""
    keras.config.disable_interactive_logging()
    tokens = corpus.read_text()[:20_000_000].split()
    lines = [line for line in other_text.read_text().splitlines() if len(line) > 50]
    header("measure", "tfwv", "peer", "peer's", "speed")
    for group in only or GROUPS:
        for name, ours, peer, theirs in GROUPS[group](tokens, lines):
            our_time, their_time = (seconds(job, warm_up=group != "training") for job in (ours, theirs))
            row(name, duration(our_time), peer, duration(their_time), f"{their_time / our_time:.2g}×")


if __name__ == "__main__":
    main()
