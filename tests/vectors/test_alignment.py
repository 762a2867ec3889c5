import numpy as np
import pytest
from scipy.stats import ortho_group

from tfwv import InputError, WordVectors

WORDS = [f"w{i}" for i in range(3000)]
MEANINGS = np.random.default_rng(0).normal(size=(3000, 12))
ROTATION = ortho_group.rvs(12, random_state=0)


def test_a_rotation_is_undone_and_the_word_that_moved_is_found():
    rotated = MEANINGS[:400] @ ROTATION
    rotated[17] *= -1
    alignment = WordVectors(WORDS[:400][::-1], rotated[::-1]).align_to(
        WordVectors(WORDS[:300], MEANINGS[:300])
    )
    assert alignment.moved[0] == ("w17", pytest.approx(2, abs=1e-3))
    assert len(alignment.moved) == 300
    assert alignment.moved[1][1] < 1e-3
    np.testing.assert_allclose(alignment.vectors["w350"], MEANINGS[350], atol=0.05)


@pytest.mark.parametrize("counted", [True, False])
def test_planted_changes_come_before_the_noise_of_rare_words(counted):
    rng, counts, planted = np.random.default_rng(1), 15_000 // np.arange(1, 3001), [5, 40, 120, 300]
    changed = MEANINGS.copy()
    changed[planted] += 2 * rng.normal(size=(4, 12))
    old, new = (
        WordVectors(
            WORDS,
            table + rng.normal(size=table.shape) * 2 / counts[:, None] ** 0.5,
            counts if counted else None,
        )
        for table in (MEANINGS, changed @ ROTATION)
    )
    alignment = new.align_to(old)
    assert {word for word, _ in alignment.moved[:4]} == {WORDS[i] for i in planted}
    assert all(int(word[1:]) > 1000 for word in sorted(WORDS, key=alignment.distances.get)[-4:])


def test_an_anchor_that_one_side_lacks_is_skipped():
    old, new = WordVectors(WORDS[:30], MEANINGS[:30]), WordVectors(WORDS[10:40], MEANINGS[10:40] @ ROTATION)
    np.testing.assert_allclose(new.align_to(old, anchors=WORDS[:50]).rotation, ROTATION.T, atol=1e-5)
    with pytest.raises(InputError, match=r"12 anchors that both sides have\. Received: 5"):
        new.align_to(old, anchors=WORDS[:15] * 3)
