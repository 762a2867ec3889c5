"""The file that holds an unfinished run."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tfwv.errors import InputError
from tfwv.io.publish import publish

FORMAT_VERSION = 2
FILE_NAME = "checkpoint.npz"


@dataclass
class Position:
    """How far training has come, and what it has logged on the way."""

    epoch: int = 0
    step: int = 0
    totals: dict[str, float] = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    curve: list[list[float]] = field(default_factory=list)
    curve_totals: dict[str, float] = field(default_factory=dict)  # `totals` at the curve's last point


def read_checkpoint(path: Path) -> tuple[dict[str, Any], Position, Iterator[np.ndarray]]:
    """The run's identity, its position, and the values of its variables, read one at a time."""

    def read(name: str) -> np.ndarray:
        try:
            with np.load(path, allow_pickle=False) as stored:
                return stored[name]
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"'{path}' is damaged ({error}). Use --overwrite to start again.") from error

    header = json.loads(read("header").item())
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"'{path}' was written by a newer tfwv. Upgrade to resume it.")
    values = (read(f"arr_{index}") for index in range(header["variables"]))
    return header["identity"], Position(**header["position"]), values


def write_checkpoint(
    path: Path, identity: dict[str, Any], position: Position, variables: Sequence[Any]
) -> None:
    """Replaces the file atomically. NumPy reads the variables one at a time, so they are never all copied."""
    header = {
        "format_version": FORMAT_VERSION,
        "identity": identity,
        "position": asdict(position),
        "variables": len(variables),
    }
    with publish(path, overwrite=True) as draft:
        np.savez(draft, *variables, header=json.dumps(header))
