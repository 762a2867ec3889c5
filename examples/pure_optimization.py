"""Word vectors by gradient descent, with no Keras model: python examples/pure_optimization.py [LOSS.png]

Each word has a vector e as a center and a vector θ as a context. The loss is the mean of
-log p(context | center) over all pairs, where p ∝ exp(θ·e).
"""

import sys

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

import tfwv
from tfwv.losses import log_normalizer, softmax_loss

SENTENCES = [
    "They do not play games.",
    "She do not enjoy movies.",
    "You do not like politics.",
    "We do not eat meat.",
]
DIM, RATE, TOLERANCE = 10, 2.0, 1e-6

corpus = tfwv.Corpus.from_texts(SENTENCES, min_count=1)
words = corpus.vocabulary.words
centers, contexts = next(iter(tfwv.data.pairs(corpus, window=1).batch(1000)))
e, theta = map(tf.Variable, np.random.default_rng(0).normal(0, 0.1, (2, len(words), DIM)))  # float64


@tf.function
def descend() -> tf.Tensor:
    with tf.GradientTape() as tape:
        hidden = tf.gather(e, centers)
        logits = tf.reduce_sum(tf.gather(theta, contexts) * hidden, 1)
        loss = tf.reduce_mean(softmax_loss(logits, log_normalizer(hidden, theta)))
    for variable, gradient in zip((e, theta), tape.gradient(loss, (e, theta)), strict=True):
        variable.assign_sub(RATE * tf.convert_to_tensor(gradient))
    return loss


def affinities(word: str) -> dict[str, float]:
    return dict(zip(words[2:], np.exp(theta[2:].numpy() @ e[words.index(word)].numpy()), strict=True))


before = affinities("do")
losses = [float(descend()), float(descend())]
while losses[-2] - losses[-1] > TOLERANCE:  # false too once the loss rises, which is the start of oscillation
    losses.append(float(descend()))
after = affinities("do")

print(
    f"Stopped after {len(losses)} steps, at a loss of {losses[-1]:.4f}. exp(θ·e) for 'do', before and after:"
)
for word in sorted(after, key=after.get, reverse=True):
    print(f"{word:>10} {before[word]:8.3f} {after[word]:10.3f}")

figure = Figure(layout="constrained")
figure.add_subplot(xlabel="step", ylabel="loss", xscale="log").plot(range(1, len(losses) + 1), losses)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "loss.png")
