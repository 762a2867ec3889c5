"""Distribution strategies by name, and what the workers of one must agree on."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.checks import check_choice
from tfwv.errors import InputError
from tfwv.training.workers import Workers

STRATEGIES = ("default", "mirrored", "multi-worker", "tpu")


def make_strategy(name: str) -> tf.distribute.Strategy:
    """Call it before any other TensorFlow operation. The default uses a GPU if one is visible."""
    match check_choice("strategy", name, STRATEGIES):
        case "mirrored":
            devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            return tf.distribute.MirroredStrategy([device.name for device in devices])
        case "multi-worker":
            if "TF_CONFIG" not in os.environ:
                raise InputError("--strategy multi-worker needs the cluster in the TF_CONFIG variable.")
            try:
                return tf.distribute.MultiWorkerMirroredStrategy()
            except (ValueError, KeyError) as error:
                raise InputError(f"TF_CONFIG does not describe a cluster: {error}") from error
        case "tpu":
            if "TPU_NAME" not in os.environ and not tf.config.list_physical_devices("TPU"):
                raise InputError(
                    "--strategy tpu found no TPU. Install tensorflow-tpu, and set TPU_NAME=local."
                )
            # With no name the resolver would ask a cloud metadata server.
            resolver = tf.distribute.cluster_resolver.TPUClusterResolver(os.environ.get("TPU_NAME", "local"))
            tf.config.experimental_connect_to_cluster(resolver)
            tf.tpu.experimental.initialize_tpu_system(resolver)
            return tf.distribute.TPUStrategy(resolver)
    return tf.distribute.get_strategy()


def join(strategy: str | tf.distribute.Strategy) -> Workers:
    strategy = make_strategy(strategy) if isinstance(strategy, str) else strategy
    is_shared = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    return Cluster(strategy) if is_shared else Workers(strategy)


class Cluster(Workers):
    """Several processes, of which only the chief writes."""

    is_shared = True

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        super().__init__(strategy)
        self.is_chief = strategy.extended.should_checkpoint

    def from_chief(self, value: np.ndarray) -> np.ndarray:
        def share() -> tf.Tensor:
            context = tf.distribute.get_replica_context()
            return context.all_reduce("SUM", tf.where(context.replica_id_in_sync_group == 0, value, 0))

        return self.strategy.experimental_local_results(self.strategy.run(tf.function(share)))[0].numpy()

    def json_from_chief(self, value: Any) -> Any:
        encoded = np.frombuffer(json.dumps(value).encode(), np.uint8).astype(np.int32)
        size = self.from_chief(np.array([len(encoded)], np.int32))[0]
        return json.loads(self.from_chief(np.resize(encoded, size)).astype(np.uint8).tobytes())

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Turns the failure of an exchange into an error that says what to do."""
        try:
            yield
        except (
            tf.errors.UnavailableError,
            tf.errors.AbortedError,
            tf.errors.CancelledError,
            tf.errors.DeadlineExceededError,
            tf.errors.FailedPreconditionError,
            tf.errors.InternalError,
        ) as error:
            raise ConnectionError(
                "Another worker stopped or cannot be reached. Start every worker again with --resume."
            ) from error
