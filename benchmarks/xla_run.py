"""Checks and times the loops that xla_export.py wrote. It needs only JAX.

python benchmarks/xla_run.py FOLDER GPU
python benchmarks/xla_run.py FOLDER CPU LANES     under taskset, to choose the cores
"""

import json
import os
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

HEIGHT, CHECKED_STEPS = 64, 4
CHECKED_ROWS = np.r_[:300, 300:30_000:100]


def stand_in(index: int, shape: list[int]) -> np.ndarray:
    """A table that both machines can make, so that it need not be sent."""
    return np.random.default_rng(index).random(shape, np.float32) / 5 - 0.1


def stack_of(blocks: dict[str, np.ndarray], rows: int) -> dict[str, np.ndarray]:
    return {key: np.resize(part, (HEIGHT, rows, part.shape[1])) for key, part in sorted(blocks.items())}


class Lane:
    """A compiled loop, with weights of its own on one device."""

    def __init__(self, path: Path, device) -> None:
        from jax import device_put
        from jax.extend.backend import get_compile_options
        from jax.interpreters import mlir
        from jaxlib.xla_client import DeviceList

        self.stored, self.device = np.load(path), device
        about = json.loads(self.stored["about"].item())
        self.tables = {int(index): shape for index, shape in about["tables"].items()}
        self.stack = [
            *stack_of(np.load(path.with_name(f"blocks-{about['name']}.npz")), about["blocks"]).values()
        ]
        text = self.stored["text"].tobytes().decode().replace("mhlo.copy", "stablehlo.convert")
        # Each output after the first replaces the state whose memory it took.
        aliases = re.findall(r"parameter_number = (\d+) : i64}, output_index = array<i64: (\d+)>", text)
        self.aliases = {int(given) - len(self.stack) - 1: int(made) for given, made in aliases}
        with mlir.make_ir_context():
            options = get_compile_options(1, 1, device_assignment=[[device.id]])
            self.program = device.client.compile_and_load(
                mlir.ir.Module.parse(text), DeviceList((device,)), options
            )
        state = [
            stand_in(i, self.tables[i]) if i in self.tables else self.stored[f"state{i}"]
            for i in range(about["state"])
        ]
        self.state = [device_put(each, device).copy() for each in state]
        self.resident = device_put(self.stack, device)

    def run(self, stack: list, steps: int = HEIGHT) -> np.ndarray:
        from jax import device_put

        made = self.program.execute([*device_put([*stack, np.int32(steps)], self.device), *self.state])
        self.state = [made[self.aliases[i]] if i in self.aliases else s for i, s in enumerate(self.state)]
        return np.asarray(made[0])

    def errors(self) -> tuple[float, float]:
        """Beside TensorFlow on a CPU: the relative error of the loss, and the worst of the tables' moves."""
        loss, moves = self.run(self.resident, CHECKED_STEPS)[1], []
        for i, shape in self.tables.items():
            right, found = self.stored[f"after{i}"], np.asarray(self.state[i])[CHECKED_ROWS]
            moves.append(
                np.linalg.norm(found - right) / np.linalg.norm(right - stand_in(i, shape)[CHECKED_ROWS])
            )
        return abs(loss / self.stored["sums"][1] - 1), max(moves)


def speed(lanes: list[Lane], resident: bool) -> float:
    """Million centers a second: the median of nine rounds, each of a stack in every lane."""
    seconds = []
    with ThreadPoolExecutor(len(lanes)) as pool:
        for _ in range(9):
            started = time.perf_counter()
            list(pool.map(lambda lane: lane.run(lane.resident if resident else lane.stack), lanes))
            seconds.append(time.perf_counter() - started)
    return len(lanes) * np.count_nonzero(lanes[0].stack[0]) / statistics.median(seconds) / 1e6


def main(folder: str, kind: str, lanes: str = "1") -> None:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_num_cpu_devices", int(lanes))
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    for path in sorted(Path(folder).glob(f"{kind}-*.npz")):
        with ThreadPoolExecutor() as pool:
            each = list(pool.map(Lane, [path] * int(lanes), jax.devices(kind.lower())))
        loss, moves = each[0].errors()
        print(
            f"{path.stem} on {each[0].device.device_kind}, {len(os.sched_getaffinity(0))} cores, "
            f"{lanes} lanes: errors {loss:.0e} in the loss, {moves:.0e} in the moves; "
            f"million centers a second {speed(each, True):.1f}, and {speed(each, False):.1f} if copied in",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
