"""One of two workers: resumes a run, then trains another with merges. Usage: worker.py CORPUS RUN MERGED"""

import sys

from tfwv import startup

startup.import_tensorflow()

import numpy as np  # noqa: E402

from tfwv.training import Settings, cluster, train  # noqa: E402

corpus, run, merged = sys.argv[1:]
cluster.PIECE = 64  # so that each table comes in several
workers = cluster.join("multi-worker")
chiefs = np.random.default_rng(0).integers(0, 256, 4004, np.uint8)
for value in (chiefs, chiefs.view(np.float32).reshape(7, -1), np.array(2**62 + 1), chiefs[:0]):
    shared = workers.from_chief(value if workers.is_chief else np.ones_like(value))
    assert (shared.tobytes(), shared.shape, shared.dtype) == (value.tobytes(), value.shape, value.dtype)

train(corpus, run, Settings(dim=8, epochs=6, batch_size=256), resume=True, strategy=workers.strategy)
train(corpus, merged, Settings(dim=16, average_every=64), strategy=workers.strategy)
