"""An LSTM language model with a sampled-softmax head: python examples/lstm_language_model.py [CORPUS]"""

import math
import sys

import keras
import numpy as np

import tfwv

DIM, LENGTH = 64, 20
keras.utils.set_random_seed(0)

if len(sys.argv) > 1:
    corpus = tfwv.Corpus.from_files(sys.argv[1], max_vocab=50_000)
else:
    corpus = tfwv.Corpus.from_texts(
        f"{n} and one make {n + 1}." for n in np.random.default_rng(0).integers(30, size=4000)
    )
vocabulary = corpus.vocabulary
ids = corpus.read(0, corpus.size // (LENGTH + 1) * (LENGTH + 1)).reshape(-1, LENGTH + 1)

table = tfwv.layers.WordEmbedding(len(vocabulary), DIM)
body = keras.Sequential([table, keras.layers.LSTM(DIM, return_sequences=True)])
head = tfwv.layers.SampledSoftmax(len(vocabulary), num_sampled=256, counts=vocabulary.counts, tied_to=table)
model = tfwv.models.Predictor(body, head)
model.compile(tfwv.optimizers.RowAdagrad(), jit_compile=True)
history = model.fit(ids[:, :-1], ids[:, 1:], epochs=12, validation_split=0.1, verbose=0).history
print(f"Held-out perplexity: {math.exp(history['val_loss'][-1]):.2f}")

prompt = "17 and one make"
_, best = head.top_k(body(np.array([[tfwv.text.START, *vocabulary.encode(prompt)]]))[:, -1], k=1)
print(prompt, vocabulary.words[int(best[0, 0])])
