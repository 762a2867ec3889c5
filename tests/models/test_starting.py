"""Skip-gram, CBOW and a user's own model start from the SVD when they are given a whole corpus."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.models.test_composition import Deep, Mean, PlainSoftmax
from tests.toy import TOPICS, topic_purity, topic_sentences
from tfwv.data import cooccurrences, pairs, windows
from tfwv.errors import Interrupted
from tfwv.layers import NegativeSampling
from tfwv.models import CBOW, GloVe, SkipGram, WindowModel
from tfwv.training import Settings, checkpoints, train, warm_start
from tfwv.vectors.run import read_record


@pytest.fixture(scope="module")
def corpus():
    return tfwv.Corpus.from_tokens(topic_sentences(17_000))


def started(model, dataset, **options):
    """The model as its first step would find it."""
    model.compile(run_eagerly=True)
    model.fit(dataset, epochs=0, verbose=0, **options)
    return model


def long_run(model):
    recipe = type(model)(model.vocabulary, model.dim, initializer="random").recipe
    found = model.recipe.initializer, model.recipe.epochs, float(model.optimizer.learning_rate)
    return found == ("random", recipe.epochs, pytest.approx(recipe.learning_rate))


@pytest.mark.parametrize(
    "make",
    [
        lambda words: SkipGram(words, 8),
        lambda words: SkipGram(words, 8, "hierarchical"),
        lambda words: SkipGram(words, 8, NegativeSampling(len(words))),
        lambda words: SkipGram(words, 8, "sampled-softmax", initializer="svd"),
        lambda words: CBOW(words, 8),
        lambda words: WindowModel(words, Mean(), dim=8),
    ],
)
def test_before_any_step_it_knows_the_topics_and_predicts_them(corpus, make):
    model = started(make(corpus.vocabulary), windows(corpus).prefetch(1))
    assert topic_purity(model.word_vectors()) == 1
    assert np.abs(model.embedding.vectors()[:2]).max() <= 1 / 8  # padding and unknown words stay small
    ids = np.array([[corpus.vocabulary.index[word] for word in topic] for topic in TOPICS])
    chances = tf.exp(model.objective(model.embedding(ids[:, 0]))).numpy()[:, ids].sum(-1)
    assert (chances.diagonal() > 0.7 * chances.sum(1)).all()  # chance is 0.2


@pytest.mark.parametrize("parts", [lambda size: (Deep(8), None), lambda size: (Mean(), PlainSoftmax(size))])
def test_layers_with_weights_of_their_own_take_the_long_run_unless_told(corpus, parts):
    usual, told = (
        started(
            WindowModel(corpus.vocabulary, *parts(len(corpus.vocabulary)), dim=8, initializer=start),
            windows(corpus),
        )
        for start in (None, "svd")
    )
    assert topic_purity(usual.word_vectors()) < 0.4
    assert topic_purity(told.word_vectors()) == 1
    assert usual.recipe.learning_rate > told.recipe.learning_rate


def test_a_run_records_the_start_that_its_layers_took(corpus, tmp_path):
    tfwv.train(corpus, tmp_path / "run", encoder=Deep(8), dim=8, epochs=1, verbose=False)
    recipe, model = read_record(tmp_path / "run")["recipe"], tfwv.load_model(tmp_path / "run")
    assert (recipe["initializer"], recipe["epochs"]) == ("random", 1)
    assert recipe["learning_rate"] == pytest.approx(float(model.optimizer.learning_rate))


@pytest.mark.parametrize("dim", [1, 64])
def test_every_word_and_dimension_can_learn_whatever_the_counts_lack(corpus, dim):
    part = tfwv.Corpus.from_tokens(topic_sentences(50, topics=TOPICS[:2]), vocabulary=corpus.vocabulary)
    rows = started(SkipGram(corpus.vocabulary, dim), windows(part)).embedding.vectors()[4:]
    assert np.isfinite(rows).all()
    assert np.linalg.matrix_rank(rows) == min(rows.shape)


@pytest.mark.parametrize(
    "make",
    [
        lambda corpus: windows(corpus).skip(3),
        lambda corpus: windows(corpus).map(
            lambda batch: batch | {"weights": tf.zeros_like(batch["centers"])}
        ),
        lambda corpus: windows(tf.data.Dataset.from_tensors([4, 5]), vocabulary=corpus.vocabulary),
        lambda corpus: pairs(corpus).batch(64).take(1),
    ],
)
def test_what_may_be_held_out_is_not_counted_and_the_run_is_longer(corpus, make):
    model = started(SkipGram(corpus.vocabulary, 8), make(corpus))
    assert topic_purity(model.word_vectors()) < 0.4
    assert long_run(model)
    assert long_run(started(SkipGram(corpus.vocabulary, 8), make(corpus), initial_epoch=1))
    with pytest.raises(tfwv.InputError, match="whole corpus"):
        started(SkipGram(corpus.vocabulary, 8, initializer="svd"), make(corpus))


def test_glove_does_not_start_from_held_out_cells(corpus):
    model = started(GloVe(corpus.vocabulary, 8), cooccurrences(corpus).skip(1))
    assert topic_purity(model.word_vectors()) < 0.4
    assert long_run(model)


def test_weights_and_settings_that_were_given_are_kept(corpus):
    model = SkipGram(corpus.vocabulary, 8, epochs=7)
    model.embedding.embeddings.assign(np.ones(model.embedding.embeddings.shape))
    model.compile(learning_rate=0.125)
    model.fit(windows(corpus), epochs=0, verbose=0)
    assert (model.embedding.vectors()[4:] == 1).all()
    assert (model.recipe.initializer, model.recipe.epochs, model.optimizer.learning_rate) == (
        "random",
        7,
        0.125,
    )

    head = NegativeSampling(len(corpus.vocabulary))
    own = SkipGram(corpus.vocabulary, 8, head)
    head.table.assign(np.ones(head.table.shape))
    assert (started(own, windows(corpus)).objective.table.numpy() == 1).all()

    continued = SkipGram(corpus.vocabulary, 8)
    continued.compile()
    warm_start(continued, model)
    continued.fit(windows(corpus), epochs=0, verbose=0)
    assert (continued.embedding.vectors()[4:] == 1).all()
    assert continued.recipe.epochs == 7


def test_a_trained_model_is_not_started_again(corpus, tmp_path):
    model = CBOW(corpus.vocabulary, 8)
    model.compile()
    model.fit(windows(corpus), epochs=1, verbose=0).model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras")
    loaded.fit(windows(corpus), epochs=0, verbose=0)
    np.testing.assert_array_equal(loaded.embedding.vectors(), model.embedding.vectors())
    assert loaded.recipe.initializer == "svd"


def test_a_run_records_its_start_and_resumes_exactly(corpus, tmp_path, monkeypatch):
    settings = Settings(dim=8, epochs=2, steps_per_execution=16, lanes=2)
    whole = train(corpus, None, settings, verbose=False)

    def stop(self, batch, logs, original=checkpoints.Checkpoints.on_train_batch_end):
        original(self, batch, logs)
        self.save()
        raise Interrupted(2)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Checkpoints, "on_train_batch_end", stop)
        with pytest.raises(Interrupted):
            train(corpus, tmp_path / "run", settings, verbose=False)
    resumed = train(corpus, tmp_path / "run", settings, resume=True, verbose=False)
    np.testing.assert_array_equal(resumed[resumed.words], whole[whole.words])
    assert read_record(tmp_path / "run")["recipe"]["initializer"] == "svd"
    with pytest.raises(tfwv.InputError, match="Give one"):
        train(corpus, None, Settings(init_from=tmp_path / "run", initializer="svd"))
