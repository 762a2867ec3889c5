"""Trains every model on one device and on two, and prints how they differ. It needs a process of its own."""

import json

import numpy as np
import tensorflow as tf

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

import tfwv  # noqa: E402
from tests.toy import topic_purity, topic_sentences  # noqa: E402
from tfwv import data, models  # noqa: E402
from tfwv.nn.ops.random_stream import RandomStream  # noqa: E402

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
corpus = tfwv.Corpus.from_tokens(topic_sentences(1500))


def trained(strategy, kind, settings, epochs=1, **options):
    with strategy.scope():
        model = kind(corpus.vocabulary, 16, **settings)
        model.compile(**options)
    dataset = (data.cooccurrences if kind is models.GloVe else data.windows)(corpus, batch_size=256)
    logs = model.fit(dataset, epochs=epochs, validation_data=dataset, verbose=0).history
    return model, [logs["loss"][-1], logs["val_loss"][-1]]


report = {}
for kind, settings in [
    (models.SkipGram, {}),
    (models.CBOW, {"objective": "hierarchical", "position_dims": 4}),
    (models.NeuralLM, {"objective": "softmax"}),
    (models.GloVe, {}),
]:
    (one, one_logs), (two, two_logs) = (
        trained(s, kind, settings) for s in (tf.distribute.get_strategy(), strategy)
    )
    gap = max(np.abs(a.numpy() - b.numpy()).max() for a, b in zip(one.weights, two.weights, strict=True))
    report[kind.__name__] = {"gap": float(gap), "losses": [one_logs, two_logs]}

merged, _ = trained(strategy, models.SkipGram, {}, epochs=12, average_every=8, steps_per_execution=4)
copies = [copy.numpy() for copy in merged.embedding.embeddings.value.values]
report["merged"] = {"purity": topic_purity(merged.word_vectors()), "equal": bool(np.array_equal(*copies))}

report["batches"] = []
long = tfwv.Corpus.from_tokens([["reda", "redb"] * 300_000], vocabulary=corpus.vocabulary)
for average_every in (None, 8):
    with strategy.scope():
        model = models.SkipGram(corpus.vocabulary, subsample=0)
        model.compile(average_every=average_every)
    report["batches"].append(
        model.training_data(data.windows(long)).element_spec["centers"].shape.num_elements()
    )

with strategy.scope():
    stream = RandomStream(0, purpose=1)
draws = strategy.experimental_local_results(strategy.run(lambda: stream.integers([4])))
report["draws"] = [draw.numpy().tolist() for draw in draws]
print(json.dumps(report))
