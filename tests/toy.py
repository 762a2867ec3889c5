"""A toy language whose structure the tests can check for: words occur only with others of their topic."""

import numpy as np

TOPICS = [[f"{topic}{letter}" for letter in "abcdefgh"] for topic in ("red", "dog", "sea", "jazz", "mill")]


def topic_sentences(count, seed=0, topics=TOPICS):
    random = np.random.default_rng(seed)
    return [
        random.choice(topics[random.integers(len(topics))], random.integers(3, 11)).tolist()
        for _ in range(count)
    ]


def topic_purity(vectors, topics=TOPICS):
    """The share of each word's nearest neighbors that are of its topic. Chance is under 0.2."""
    found = [
        near in topic for topic in topics for word in topic for near, _ in vectors.most_similar(word, top=7)
    ]
    return np.mean(found)
