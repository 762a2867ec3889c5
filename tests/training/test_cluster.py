"""Two workers, as real processes on this machine."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.toy import topic_purity
from tfwv.training import Settings, train
from tfwv.training.cluster import Cluster


@contextmanager
def two_workers(arguments_of, root):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_CPP")}
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments_of(index))],
            env=environment
            | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})},
            cwd=root,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for index in range(2)
    ]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
            worker.stdout.close()


def finish(worker, status=0):
    output = worker.communicate(timeout=300)[0]
    assert worker.returncode == status, output[-3000:]
    return output


def test_two_workers_survive_a_kill_match_one_and_can_merge(topics_file, tmp_path, pytestconfig):
    """Each has an --out of its own, as on machines that share no disk."""
    flags = [
        "--dim",
        8,
        "--epochs",
        6,
        "--batch-size",
        256,
        "--checkpoint-every",
        0,
        "--strategy",
        "multi-worker",
    ]

    def command(index):
        return "tfwv", "train", topics_file, "--out", tmp_path / f"run{index}", *flags

    with two_workers(command, pytestconfig.rootpath) as (chief, other):
        while not (tmp_path / ".run0.work" / "checkpoint.npz").exists():
            assert chief.poll() is None, chief.stdout.read()[-3000:]
            time.sleep(0.005)
        other.kill()
        output = finish(chief, status=1)
    assert "Training on 2 CPUs" in output
    assert "Another worker stopped" in output
    assert "Traceback" not in output

    def script(index):
        return "tests.training.worker", topics_file, tmp_path / f"run{index}", tmp_path / f"merged{index}"

    with two_workers(script, pytestconfig.rootpath) as (chief, other):
        assert "Resuming" in finish(chief)
        assert finish(other) == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["merged0", "run0"]
    alone = train(topics_file, None, Settings(dim=8, epochs=6, batch_size=256), verbose=False)
    np.testing.assert_allclose(tfwv.WordVectors.load(tmp_path / "run0").vectors, alone.vectors, atol=2e-3)
    assert topic_purity(tfwv.WordVectors.load(tmp_path / "merged0")) > 0.9


@pytest.mark.parametrize(
    ("kind", "message", "is_remote"),
    [
        (tf.errors.UnavailableError, "Socket closed", True),
        (tf.errors.CancelledError, "Additional GRPC error information from remote target /job:worker", True),
        (
            tf.errors.InternalError,
            "Collective all-reduce does not support datatype DT_INT32 on DEVICE_GPU",
            False,
        ),
        (tf.errors.FailedPreconditionError, "DNN library initialization failed.", False),
        (tf.errors.InternalError, "Collective ops is aborted by: libdevice not found", False),
    ],
)
def test_only_a_lost_worker_is_blamed(kind, message, is_remote):
    workers = Cluster(SimpleNamespace(extended=SimpleNamespace(should_checkpoint=True)))
    with pytest.raises(ConnectionError if is_remote else kind), workers.watching():
        raise kind(None, None, message)
