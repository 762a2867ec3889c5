"""Click sessions in Parquet, scored by held-out recall@10: python examples/click_sessions.py"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tfwv

# A visitor drifts among products with nearby ids.
random = np.random.default_rng(0)
walks = (
    1000 + (random.integers(500) + random.choice([-2, -1, 1, 2], 8).cumsum()) % 500 for _ in range(20_000)
)
sessions = [walk.tolist() for walk in walks]
training, held_out = sessions[:-1000], sessions[-1000:]

with tempfile.TemporaryDirectory() as folder:
    pq.write_table(pa.table({"clicks": training}), Path(folder, "sessions.parquet"))
    corpus = tfwv.Corpus.from_files(Path(folder, "sessions.parquet"), column="clicks", markers=False)

model = tfwv.models.SkipGram(corpus.vocabulary, dim=32)
model.compile()
model.fit(tfwv.data.windows(corpus, window=3), verbose=0)
products = model.word_vectors()  # products[1234] is the vector of product 1234

suggestions = products.most_similar_batch([session[-2] for session in held_out], top=10)
hits = [str(session[-1]) in dict(found) for session, found in zip(held_out, suggestions, strict=True)]
print(f"Recall@10 of the next click: {np.mean(hits):.0%}")
