"""Two text classifiers on word vectors: python examples/text_classifier.py [VECTORS]

They are taught with half of each topic's words, and then classify texts about the other half, which only the
vectors can connect to a topic. With no VECTORS, some are first trained on a few generated sentences.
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
    labels = rng.choice(list(TOPICS), count)
    return ["I like {}, {} and {}.".format(*rng.choice(TOPICS[label][part], 3)) for label in labels], labels


if len(sys.argv) > 1:
    vectors = tfwv.WordVectors.load(sys.argv[1], limit=100_000)
else:
    vectors = tfwv.train(sentences(slice(None), 5000)[0], dim=16, subsample=0, verbose=False)
texts, labels = sentences(slice(0, 4), 500)
new_texts, new_labels = sentences(slice(4, 8), 200)

ready_made = tfwv.models.TextClassifier.from_texts(texts, labels, vectors=vectors)
ready_made.compile()
ready_made.fit(texts, labels, verbose=0)
print(f"TextClassifier: {np.mean(ready_made.classify(new_texts) == new_labels):.0%}")

# The same from layers, with the vectors frozen.
classifier = keras.Sequential(
    [
        keras.Input((), dtype="string"),
        vectors.as_text_layer(),
        vectors.as_layer(trainable=False),
        keras.layers.GlobalAveragePooling1D(),
        keras.layers.Dense(1, activation="sigmoid"),
    ]
)
classifier.compile(keras.optimizers.Adam(0.05), "binary_crossentropy", metrics=["accuracy"])
classifier.fit(tf.constant(texts), labels == "music", epochs=10, verbose=0)
_, accuracy = classifier.evaluate(tf.constant(new_texts), new_labels == "music", verbose=0)
print(f"Accuracy on words that the classifier never saw: {accuracy:.0%}")
