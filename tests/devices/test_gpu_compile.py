"""Compiles each model's loop for an H100 that is not here, through jax's CUDA plugin."""

import re

import pytest
import tensorflow as tf

from tests.devices.steps import MODELS, compiled, stack_for
from tfwv import devices
from tfwv.text import Vocabulary

pytestmark = pytest.mark.wheels

WORDS, DIM = 50_007, 100
H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  l2_cache_size: 52428800  memory_bandwidth: 3352320000000  device_memory_size: 85899345920
}
"""


def for_h100(stablehlo):
    from jax.experimental.topologies import get_topology_desc
    from jax.extend.backend import get_compile_options
    from jax.interpreters import mlir
    from jaxlib.xla_client import DeviceList

    stablehlo = stablehlo.replace("mhlo.copy", "stablehlo.convert")  # an older dialect, which jax refuses
    [gpu] = get_topology_desc("h100", "cuda", target_config=H100, topology="1x1x1").devices
    with mlir.make_ir_context():
        module = mlir.ir.Module.parse(stablehlo)
        return gpu.client.compile(module, DeviceList((gpu,)), get_compile_options(1, 1))


@pytest.mark.parametrize("name", MODELS)
def test_the_loop_compiles_and_copies_no_table(name, monkeypatch):
    monkeypatch.setattr(devices, "kind", lambda strategy=None: "GPU")
    model = compiled(name, Vocabulary.from_words([f"w{index}" for index in range(WORDS)]), DIM)
    stack = stack_for(model, 1024 * devices.batch_scale(model.recipe.objective))
    loop = model.engine._runner(training=True)._compiled_loop
    program = for_h100(loop.experimental_get_compiler_ir(stack, tf.constant(1))("stablehlo"))
    hlo = program.hlo_modules()[0].to_string()
    print(name, program.get_compiled_memory_stats().temp_size_in_bytes, "bytes of working memory")
    table = rf"f32\[{WORDS // 100}\d\d,{DIM}\]\S* "
    assert re.search(table + r"scatter\(", hlo)
    assert not re.findall(table + r"copy\(.*", hlo)
    assert program.get_compiled_memory_stats().temp_size_in_bytes < 4e9
