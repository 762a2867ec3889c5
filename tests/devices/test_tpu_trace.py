"""Traces under the real `TPUStrategy`, on tensorflow-tpu, with CPUs standing in for its cores."""

from types import SimpleNamespace

import pytest
import tensorflow as tf

import tfwv
from tests.devices.steps import MODELS, compiled, nodes, traced
from tests.devices.test_kernels import lacking
from tfwv import devices
from tfwv.models.averaging import ReplicaMerger

pytestmark = pytest.mark.wheels

CORES, WORDS = 2, 20_011
ON_HOST = {"TPUReplicateMetadata", "TPUReplicatedInput", "TPUReplicatedOutput", "TPUCompilationResult"}


class CoreName(str):
    """The name of a CPU, which passes the strategy's search for those of TPUs."""

    def __contains__(self, part):
        return part == "device:TPU:" or super().__contains__(part)


@pytest.fixture(scope="module")
def strategy():
    """Never use a `TPUClusterResolver` here: it calls a cloud's metadata server."""
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * CORES)
    names = [CoreName(f"/job:localhost/replica:0/task:0/device:CPU:{index}") for index in range(CORES)]
    cores = [SimpleNamespace(name=name) for name in names]
    system = SimpleNamespace(num_cores=CORES, num_hosts=1, num_of_cores_per_host=CORES, devices=cores)
    return tf.distribute.TPUStrategy(SimpleNamespace(get_tpu_system_metadata=lambda: system))


def on_tpu(strategy, name, **options):
    with strategy.scope():
        return compiled(
            name, tfwv.Vocabulary.from_words([f"w{index}" for index in range(WORDS)]), 16, **options
        )


def exchanged(graph):
    """The number of values in each exchange between cores. It checks the kernels on the way."""
    assert lacking(graph, "XLA_TPU_JIT") == ON_HOST
    shapes = [
        node.attr["_output_shapes"].list.shape[0]
        for node in nodes(graph)
        if node.op in ("CrossReplicaSum", "AllToAll")
    ]
    return [tf.TensorShape(shape).num_elements() for shape in shapes]


@pytest.mark.parametrize("name", MODELS)
def test_a_step_exchanges_rows_and_not_tables(strategy, name):
    sizes = exchanged(traced(on_tpu(strategy, name)))
    assert sizes
    assert None not in sizes  # a shape that is not static
    assert (max(sizes) >= WORDS * 16) == (name == "softmax")  # which moves every output vector


def test_replicas_that_train_alone_exchange_only_to_merge(strategy):
    model = on_tpu(strategy, "skip-gram", average_every=8)
    assert not exchanged(traced(model))
    assert devices.described(strategy) == "2 TPUs"

    sums = strategy.experimental_distribute_values_from_function(lambda _: tf.zeros(2))

    def merge():
        merger = ReplicaMerger(model.engine._runner(training=True), model, 8)
        merger._program(merger._last, sums)

    assert exchanged(tf.function(merge, autograph=False).get_concrete_function().graph)
