"""Compiles MLIR text, and checks the scheduled IR with the interpreter."""

from pathlib import Path

import numpy as np

from laksa_hls.backends.testbench import port_values
from laksa_hls.config import Options
from laksa_hls.driver.compilation import compile_module
from laksa_hls.driver.program import expected_outputs, import_program
from laksa_hls.frontend.parser import parse_text

KERNELS = Path(__file__).parents[1] / "examples" / "kernels"


def kernel_path(name):
    (path,) = KERNELS.glob(f"*/{name}.mlir")
    return path


def compile_text(text, **options):
    return compile_module(parse_text(text, "kernel.mlir"), Options(**options))


def compile_kernel(name, **options):
    return compile_text(kernel_path(name).read_text(), **options)


def assert_computes_reference(compilation, frames=2):
    """The printed level 3 is parsed back, so this checks its round trip too."""
    ports, vectors = compilation.report.ports, compilation.vectors(frames=frames)
    scheduled = import_program(parse_text(compilation.files["ir/3_scheduled.mlir"]))
    actual = expected_outputs(scheduled, ports, vectors.inputs)
    outputs = [port for port in ports if port.direction == "out"]
    for port, *arrays in zip(outputs, actual, vectors.outputs, strict=True):
        np.testing.assert_array_equal(*(port_values(port, array) for array in arrays), port.name)
