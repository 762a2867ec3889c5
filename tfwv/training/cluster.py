"""Distribution strategies by name, and what the workers of one must agree on."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from tfwv.checks import check_choice
from tfwv.errors import InputError
from tfwv.training.workers import Workers

STRATEGIES = ("default", "mirrored", "multi-worker", "tpu")
PIECE = 2**22  # int64s in one exchange; a message holds 2 GB at most

#: A lost worker comes with any of half a dozen error codes, all of which a local fault can have too.
_LOST = re.compile(
    "grpc|remote target|coordination service|heartbeat|health|restarted|timed out|remote process",
    re.IGNORECASE,
)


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
                    "--strategy tpu found no TPU. On Python 3.13, install tfwv[tpu], then "
                    "tensorflow-tpu==2.20.*, and set TPU_NAME=local."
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
        """The others give an array of the same shape and type.

        Its bytes are added to their zeros as int64, which is exact, and which a GPU reduces, unlike int32.
        """
        words = np.zeros(-(-value.nbytes // 8), np.int64)
        shared = words.view(np.uint8)[: value.nbytes].view(value.dtype).reshape(value.shape)
        shared[...] = value
        for start in range(0, len(words), PIECE):
            words[start : start + PIECE] = self._first_replicas(words[start : start + PIECE])
        return shared

    def _first_replicas(self, piece: np.ndarray) -> np.ndarray:
        pieces = self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(piece * (context.replica_id_in_sync_group == 0))
        )
        return self.strategy.reduce("SUM", pieces, axis=None).numpy()

    def json_from_chief(self, value: Any) -> Any:
        encoded = np.frombuffer(json.dumps(value).encode(), np.uint8)
        size = self.from_chief(np.array(len(encoded)))
        return json.loads(self.from_chief(np.resize(encoded, int(size))).tobytes())

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Turns the loss of another worker into an error that says what to do. Ours pass as they are."""
        try:
            yield
        except tf.errors.OpError as error:
            if not (isinstance(error, tf.errors.UnavailableError) or _LOST.search(error.message)):
                raise
            raise ConnectionError(
                "Another worker stopped or cannot be reached. Start every worker again with --resume."
            ) from error
