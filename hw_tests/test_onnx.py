import shlex
import subprocess
import sys

import numpy as np
import pytest

import laksa_hls
from hw_tests.verifying import in_light_harness
from laksa_hls.config import Options
from laksa_hls.driver.compilation import compile_module
from laksa_hls.frontend.sources import load_source
from tests.frontend.onnx.building import Builder, run_framework, saved
from tests.frontend.onnx.cases import CASES, built
from tests.frontend.onnx.running import agreement
from tests.manual import blocks


def test_the_manual_gives_the_frameworks_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(model := built("normalized_input", b := Builder()), tmp_path)
    (expected,) = run_framework(model, frames := b.frames(3))
    np.savez("test.npz", in0=frames[0][:, 0], out0=expected[:, 0])
    arguments = [sys.executable, "-m", "laksa_hls", *shlex.split(blocks("onnx.md", "sh")[0])[1:]]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    exec(blocks("onnx.md", "python")[1], scope := {})
    assert agreement(scope["scores"], expected[:, 0]).all()


@pytest.mark.long
@pytest.mark.parametrize("name", {name.partition("-")[0]: name for name in CASES}.values())
def test_cpp_and_rtl_equal_the_reference(name, tmp_path):
    module = load_source(saved(built(name, Builder()), tmp_path))
    compilation = compile_module(module, Options(interval=600))
    compilation.write(tmp_path / "build", vectors := compilation.vectors())
    measured = in_light_harness(tmp_path / "build", compilation, vectors, None, 0)
    assert measured.latency == compilation.report.latency


@pytest.mark.long
def test_rounded_inputs_excuse_a_difference_from_the_framework(tmp_path):
    b = Builder()
    model = b.finish(b.MatMul(b.input(1, 8), b.weights(8, 3)))
    design = laksa_hls.compile(saved(model, tmp_path), input_type="fixed(4,2)")
    data = {"in0": (frames := b.frames(3))[0], "out0": run_framework(model, frames)[0]}
    with pytest.warns(UserWarning, match="with the numbers rounded to their types"):
        design.verify(data=data, engine="cpp")
    np.testing.assert_array_equal(design.predict(*frames, engine="cpp"), design.predict(*frames))


@pytest.mark.long
def test_floats_in_and_out_of_a_quantized_layer(tmp_path):
    b = Builder()
    x = b.MatMul(b.quant(b.Tanh(b.input(1, 4)), 0.1, 4), b.weights(4, 4))
    model = b.finish(b.Softmax(b.MatMul(x, b.normal(4, 3))))
    design = laksa_hls.compile(saved(model, tmp_path), interval=100)
    (expected,) = run_framework(model, frames := b.frames(5))
    assert design.verify(data={"in0": frames[0], "out0": expected}).latency == design.report.latency
