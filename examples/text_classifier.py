"""A text classifier on frozen word vectors: python examples/text_classifier.py [VECTORS]

It is taught with half of each topic's words, and then classifies texts about the other half, which only the
vectors can connect to a topic. With no VECTORS, it first trains some on a few generated sentences.
"""

import sys

import keras
import numpy as np
import tensorflow as tf

import tfwv

TOPICS = {
    "food": ["bread", "cheese", "soup", "rice", "butter", "fruit", "meat", "sugar"],
    "music": ["guitar", "piano", "drums", "violin", "song", "jazz", "melody", "choir"],
}
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)


def sentences(part: slice, count: int) -> tuple[list[str], np.ndarray]:
    labels = rng.integers(len(TOPICS), size=count)
    words = [topic[part] for topic in TOPICS.values()]
    return ["I like {}, {} and {}.".format(*rng.choice(words[label], 3)) for label in labels], labels


if len(sys.argv) > 1:
    vectors = tfwv.WordVectors.load(sys.argv[1], limit=100_000)
else:
    corpus = tfwv.Corpus.from_texts(sentences(slice(None), 5000)[0])
    skip_gram = tfwv.models.SkipGram(corpus.vocabulary, dim=16)
    skip_gram.compile()
    skip_gram.fit(tfwv.data.windows(corpus, subsample=0), epochs=5, verbose=0)
    vectors = skip_gram.word_vectors()

classifier = keras.Sequential(
    [
        keras.Input((), dtype="string"),
        vectors.as_text_layer(),
        vectors.as_layer(trainable=False),
        keras.layers.GlobalAveragePooling1D(),
        keras.layers.Dense(len(TOPICS), activation="softmax"),
    ]
)
classifier.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy", metrics=["accuracy"])

texts, labels = sentences(slice(0, 4), 500)
classifier.fit(tf.constant(texts), labels, epochs=10, verbose=0)
texts, labels = sentences(slice(4, 8), 200)
_, accuracy = classifier.evaluate(tf.constant(texts), labels, verbose=0)
print(f"Accuracy on words that the classifier never saw: {accuracy:.0%}")
