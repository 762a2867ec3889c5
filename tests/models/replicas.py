"""Trains on one device and on two, and prints how they differ. It needs a process of its own."""

import json

from tfwv import startup

startup.import_tensorflow()

import keras  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

import tfwv  # noqa: E402
from tests.toy import topic_sentences  # noqa: E402
from tfwv import data, models  # noqa: E402
from tfwv.models.engine import Engine  # noqa: E402
from tfwv.nn.ops.random_stream import RandomStream  # noqa: E402
from tfwv.optimizers import RowAdagrad  # noqa: E402

one, two = tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
corpus = tfwv.Corpus.from_tokens(topic_sentences(500))


def trained(strategy, kind, settings, batch_size):
    with strategy.scope():
        model = kind(corpus.vocabulary, 16, **settings)
        model.compile()
    dataset = (data.cooccurrences if kind is models.GloVe else data.windows)(corpus, batch_size=batch_size)
    held_out = dataset if kind is models.GloVe else None
    logs = model.fit(dataset, epochs=1, validation_data=held_out, verbose=0).history
    return model.get_weights(), [values[-1] for values in logs.values()]


class Rows(keras.Model):
    """Pulls the rows that a batch names towards their targets."""

    def __init__(self, optimizer, constraint=None, **options):
        super().__init__()
        self.rows = self.add_weight((3, 2), "ones", constraint=constraint)
        self.built = True
        self.compile(optimizer)
        self.engine = Engine(self, self.totals, **options)

    def totals(self, batch, training):
        return {"loss": tf.reduce_sum((tf.gather(self.rows.value, batch[0]) - batch[1]) ** 2), "weight": 1}

    def train_step(self, batch):
        return self.engine.train_step(batch)


def pulled(strategy, ids, targets, optimizer, steps=5, **options):
    """Each replica's rows and accumulators, after one stack of batches and so at most one merge."""
    with strategy.scope():
        model = Rows(optimizer(), **options)
    model.engine.fit(tf.data.Dataset.from_tensors((ids, targets)).repeat(steps), verbose=0)
    variables = model.rows, model.optimizer.accumulator(model.rows)
    return [
        [copy.numpy().tolist() for copy in strategy.experimental_local_results(v.value)] for v in variables
    ]


def restrained():
    return RowAdagrad(1.0, 4.0, clipnorm=2.0, weight_decay=0.1)


def forgetful():
    optimizer = RowAdagrad(0.1, 100.0)
    optimizer.forgetting.assign(0.5)
    return optimizer


report = {"models": {}}
for name, case in {
    "hierarchical": (models.CBOW, {"objective": "hierarchical", "position_dims": 4}, 256),
    "from the SVD, dealt among blocks that do not divide evenly": (
        models.CBOW,
        {"initializer": "svd"},
        11 * 32,
    ),
    "GloVe": (models.GloVe, {}, 256),
}.items():
    (weights, losses), (others, other_losses) = (trained(s, *case) for s in (one, two))
    gap = max(np.abs(a - b).max() for a, b in zip(weights, others, strict=True))
    report["models"][name] = {"gap": float(gap), "losses": [losses, other_losses]}

ids, targets, positive = [0, 1], [[-9.0, 5.0], [2.0, 3.0]], {"constraint": keras.constraints.NonNeg()}
report["restrained"] = {
    "keras": pulled(one, ids, targets, restrained, **positive)[0],
    "exchanged": pulled(two, ids, targets, restrained, **positive)[0],
    "merged": pulled(two, ids * 2, targets * 2, restrained, average_every=8, **positive)[0],
}
unit = {"constraint": keras.constraints.UnitNorm(axis=1), "average_every": 8}
report["merged"] = pulled(two, [0, 0], [[2.0, 0.0], [0.0, 1.0]], forgetful, **unit)

with two.scope():
    still = Rows(RowAdagrad(1e-9), steps_per_execution=2, average_every=6)
targets = tf.data.Dataset.range(21).map(lambda n: ([0, 1], tf.cast([[n, 1], [1, 1]], tf.float32)))
report["merged loss"] = still.engine.fit(targets, verbose=0).history["loss"]

report["batches"] = []
long = tfwv.Corpus.from_tokens([["reda", "redb"] * 300_000], vocabulary=corpus.vocabulary)
with two.scope():
    model, stream = models.SkipGram(corpus.vocabulary, subsample=0), RandomStream(0, purpose=1)
for average_every in (None, 8):
    model.compile(average_every=average_every)
    report["batches"].append(
        model.training_data(data.windows(long)).element_spec["centers"].shape.num_elements()
    )

draws = two.experimental_local_results(two.run(lambda: stream.integers([4])))
report["draws"] = [draw.numpy().tolist() for draw in draws]
print(json.dumps(report))
