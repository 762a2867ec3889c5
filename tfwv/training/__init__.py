"""Whole jobs, as the command line runs them, and their parts."""

from tfwv.training.evaluation_callback import Evaluate
from tfwv.training.job import train
from tfwv.training.settings import Settings
from tfwv.training.warm_start import warm_start

__all__ = ["Evaluate", "Settings", "train", "warm_start"]
