"""Writes training loops as StableHLO, for xla_run.py on a machine that has JAX but no TensorFlow.

python benchmarks/xla_export.py CORPUS FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from xla_run import CHECKED_ROWS, CHECKED_STEPS, stack_of, stand_in

import tfwv
from tfwv import devices
from tfwv.data.framing import BLOCK
from tfwv.models import CBOW, NeuralLM, SkipGram

SIZES = 1024, 4096, 16_384, 32_768, 131_072, 524_288
#: name: (model, settings, batch sizes)
MODELS = {
    "skip-gram": (SkipGram, {}, SIZES),
    "CBOW": (CBOW, {}, SIZES),
    "subwords": (SkipGram, {"subwords": True}, [32_768]),
    "hierarchical": (SkipGram, {"objective": "hierarchical"}, [32_768]),
    "lm": (NeuralLM, {}, [32_768]),
}


def export(name: str, device: str, size: int, blocks: dict[str, np.ndarray]) -> None:
    """With what TensorFlow makes of the first steps, on the CPU."""
    devices.kind = lambda strategy=None: device
    model = MODELS[name][0](corpus.vocabulary, **MODELS[name][1])
    model.compile()
    model.engine._schedule.start(10**6, 10**6)
    model.engine._schedule.fit_batch(size / model.recipe.usual_batch)
    loop = model.engine._runner(training=True)._compiled_loop
    arguments = (
        tf.nest.map_structure(tf.constant, stack_of(blocks, size // BLOCK)),
        tf.constant(CHECKED_STEPS),
    )
    program = loop.get_concrete_function(*arguments)
    by_handle = {id(variable.handle): variable for variable in program.variables}
    state = [by_handle.get(id(each), each) for each in program.captured_inputs]
    tables = {i: each.shape.as_list() for i, each in enumerate(state) if each.shape[1:] == [100]}
    for index, shape in tables.items():
        state[index].assign(stand_in(index, shape))
    arrays = {f"state{i}": each.numpy() for i, each in enumerate(state) if i not in tables}
    arrays["text"] = np.frombuffer(loop.experimental_get_compiler_ir(*arguments)("stablehlo").encode(), "u1")
    arrays["sums"] = loop(*arguments).numpy()
    arrays |= {f"after{i}": state[i].numpy()[CHECKED_ROWS] for i in tables}
    about = {"name": name, "blocks": size // BLOCK, "state": len(state), "tables": tables}
    np.savez_compressed(folder / f"{device}-{name}-{size:06}.npz", about=json.dumps(about), **arrays)


corpus, folder = tfwv.Corpus.from_files(sys.argv[1]), Path(sys.argv[2])
folder.mkdir(exist_ok=True)
for name, (kind, settings, sizes) in MODELS.items():
    dataset = kind(corpus.vocabulary, **settings).training_data(tfwv.data.windows(corpus, batch_size=32_768))
    stack = next(iter(dataset.batch(32)))
    blocks = {key: part.numpy().reshape(-1, part.shape[-1]) for key, part in stack.items()}
    np.savez_compressed(folder / f"blocks-{name}.npz", **blocks)
    for size in sizes:
        export(name, "GPU", size, blocks)
    if sizes is SIZES:
        export(name, "CPU", SIZES[0], blocks)
