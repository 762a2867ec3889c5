"""TensorFlow's registry says which operations a GPU can run. A TPU's are checked in test_tpu_trace.py."""

from contextlib import suppress
from functools import cache

import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels

from tests.devices.steps import MODELS, compiled, nodes, traced
from tfwv import devices


@cache
def start_xla():
    """It registers its kernels at its first use, even on tensorflow-tpu, where that use then fails."""
    with suppress(tf.errors.NotFoundError):
        tf.function(tf.identity, jit_compile=True)(0.0)


@cache
def kernels_of(op):
    start_xla()
    return kernels.get_registered_kernels_for_op(op).kernel


def has_kernel(node, device):
    def allows(constraint):
        value = node.attr[constraint.name]
        return set(value.list.type or filter(None, [value.type])) <= set(constraint.allowed_values.list.type)

    names = (device, "DEFAULT") if device == "GPU" else (device,)
    return any(
        each.device_type in names and all(map(allows, each.constraint)) for each in kernels_of(node.op)
    )


def lacking(graph, device):
    return {node.op for node in nodes(graph) if node.op != "Placeholder" and not has_kernel(node, device)}


@pytest.mark.parametrize("name", MODELS)
def test_each_operation_of_a_step_has_a_kernel(name, topics, monkeypatch):
    monkeypatch.setattr(devices, "kind", lambda strategy=None: "GPU")
    graph = traced(compiled(name, topics.vocabulary))
    assert "ResourceScatterNdAdd" in {node.op for node in nodes(graph)}
    for device in ("GPU", "XLA_GPU_JIT"):
        assert not lacking(graph, device), device


@pytest.mark.parametrize("device", ["GPU", "XLA_GPU_JIT"])
def test_the_check_finds_a_missing_kernel_and_a_missing_type(device):
    def unfit():
        return (
            tf.strings.lower(tf.zeros(1, tf.string)),
            tf.raw_ops.AddV2(x=1.0, y=1.0),
            tf.raw_ops.Add(x="a", y="b"),
        )

    found = lacking(tf.function(unfit, autograph=False).get_concrete_function().graph, device)
    assert {"StringLower", "Add"} <= found
    assert "AddV2" not in found
