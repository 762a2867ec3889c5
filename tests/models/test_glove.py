import keras
import numpy as np
import pytest
import scipy.sparse

import tfwv
from tests.toy import topic_purity
from tfwv.data import CooccurrenceMatrix, cooccurrences
from tfwv.models import GloVe
from tfwv.nn.tables.svd_initializer import SVDInitializer


def trained(vocabulary, dataset, dim=16, **settings):
    model = GloVe(vocabulary, dim, **settings)
    model.compile()
    model.fit(dataset, verbose=0)
    return model


def test_it_learns_the_topics_with_the_same_bytes_each_time(topics, tmp_path):
    model, again = (trained(topics.vocabulary, cooccurrences(topics)) for _ in range(2))
    vectors = model.word_vectors()
    assert topic_purity(vectors) > 0.9
    np.testing.assert_allclose(
        vectors.vectors, (model.embedding.vectors() + model.contexts.vectors())[4:] / 2
    )
    again.save(tmp_path / "m.keras")
    assert tfwv.load_model(tmp_path / "m.keras").word_vectors().vectors.tobytes() == vectors.vectors.tobytes()


def test_it_starts_from_the_svd_unless_it_has_been_given_weights(topics):
    dataset = cooccurrences(topics)
    fresh, given = (GloVe(topics.vocabulary, 16, learning_rate=1e-9) for _ in range(2))
    given.embedding.embeddings.assign(np.ones(given.embedding.embeddings.shape))
    for model in (fresh, given):
        model.compile()
        model.fit(dataset, steps_per_epoch=1, epochs=1, verbose=0)
    assert topic_purity(fresh.word_vectors()) > 0.9
    np.testing.assert_allclose(given.embedding.vectors()[4:], 1, atol=1e-5)
    assert (fresh.recipe.initializer, given.recipe.initializer) == ("svd", "random")


def test_the_initializer_serves_a_keras_table_that_is_saved(topics, tmp_path):
    table = keras.layers.Embedding(len(topics.vocabulary), 16, SVDInitializer(topics))
    keras.Sequential([keras.Input([1], dtype="int32"), table]).save(tmp_path / "m.keras")
    (rows,) = keras.saving.load_model(tmp_path / "m.keras").get_weights()
    assert topic_purity(tfwv.WordVectors.from_vocabulary(topics.vocabulary, rows)) > 0.9
    with pytest.raises(tfwv.InputError, match="a row for each"):
        SVDInitializer(topics)((3, 16))


@pytest.mark.parametrize("symmetric", [True, False])
def test_the_loss_on_sampled_cells_is_the_mean_over_all(symmetric):
    random = np.random.default_rng(0)
    counts = random.exponential(3, (300, 300)) * (random.random((300, 300)) < 0.5)
    counts = counts + counts.T if symmetric else counts
    vocabulary = tfwv.Vocabulary.from_words(map(str, range(300)))
    model = GloVe(vocabulary, 3, x_max=20)
    model.compile()
    for weight in model.trainable_weights:
        weight.assign(random.normal(size=weight.shape))
    e, theta, b, c = (weight.numpy()[4:] for weight in model.word_weights())
    expected = np.mean(
        [
            min(1, (counts[i, j] / 20) ** 0.75) * (e[i] @ theta[j] + b[i] + c[j] - np.log(counts[i, j])) ** 2
            for i, j in zip(*np.nonzero(counts), strict=True)
        ]
    )
    matrix = CooccurrenceMatrix.from_scipy(scipy.sparse.csr_array(counts), vocabulary)
    assert model.evaluate(cooccurrences(matrix, alpha=0), verbose=0) == pytest.approx(expected, rel=1e-4)
    assert model.evaluate(cooccurrences(matrix), verbose=0) == pytest.approx(expected, rel=0.05)


def test_huge_counts_few_words_and_many_dimensions_stay_finite():
    vocabulary = tfwv.Vocabulary.from_words("abcdefghij")
    counts = scipy.sparse.csr_array(np.random.default_rng(0).uniform(1e8, 1e9, (10, 10)))
    model = trained(
        vocabulary,
        cooccurrences(CooccurrenceMatrix.from_scipy(counts, vocabulary)),
        dim=500,
        initializer="random",
    )
    assert np.isfinite(model.word_vectors().vectors).all()
    assert model.history.history["loss"][-1] < model.history.history["loss"][0] / 10
