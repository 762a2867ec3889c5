"""Running many steps in one call, on one device or several."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfwv import devices, private
from tfwv.nn.ops.random_stream import own_share

MAX_LOGS = 32
STATIC_SHAPES = tf.distribute.RunOptions(experimental_enable_dynamic_batch_size=False)  # for a TPU


def add_totals(totals: dict[str, float], more: dict[str, float]) -> dict[str, float]:
    return {name: totals.get(name, 0.0) + value for name, value in more.items()}


def on_replicas(strategy: tf.distribute.Strategy, function: Callable, *args: Any) -> Any:
    with private.quick_joins():
        return strategy.run(function, args, options=STATIC_SHAPES)


class StepRunner:
    """Runs `step` on each batch of a stack, and returns the weighted sums of its logs, and their `weight`.

    Stock `fit` returns to TensorFlow's executor between steps, which costs a tenth of a step this short,
    and does not run under several strategies.

    Args:
        step: Takes one replica's batch, and returns scalars. Those that are not `Means` weigh 1.
        height: The most batches in a stack. Lower stacks are padded, so that one program serves all.
        communicates: Whether replicas exchange data outside XLA. If not, each one's whole loop is compiled.
        alone: Whether a program returns each replica's own sums, so that none waits for the others.
    """

    def __init__(
        self,
        step: Callable[[Any], dict[str, tf.Tensor]],
        strategy: tf.distribute.Strategy,
        height: int,
        *,
        jit_compile: bool,
        eager: bool,
        communicates: bool,
        alone: bool,
    ) -> None:
        self.step, self.strategy, self.height = step, strategy, height
        self.names: list[str] = []  # known once the step has been traced
        self.replicas = strategy.num_replicas_in_sync
        self.communicates, self.alone = communicates, alone
        compiles = jit_compile and devices.kind(strategy) != "TPU"  # which compiles whatever it runs
        self._compiled_loop = (
            tf.function(self._loop, jit_compile=True, autograph=False) if compiles else self._loop
        )
        self._eager = eager
        self._programs: dict[str, Callable] = {}
        devices.warn_of_idle_gpu()

    def __call__(self, stack: Any) -> dict[str, float]:
        program, arguments = self.prepared(stack)
        with devices.explaining_memory(self.strategy):
            return self.named(program(*arguments))

    def prepared(self, stack: Any) -> tuple[Any, tuple]:
        """The program for a stack, and its arguments."""
        count, rows = tf.nest.flatten(stack)[0].shape[:2]
        extra = [[0, self.height - count], [0, -rows % self.replicas]]
        if extra[0][1] or extra[1][1]:
            stack = tf.nest.map_structure(lambda x: tf.pad(x, extra + [[0, 0]] * (x.shape.rank - 2)), stack)
        arguments = stack, tf.constant(count)
        return self._program(*arguments), arguments

    def empty_stack(self, spec: Any) -> Any:
        return tf.nest.map_structure(lambda part: tf.zeros([self.height, *part.shape], part.dtype), spec)

    def compile(self, spec: Any) -> None:
        """Takes no step, but readies the program for batches of this fixed shape."""
        if not self._eager:
            program, (stack, _) = self.prepared(self.empty_stack(spec))
            program(stack, tf.constant(0))

    def named(self, sums: tf.Tensor) -> dict[str, float]:
        """What a program returned, as totals."""
        return dict(zip(self.names, sums.numpy().tolist(), strict=False))

    def _program(self, stack: Any, count: tf.Tensor) -> Callable:
        """Traced here, or TensorFlow would take the first call of each new model for needless retracing."""
        if self._eager:
            return self._distribute
        key = str([(x.shape, x.dtype) for x in tf.nest.flatten(stack)])
        if key not in self._programs:
            self._programs[key] = tf.function(self._distribute, autograph=False).get_concrete_function(
                stack, count
            )
        return self._programs[key]

    def _distribute(self, stack: Any, count: tf.Tensor) -> tf.Tensor:
        def summed(function: Callable, *args: Any) -> tf.Tensor:
            sums = on_replicas(self.strategy, function, *args)
            return sums if self.alone else self.strategy.reduce("SUM", sums, axis=None)

        if not self.communicates:
            return summed(self._alone, stack, count)
        return self._repeat(lambda batch: summed(self._step, batch), stack, count)

    def _alone(self, stack: Any, count: tf.Tensor) -> tf.Tensor:
        """A method, since a TPU takes the name of what it runs for a scope, and a lambda's is not valid."""
        return self._compiled_loop(stack, count)

    def _loop(self, stack: Any, count: tf.Tensor) -> tf.Tensor:
        return self._repeat(self._step, stack, count)

    def _step(self, batch: Any) -> tf.Tensor:
        logs = self.step(tf.nest.map_structure(own_share, batch))
        self.names, weight = ["weight", *logs], getattr(logs, "weight", 1.0)
        means = [1.0, *(tf.reduce_mean(tf.cast(value, tf.float32)) for value in logs.values())]
        return weight * tf.stack(means + [0.0] * (MAX_LOGS - len(means)))

    def _repeat(self, step: Callable[[Any], tf.Tensor], stack: Any, count: tf.Tensor) -> tf.Tensor:
        def batch_at(index: Any) -> Any:
            return tf.nest.map_structure(lambda batches: batches[index % self.height], stack)

        # Each turn slices out the next one's batch. Fused into the step, the slicing slows its inner loops.
        def turn(index: tf.Tensor, batch: Any, sums: tf.Tensor) -> tuple:
            return index + 1, batch_at(index + 1), sums + step(batch)

        start = tf.constant(0), batch_at(0), tf.zeros(MAX_LOGS)
        return tf.while_loop(lambda index, *_: index < count, turn, start, parallel_iterations=1)[-1]
