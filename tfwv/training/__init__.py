"""Whole jobs, as the command line runs them, and their parts. TensorFlow loads only when a job needs it."""

from typing import TYPE_CHECKING, Any

from tfwv.settings import Settings
from tfwv.training.job import train

if TYPE_CHECKING:
    from tfwv.training.carrying import warm_start
    from tfwv.training.evaluation_callback import Evaluate

__all__ = ["Evaluate", "Settings", "train", "warm_start"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tfwv.training import carrying, evaluation_callback

    return {"Evaluate": evaluation_callback.Evaluate, "warm_start": carrying.warm_start}[name]
