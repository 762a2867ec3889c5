"""The models whose steps are checked for devices that are not here."""

import tensorflow as tf

from tfwv import data, models

MODELS = {
    "skip-gram": (models.SkipGram, {}),
    "subwords": (models.SkipGram, {"subwords": True, "buckets": 1009}),
    "softmax": (models.SkipGram, {"objective": "softmax"}),
    "hierarchical": (models.CBOW, {"objective": "hierarchical", "position_dims": 2}),
    "nce": (models.CBOW, {"objective": "nce", "context": "nearby"}),
    "lm": (models.NeuralLM, {}),
    "glove": (models.GloVe, {}),
}


def compiled(name, vocabulary, dim=4, average_every=None):
    kind, settings = MODELS[name]
    model = kind(vocabulary, dim, **settings)
    model.compile(average_every=average_every)
    return model


def stack_for(model, centers):
    """Zeros, in the shape of what `fit` hands its program."""
    if isinstance(model, models.GloVe):
        ids, values = (tf.zeros((model.engine.height, centers), dtype) for dtype in (tf.int32, tf.float32))
        return {"rows": ids, "columns": ids, "counts": values, "chances": values}
    span = data.framing.BLOCK + 2 * model.recipe.window
    widths = {"centers": data.framing.BLOCK, "ids": span, "sentences": span}
    blocks = centers // data.framing.BLOCK
    return {name: tf.zeros((model.engine.height, blocks, width), tf.int32) for name, width in widths.items()}


def traced(model, centers=128):
    """The graph that `fit` runs."""
    return model.engine._runner(training=True)._program(stack_for(model, centers), tf.constant(1)).graph


def nodes(graph):
    """The operations of a graph and of all the functions that it calls, with their shapes."""
    definition = graph.as_graph_def(add_shapes=True)
    return [*definition.node, *(node for each in definition.library.function for node in each.node_def)]
