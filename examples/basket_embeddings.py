"""Completing shopping baskets with a model of your own: python examples/basket_embeddings.py

The model is plain Keras but for its head: the mean of a basket's items predicts one more.
"""

import keras
import numpy as np

import tfwv

AISLES, SHELF = 50, 20  # item i, counted from 1, is in aisle (i - 1) // SHELF
keras.utils.set_random_seed(0)
random = np.random.default_rng(0)
baskets = 1 + SHELF * random.integers(AISLES, size=(30_000, 1)) + random.integers(SHELF, size=(30_000, 8))
baskets[np.arange(8) >= random.integers(2, 9, (30_000, 1))] = 0  # padding
size = 1 + AISLES * SHELF

table = tfwv.layers.WordEmbedding(size, 32, mask_zero=True)
body = keras.Sequential([table, keras.layers.GlobalAveragePooling1D()])
model = tfwv.models.Predictor(body, tfwv.layers.NegativeSampling(size, counts=np.bincount(baskets[:, 0])))
model.compile(tfwv.optimizers.RowAdagrad(), jit_compile=True)
model.fit(baskets[:, 1:], baskets[:, 0], batch_size=250, epochs=3, verbose=0)

# What a basket holds already is left out, and with it the padding.
given = np.pad(baskets[:1000, :3], ((0, 0), (0, 4)))
_, suggested = model.top_k(given, k=5, exclude=given)
same_aisle = (suggested.numpy() - 1) // SHELF == (given[:, :1] - 1) // SHELF
print(f"Suggestions from the basket's own aisle: {same_aisle.mean():.0%}")
print("For", given[0, :3], "it suggests", suggested[0].numpy())
