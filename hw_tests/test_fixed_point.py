"""Fixed-point kernels and models, in C++ with either set of headers and in RTL."""

import itertools
import subprocess

import numpy as np
import pytest

import laksa_hls
from hw_tests.verifying import in_light_harness
from laksa_hls import ops
from laksa_hls.config import Options
from laksa_hls.driver.compilation import compile_module
from laksa_hls.fixed_point import OVERFLOW_MODES, ROUNDING_MODES
from laksa_hls.frontend.sources import load_source
from laksa_hls.ops import f32, fixed, ufixed
from tests.frontend.onnx.building import Builder, saved
from tests.frontend.onnx.test_fixed_point import ACTIVATIONS, OTHERS

pytestmark = pytest.mark.long

FILTERS = fixed(5, 1, "RND", "SAT")(np.random.default_rng(0).normal(size=(3, 3, 2, 4)) / 2)


def layer(image: ufixed(7, 1)[6, 6, 2], gain: f32):
    sums = ops.conv2d(image, FILTERS, [0.5, -1, 0.125, 0], padding="same")
    features = ops.maximum(sums, 0).astype(ufixed(6, 2, "RND_CONV", "SAT"))
    return ops.max_pool2d(features, 2) * gain.astype(fixed(9, 3, "RND"))


def every_mode(x: fixed(9, 5)[128], y: fixed(64, 30)[128]):
    modes = list(itertools.product(ROUNDING_MODES, OVERFLOW_MODES))
    narrow = [x.astype(fixed(4, 2, *pair)) for pair in modes]
    wide = [y.astype(fixed(60, 28, *pair)) for pair in modes[::6]]
    return ops.stack(narrow, 1), ops.stack(wide, 1)


@pytest.mark.parametrize(
    ("kernel", "options"),
    [(layer, {}), (layer, {"cpp": "flat"}), (layer, {"interface": "m_axi"}), (every_mode, {})],
)
def test_python_kernels(kernel, options, amd_include):
    design = laksa_hls.compile(kernel, interval=5000, **options)
    design.verify()
    design.verify(engine="cpp", hls_include=amd_include)


@pytest.mark.parametrize("style", ["structured", "flat"])
def test_tables_give_the_same_at_the_width_that_synthesis_sees(style, tmp_path):
    folder = laksa_hls.compile(layer, interval=5000, cpp=style).write(tmp_path)
    assert "const rom_int<5> " in (folder / "hls/layer_weights.h").read_text()
    sources = ["hls/layer.cpp", "hls/layer_tb.cpp"]
    command = ["c++", "-std=c++14", "-w", "-D__SYNTHESIS__", "-Ihls/standin", *sources]
    subprocess.run(command, cwd=folder, check=True)
    subprocess.run(["./a.out", "tb/vectors"], cwd=folder, check=True)


@pytest.mark.parametrize("name", ["chain", "Elu", "quotient", "residual", "gate"])
def test_models(name, tmp_path):
    b = Builder()
    x = b.norm(b.Conv(b.input(1, 2, 6, 6), b.normal(4, 2, 3, 3) / 4), 4)
    path = saved(b.finish((ACTIVATIONS | OTHERS)[name](b, x)), tmp_path)
    options = Options(interval=600, weight_type="fixed(7,2)", activation_type="fixed(12,5)")
    compilation = compile_module(load_source(path, options=options), options)
    compilation.write(tmp_path / "build", vectors := compilation.vectors())
    measured = in_light_harness(tmp_path / "build", compilation, vectors, None, 0)
    assert measured.latency == compilation.report.latency
