import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tfwv.layers import SampledObjective
from tfwv.models import CBOW


class Recording(SampledObjective):
    """A center's loss is its id times its first hidden value, whatever the noise."""

    def noise_loss(self, hidden, targets, weights, noise):
        self.sharing = targets[:, 0].numpy()
        return tf.cast(targets[:, 0], hidden.dtype) * hidden[..., 0] * weights[:, 0]


def counting_batch(blocks):
    """One sentence, in which each word's id is 4 more than its place."""
    vocabulary = tfwv.Vocabulary.from_words([f"w{i}" for i in range(32 * blocks)])
    ids = tf.signal.frame(tf.pad(tf.range(4, len(vocabulary)), [[1, 1]]), 34, 32)
    batch = {"ids": ids, "centers": ids[:, 1:-1], "sentences": tf.sign(ids)}
    return CBOW(vocabulary, 4, Recording(len(vocabulary)), window=1), batch


def test_centers_that_share_noise_words_are_never_neighbors():
    model, batch = counting_batch(16)
    model.batch_totals(batch, training=True)
    hands = [np.sort(hand[hand > 0]) for hand in model.objective.sharing]
    assert sorted(np.concatenate(hands)) == list(range(4, 4 + 512))
    assert min(np.diff(hand).min() for hand in hands if len(hand) > 1) >= 8


@pytest.mark.parametrize("blocks", [1, 8, 11])
def test_each_center_keeps_its_own_context_and_weight(blocks):
    model, batch = counting_batch(blocks)
    values, last = model.embedding.vectors()[:, 0], 3 + 32 * blocks
    weights = {"weights": tf.cast(batch["centers"] % 5, tf.float32)}
    totals = model.batch_totals(batch | weights, training=True)
    expected = sum(
        i % 5 * i * np.mean([values[j] for j in (i - 1, i + 1) if 4 <= j <= last]) for i in range(4, last + 1)
    )
    assert float(totals["loss"]) == pytest.approx(expected, rel=1e-4)
    assert totals["weight"] == 32 * blocks
