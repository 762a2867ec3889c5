"""How many lanes a run gets by default."""

import math
from collections.abc import Iterable

import keras
import tensorflow as tf

from tfwv import devices, private
from tfwv.models.batches import Batches
from tfwv.models.lanes import WARM_UP, random_states, table_rows
from tfwv.models.memory import memory_limit
from tfwv.models.step_runner import StepRunner
from tfwv.nn.objectives.hierarchical_softmax import HierarchicalSoftmax
from tfwv.nn.objectives.objective import Objective
from tfwv.nn.tables.subword_embedding import SubwordEmbedding
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.threads import thread_count

MOST_LANES = 16
LEAST_HEIGHT = 16  # whoever asks for fewer steps between callbacks wants them on time
STACKS_FOR_ONE, WARM_STACKS_FOR_ONE = (
    20,
    5,
)  # n lanes need n² times as many stacks in a run, or the scores fall
LEAST_WORK_FOR_A_ROW = 4  # in an epoch, since each ends with a merge
MEMORY_SHARE = 0.25
# These gather many rows for each word. Two cores run them quicker as one lane than as two.
HEAVY_LAYERS = HierarchicalSoftmax, SubwordEmbedding


def default_lanes(
    model: keras.Model,
    runner: StepRunner,
    batches: Batches,
    epochs: int,
    schedule: Iterable[tf.Variable],
    is_warm: bool,
) -> int:
    """As many as the cores, the length of the run and the memory allow, if they are safe for the model."""
    spec, height, weights = batches.dataset.element_spec, runner.height, model.trainable_weights
    sizes = [part.shape.num_elements() for part in tf.nest.flatten(spec)]
    # Every lane would decay every row alike, and the merge takes the mean of like moves.
    if None in sizes or height < LEAST_HEIGHT or devices.kind() != "CPU" or model.optimizer.weight_decay:
        return 1
    is_heavy = any(isinstance(layer, HEAVY_LAYERS) for layer in private.all_layers(model))
    count = min(
        MOST_LANES,
        thread_count() / (2 if is_heavy else 1),
        tf.config.threading.get_intra_op_parallelism_threads() or MOST_LANES,
        math.sqrt(batches.steps * epochs / height / (WARM_STACKS_FOR_ONE if is_warm else STACKS_FOR_ONE)),
        batches.steps / height / WARM_UP,
        batches.steps * sum(sizes) / (LEAST_WORK_FOR_A_ROW * table_rows(weights)),
        MEMORY_SHARE * memory_limit() / sum(4 * math.prod(weight.shape) for weight in weights),
    )
    if count < 2:
        return 1
    known = {variable.ref() for variable in (*schedule, *(each.value for each in _mergeable(model)))}
    program, _ = runner.prepared(runner.empty_stack(spec))
    return int(count) if all(variable.ref() in known for variable in program.variables) else 1


def _mergeable(model: keras.Model) -> list[keras.Variable]:
    """The variables that lanes merge, add up, or can take from one. Changes to any other could be lost."""
    kinds = WordEmbedding, Objective, keras.layers.BatchNormalization
    layers = [layer for layer in private.all_layers(model) if isinstance(layer, kinds) or not layer.trainable]
    return [
        *model.trainable_weights,
        *model.optimizer.variables,
        *model.metrics_variables,
        *random_states(model),
        *(weight for layer in layers for weight in layer.weights),
    ]
