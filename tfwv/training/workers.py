"""The processes that train one model."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tfwv import startup


class Workers:
    """One process, as under most strategies. It needs no TensorFlow."""

    is_chief = True
    is_shared = False

    def __init__(self, strategy: Any = None) -> None:
        self.strategy = strategy

    def from_chief(self, value: Any) -> Any:
        """The chief's array, on every worker. So only the chief needs to see the run's folder."""
        return value

    def json_from_chief(self, value: Any) -> Any:
        return value

    def watching(self) -> AbstractContextManager[None]:
        return nullcontext()


def workers_of(strategy: Any) -> Workers:
    """Those of a strategy or its name. Call it before any TensorFlow operation."""
    if strategy == "default":
        return Workers()
    startup.finish_import()
    from tfwv.training.cluster import join

    return join(strategy)
