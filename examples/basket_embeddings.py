"""Item vectors from shopping baskets, with no Corpus: python examples/basket_embeddings.py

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

items = tfwv.WordVectors(range(1, size), table.vectors()[1:])
same_aisle = [
    (int(items.most_similar(i, top=1)[0][0]) - 1) // SHELF == (i - 1) // SHELF for i in range(1, size)
]
print(f"Items whose nearest neighbor is from their own aisle: {np.mean(same_aisle):.0%}")
