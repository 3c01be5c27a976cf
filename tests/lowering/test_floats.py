"""Programs on floats, checked by interpreting the scheduled IR."""

import numpy as np
import pytest

from laksa_hls.driver.program import expected_outputs, import_program
from laksa_hls.frontend.parser import parse_text
from tests.compiling import assert_computes_reference, assert_same, compile_text, long_if
from tests.frontend.float_cases import CASES as FUNCTIONS
from tests.lowering.float_cases import CASES as WRITTEN


@pytest.mark.sweep(every=4)
@pytest.mark.parametrize(
    "name", [long_if(name == "linalg_on_memrefs", name) for name in FUNCTIONS | WRITTEN]
)
def test_a_program_gives_the_references_bits(name):
    compilation = compile_text((FUNCTIONS | WRITTEN)[name])
    assert "f32" in [port.type for port in compilation.report.ports]
    assert compilation.report.tolerance == 0
    assert_computes_reference(compilation, frames=3)


@pytest.mark.sweep(every=12)
@pytest.mark.parametrize("name", FUNCTIONS | WRITTEN)
def test_each_level_keeps_flushing_subnormals(name):
    compilation = compile_text((FUNCTIONS | WRITTEN)[name], flush_subnormals=True)
    ports = compilation.report.ports
    random = np.random.default_rng(0)
    inputs = [
        np.float32(random.normal(size=own.shape) * random.choice([1e-38, 1e-38, 1], own.shape))
        if own.dtype.kind == "f"
        else own
        for own in compilation.vectors(frames=4).inputs
    ]
    for level in ("1_imported", "2_dataflow", "3_scheduled"):
        program = import_program(parse_text(compilation.files[f"ir/{level}.mlir"]))
        results = expected_outputs(program, ports, inputs), compilation.reference(inputs)
        for port, *arrays in zip(ports[len(inputs) :], *results, strict=True):
            assert_same(port, *arrays)


@pytest.mark.parametrize("level", ["1_imported", "2_dataflow"])
@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_a_printed_level_builds_hardware_that_flushes_without_the_flag(kind, level):
    type = f"{kind}<2x2xf32>"
    product = f"linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type})"
    body = f"-> {type} {{ %0 = {product} -> {type}\n return %0 : {type} }}"
    body = body if kind == "tensor" else f"{{ {product}\n return }}"
    text = f"func.func @product(%a: {type}, %b: {type}, %c: {type}) {body}"
    first = compile_text(text, flush_subnormals=True)
    again = compile_text(first.files[f"ir/{level}.mlir"])
    inputs = np.float32([[[1e-39, 1], [1e-20, 0]], [[1e30, 1e-20], [0, 0]], [[0, 0], [0, 0]]])[
        :, None
    ]
    expected = np.float32([0, 0, np.float32(1e-20) * np.float32(1e30), 0])
    program = import_program(parse_text(again.files["ir/3_scheduled.mlir"]))
    for (actual,) in first.reference(inputs), expected_outputs(program, again.report.ports, inputs):
        np.testing.assert_array_equal(actual.ravel(), expected)


def test_the_pad_idiom_fills_with_a_float():
    vectors = compile_text(WRITTEN["pad_scalars"]).vectors(frames=1)
    expected = np.pad(vectors.inputs[0].reshape(2, 3), [(1, 0), (0, 2)], constant_values=-1.5)
    assert vectors.outputs[0].ravel().tolist() == expected.ravel().tolist()
