"""Carrying what one model has learned into another with a different vocabulary."""

from pathlib import Path

import numpy as np

from tfwv.errors import InputError
from tfwv.io.paths import StrPath
from tfwv.layers import HierarchicalSoftmax
from tfwv.models import EmbeddingModel, load_model
from tfwv.nn.objectives.sampled_objective import SampledObjective
from tfwv.optimizers import RowAdagrad
from tfwv.text import RESERVED, Vocabulary
from tfwv.vectors.run import MODEL_FILE
from tfwv.word_vectors import WordVectors

#: A vector from a file has no accumulator. It starts with this many times a new word's.
FILE_ACCUMULATOR = 30


def load_start(path: StrPath) -> EmbeddingModel | WordVectors:
    """A run's model if it has one, or else the vectors of a run or a file."""
    has_model = Path(path, MODEL_FILE).is_file() or Path(path).suffix == ".keras"
    return load_model(path) if has_model else WordVectors.load(path)


def shared_ids(old: Vocabulary, new: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """The ids, in each vocabulary, of the words that both have, the reserved ones first."""
    old_ids = np.array([*range(RESERVED), *(old.index.get(word, -1) for word in new.words[RESERVED:])])
    return old_ids[old_ids >= 0], np.flatnonzero(old_ids >= 0)


def warm_start(
    model: EmbeddingModel, old: EmbeddingModel | WordVectors, counts: np.ndarray | None = None
) -> None:
    """Gives the compiled `model` what `old` learned about the words that they share.

    The optimizer's accumulators come along, so that a well-trained word moves little and a new one freely.

    Args:
        counts: `corpus.counts` of the new text. Noise words are then drawn from it alone; otherwise an
            old word that it lacks is only ever pushed away.
    """
    if old.dim != model.dim:
        raise InputError(f"The old vectors have {old.dim} dimensions, and the model {model.dim}.")
    ids = shared_ids(old.vocabulary, model.vocabulary)
    if isinstance(old, WordVectors):
        _from_vectors(model, old, *ids)
    else:
        _from_model(model, old, *ids)
    if model.frozen:
        results = old if isinstance(old, WordVectors) else old.word_vectors()
        rows = _with_rows(model.embedding.vectors(), ids[1], results.by_id(results.vectors)[ids[0]])
        model.frozen_vectors.assign(rows[: model.frozen])
    if counts is not None and isinstance(objective := getattr(model, "objective", None), SampledObjective):
        objective.assign_noise(np.where(objective.counts > 0, counts, 0))


def _from_vectors(model: EmbeddingModel, old: WordVectors, old_ids: np.ndarray, new_ids: np.ndarray) -> None:
    old_ids, new_ids = old_ids[RESERVED:] - RESERVED, new_ids[RESERVED:]
    table = model.embedding.embeddings
    table.assign(_with_rows(table.numpy(), new_ids, old.vectors[old_ids]))
    if isinstance(model.optimizer, RowAdagrad):
        sums = model.optimizer.accumulator(table)
        sums.assign(_with_rows(sums.numpy(), new_ids, sums.numpy()[new_ids] * FILE_ACCUMULATOR))


def _from_model(model: EmbeddingModel, old: EmbeddingModel, old_ids: np.ndarray, new_ids: np.ndarray) -> None:
    def layout(each: EmbeddingModel) -> tuple:
        config = each.get_config()
        return type(each), *(
            config.get(key) for key in ("objective", "subwords", "position_dims", "use_bias")
        )

    by_word = {id(weight) for weight in model.word_weights()}
    pairs = list(zip(model.trainable_weights, old.trainable_weights, strict=False))
    if layout(model) != layout(old) or any(w.shape != o.shape for w, o in pairs if id(w) not in by_word):
        raise InputError(
            "The model, objective, subwords and context must be those of the old run. To change them, "
            "start from its vectors alone: export them to a file."
        )
    keeps_sums = all(isinstance(getattr(each, "optimizer", None), RowAdagrad) for each in (model, old))
    tree = getattr(model, "objective", None)
    tree = tree if isinstance(tree, HierarchicalSoftmax) else None
    for weight, old_weight in pairs:
        if tree and any(weight is own for own in tree.trainable_weights):
            continue
        sums = (
            [(model.optimizer.accumulator(weight), old.optimizer.accumulator(old_weight))]
            if keeps_sums
            else []
        )
        for target, source in [(weight, old_weight), *sums]:
            values = source.numpy()
            target.assign(
                _with_rows(target.numpy(), new_ids, values[old_ids]) if id(weight) in by_word else values
            )
    if tree:  # new counts make a new tree, whose nodes can only approximate the old
        tree.assign_output_vectors(_with_rows(tree.output_vectors(), new_ids, old.output_vectors()[old_ids]))


def _with_rows(array: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    array[ids] = rows
    return array
