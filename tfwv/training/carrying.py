"""Carrying what one model has learned into another with a different vocabulary."""

import numpy as np

from tfwv import private
from tfwv.errors import InputError
from tfwv.models import EmbeddingModel
from tfwv.models.starting import do_without_svd
from tfwv.nn.objectives.hierarchical_softmax import HierarchicalSoftmax
from tfwv.nn.objectives.sampled_objective import SampledObjective
from tfwv.optimizers import RowAdagrad
from tfwv.settings import inheritance
from tfwv.text import RESERVED, Vocabulary
from tfwv.word_vectors import WordVectors

#: A vector from a file has no accumulator. It starts with this many times a new word's.
FILE_ACCUMULATOR = 30
#: Settings that decide which weights a model has, and those that its layers keep a copy of.
_LAYOUT = ("model", "objective", "subwords", "min_n", "max_n", "buckets", "position_dims", "use_bias", "tree")
_IN_LAYERS = ("negatives", "num_sampled", "noise_exponent", "combine", "sampled_ngrams")


def shared_ids(old: Vocabulary, new: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """The ids, in each vocabulary, of the words that both have, the reserved ones first."""
    old_ids = np.array([*range(RESERVED), *(old.index.get(word, -1) for word in new.words[RESERVED:])])
    return old_ids[old_ids >= 0], np.flatnonzero(old_ids >= 0)


def warm_start(
    model: EmbeddingModel, old: EmbeddingModel | WordVectors, counts: np.ndarray | None = None
) -> None:
    """Gives the compiled `model` what `old` learned about the words that they share.

    The optimizer's accumulators come along, so that a well-trained word moves little and a new one freely.
    So do an old model's settings, such as its window, wherever `model` was not given its own.

    Args:
        old: A model of the same kind, or any vectors of the same size.
        counts: `corpus.counts` of the new text. Noise words are then drawn from it alone; otherwise an
            old word that it lacks is only ever pushed away.

    >>> import tfwv
    >>> old = tfwv.models.CBOW(Vocabulary.from_words(["cat"]), dim=8, window=2)
    >>> model = tfwv.models.CBOW(Vocabulary.from_words(["cat", "dog"]), dim=8)
    >>> model.compile()
    >>> warm_start(model, old)
    >>> model.recipe.window
    2
    """
    do_without_svd(model)
    if isinstance(old, EmbeddingModel):
        _inherit(model, old)
    carry_weights(model, old, counts)


def carry_weights(
    model: EmbeddingModel, old: EmbeddingModel | WordVectors, counts: np.ndarray | None
) -> None:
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
    if isinstance(objective := getattr(model, "objective", None), SampledObjective):
        objective.assign_noise(
            np.where(objective.counts > 0, objective.counts if counts is None else counts, 0)
        )


def _inherit(model: EmbeddingModel, old: EmbeddingModel) -> None:
    _check_layout(model, old)
    inherited = inheritance(old.recipe, old.chosen)
    model.recipe = recipe = model.recipe.changed(
        **{k: v for k, v in inherited.items() if k not in {*model.chosen, *_LAYOUT}}
    )
    for layer in private.all_layers(model):
        for name, value in recipe.only(*_IN_LAYERS).given().items():
            if hasattr(layer, name):
                setattr(layer, name, value)
        if isinstance(layer, HierarchicalSoftmax) and recipe.num_sampled is not None:
            layer.sampled_nodes = recipe.num_sampled or None
    if "learning_rate" not in model.chosen:  # the optimizer is the recipe's
        model.compile(
            **{name: value for name, value in model.get_compile_config().items() if name != "optimizer"}
        )


def _check_layout(model: EmbeddingModel, old: EmbeddingModel) -> None:
    def layout(each: EmbeddingModel) -> list:
        by_word = {id(weight) for weight in each.word_weights()}
        shapes = [weight.shape[id(weight) in by_word :] for weight in each.trainable_weights]
        named = each.recipe.only(*_LAYOUT).given().items()
        return [shapes, {name: type(value) if callable(value) else value for name, value in named if value}]

    if old.dim == model.dim and layout(model) != layout(old):
        raise InputError(
            "The model, objective, subwords and context must be those of the old run. To change them, "
            "start from its vectors alone: export them to a file."
        )


def _from_vectors(model: EmbeddingModel, old: WordVectors, old_ids: np.ndarray, new_ids: np.ndarray) -> None:
    old_ids, new_ids = old_ids[RESERVED:] - RESERVED, new_ids[RESERVED:]
    table = model.embedding.embeddings
    table.assign(_with_rows(table.numpy(), new_ids, old.at(old_ids)))
    if isinstance(model.optimizer, RowAdagrad):
        sums = model.optimizer.accumulator(table)
        sums.assign(_with_rows(sums.numpy(), new_ids, sums.numpy()[new_ids] * FILE_ACCUMULATOR))


def _from_model(model: EmbeddingModel, old: EmbeddingModel, old_ids: np.ndarray, new_ids: np.ndarray) -> None:
    _check_layout(model, old)
    by_word = {id(weight) for weight in model.word_weights()}
    pairs = zip(model.trainable_weights, old.trainable_weights, strict=True)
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
        assert isinstance(old.objective, HierarchicalSoftmax)
        vectors = _with_rows(tree.output_vectors(), new_ids, old.objective.output_vectors()[old_ids])
        tree.table.assign(tree.table_for(vectors))


def _with_rows(array: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    array[ids] = rows
    return array
