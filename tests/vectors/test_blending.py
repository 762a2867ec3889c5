import numpy as np
import pytest

from tfwv import InputError, WordVectors
from tfwv.vectors.blending import continued
from tfwv.vectors.joining import joined
from tfwv.vectors.search import unit

RNG = np.random.default_rng(0)
TRUE = RNG.normal(size=(300, 6)).astype(np.float32)
TURN = np.linalg.qr(RNG.normal(size=(6, 6)))[0]
COUNTS = np.full(300, 100)


def weeks():
    """The old week has words 0 to 249. The new lacks word 0, and in it word 1 has word 2's meaning."""
    new, counts = TRUE.copy(), np.pad(COUNTS * 3, (4, 0))
    new[0], new[1], counts[4] = 0, TRUE[2], 0
    return WordVectors(range(250), TRUE[:250], COUNTS[:250]), WordVectors(range(300), 5 * new @ TURN), counts


def test_new_words_join_the_old_space_and_old_ones_move_by_their_counts():
    result = continued(*weeks())
    np.testing.assert_array_equal(result[0], TRUE[0])
    np.testing.assert_allclose(result[1], 0.25 * TRUE[1] + 0.75 * TRUE[2], atol=0.05)
    np.testing.assert_allclose(result.vectors[2:], TRUE[2:], atol=0.05)


def test_frozen_words_and_old_ngrams_stay_exactly():
    old, new, counts = weeks()
    old = old.with_subwords(buckets=100, word_share=1)
    result = continued(old, new.with_subwords(buckets=50, word_share=1), counts, freeze=True)
    np.testing.assert_array_equal(result[[*old.words, "unseen"]], old[[*old.words, "unseen"]])
    np.testing.assert_allclose(result.vectors[250:], TRUE[250:], atol=0.05)


def test_with_no_shared_word_the_new_vectors_stay():
    _, new, counts = weeks()
    np.testing.assert_allclose(continued(WordVectors(["x"], TRUE[:1]), new, counts).vectors, new.vectors)
    with pytest.raises(InputError, match="dimensions"):
        continued(WordVectors(["x"], [[1]]), new, counts)


def test_two_noisy_models_are_better_joined():
    def error(vectors):
        return np.abs(unit(vectors) @ unit(vectors).T - unit(TRUE) @ unit(TRUE).T).mean()

    noises = np.random.default_rng(1).normal(0, 0.5, (2, 300, 6))
    models = [WordVectors(range(300), v, COUNTS) for v in (TRUE + noises[0], 9 * (TRUE + noises[1]) @ TURN)]
    assert error(joined(models, [1, 1]).vectors) < 0.85 * min(error(model.vectors) for model in models)
    with pytest.raises(InputError, match="same words"):
        joined([models[0], WordVectors(["x"], TRUE[:1])], [1, 1])


@pytest.mark.parametrize("words", [1, 2, 3])
def test_fewer_words_than_dimensions_can_be_joined(words):
    few = WordVectors(range(words), TRUE[:words])
    vectors = joined([few, few], [1, 1]).vectors
    assert vectors.shape == (words, 6)
    assert np.isfinite(vectors).all()
