"""Adagrad with one accumulator a row."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from tfwv import private
from tfwv.checks import check_number


@keras.saving.register_keras_serializable(package="tfwv")
class RowAdagrad(keras.optimizers.Optimizer):
    """Adagrad with one accumulator a row, which touches only the rows that a sparse gradient names.

    A row moves by `learning_rate * decay * g / sqrt(a)`, where `g` is its whole gradient in the batch and
    `a` adds up the mean of `g ** 2`. So no row moves further than the rate, however often the batch
    repeats it. A dense gradient gets the same update as its sparse form.

    The defaults suit a loss of any scale, such as a mean.

    Attributes:
        decay: A variable, 1 unless set. The library's models lower it during `fit`, which leaves
            `learning_rate` free for callbacks.
        forgetting: A variable, 0 unless set: the share of `a` that a row loses each time it has a gradient.
            The library's models raise it for large batches, whose first gradients are so large that they
            would stall the common words for good.

    Args:
        learning_rate: About how far a row moves in each dimension at its first step.
        initial_accumulator_value: Larger values shorten a row's first steps.
        rate_scales: Multiplies the rate of each variable whose path holds a key; the longest key counts.
            By default the kernels of dense and recurrent layers, where many weights add up, get 0.1.

    >>> row = tf.Variable([[0.0, 0.0]])
    >>> _ = RowAdagrad(0.5).apply_gradients([(tf.constant([[300.0, -300.0]]), row)])
    >>> row.numpy().round(3).tolist()
    [[-0.5, 0.5]]
    """

    def __init__(
        self,
        learning_rate: Any = 0.2,
        initial_accumulator_value: float = 1e-12,
        rate_scales: Mapping[str, float] | None = None,
        name: str = "row_adagrad",
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, name=name, **kwargs)
        self.initial_accumulator_value = check_number(
            "initial_accumulator_value", initial_accumulator_value, above=0
        )
        self.rate_scales = {"kernel": 0.1} if rate_scales is None else dict(rate_scales)
        self.decay = self.add_variable((), "ones", name="decay")
        self.forgetting = self.add_variable((), "zeros", name="forgetting")

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        start = keras.initializers.Constant(self.initial_accumulator_value)
        self._accumulators = [
            self.add_variable(v.shape[:1], start, v.dtype, name=f"accumulator_{i}")
            for i, v in enumerate(variables)
        ]
        self._claims = [
            self.add_variable(v.shape[:1], dtype="float32", name=f"claims_{i}")
            for i, v in enumerate(variables)
        ]
        paths = [getattr(variable, "path", variable.name) for variable in variables]
        keys = [max((key for key in self.rate_scales if key in path), key=len, default="") for path in paths]
        self._scales = [self.rate_scales.get(key, 1.0) for key in keys]

    def accumulator(self, variable: keras.Variable) -> keras.Variable:
        """The accumulators of `variable`'s rows."""
        return self._accumulators[private.variable_index(self, variable)]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = private.variable_index(self, variable)
        rate = (
            tf.cast(learning_rate, variable.dtype) * tf.cast(self.decay, variable.dtype) * self._scales[index]
        )
        update: Callable = _update_all
        if isinstance(gradient, tf.IndexedSlices):
            update = partial(_update_rows, claims=self._claims[index].value)
        # Under a strategy the step as a whole is not compiled, but each replica's own update can be.
        if tf.distribute.has_strategy() and not tf.executing_eagerly():
            update = tf.function(update, jit_compile=True, autograph=False)
        variable = variable.value if isinstance(variable, keras.Variable) else variable
        update(
            gradient,
            variable,
            self._accumulators[index].value,
            rate,
            tf.cast(self.forgetting, variable.dtype),
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "initial_accumulator_value": self.initial_accumulator_value,
            "rate_scales": dict(self.rate_scales),
        }


def _steps(values: tf.Tensor, sums: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
    return values * (rate * tf.math.rsqrt(sums))[(..., *[None] * (values.shape.rank - 1))]


def _growth(values: tf.Tensor, sums: tf.Tensor, forgetting: tf.Tensor) -> tf.Tensor:
    squares = tf.reduce_mean(tf.square(values), list(range(1, values.shape.rank)))
    return tf.where(squares > 0, squares - forgetting * sums, 0)


def _update_all(
    gradient: tf.Tensor, variable: tf.Variable, sums: tf.Variable, rate: tf.Tensor, forgetting: tf.Tensor
) -> None:
    variable.assign_sub(_steps(gradient, sums.assign_add(_growth(gradient, sums, forgetting)), rate))


def _update_rows(
    gradient: tf.IndexedSlices,
    variable: tf.Variable,
    sums: tf.Variable,
    rate: tf.Tensor,
    forgetting: tf.Tensor,
    claims: tf.Variable,
) -> None:
    rows = tf.cast(gradient.indices, tf.int32)
    places = tf.range(tf.size(rows))
    # Repeated rows must be summed, with static shapes and no sort. So each place in the batch claims its row
    # by writing its number there, and whichever number stays names the place that collects the sum.
    claims.scatter_update(tf.IndexedSlices(tf.cast(places, claims.dtype), rows))
    collectors = tf.cast(tf.gather(claims, rows), tf.int32)
    collects = collectors == places
    values = tf.ensure_shape(gradient.values, [None, *variable.shape[1:]])
    # An index out of range skips its place.
    repeats = tf.where(collects, tf.size(rows), collectors)[:, None]
    values = tf.tensor_scatter_nd_add(values, repeats, values, bad_indices_policy="IGNORE")
    add = partial(
        tf.raw_ops.ResourceScatterNdAdd,
        indices=tf.where(collects, rows, variable.shape[0])[:, None],
        bad_indices_policy="IGNORE",
    )
    add(ref=sums.handle, updates=_growth(values, tf.gather(sums, rows), forgetting))
    add(ref=variable.handle, updates=_steps(values, tf.gather(sums, rows), -rate))
