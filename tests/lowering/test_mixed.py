"""Linalg in processes and operators is planned, beside the loops that are written."""

from functools import cache

import numpy as np
import pytest

from laksa_hls.errors import InputError
from tests.compiling import assert_computes_reference, compile_text
from tests.lowering.graph_text import process
from tests.lowering.mixed_cases import CASES, T8


@cache
def compiled(name):
    return compile_text(CASES[name].text)


@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_numpy_does(name):
    compilation = compiled(name)
    inputs = compilation.vectors(frames=3).inputs
    expected = CASES[name].model(*(array.astype(np.int64) for array in inputs))
    for actual, wanted in zip(compilation.reference(inputs), expected, strict=True):
        np.testing.assert_array_equal(
            actual.astype(np.int16).ravel(), wanted.astype(np.int16).ravel()
        )
    assert_computes_reference(compilation, frames=3)


@pytest.mark.parametrize("name", CASES)
def test_its_speed(name):
    compilation = compiled(name)
    assert ("kernel.write" in compilation.files["ir/2_dataflow.mlir"]) == CASES[name].planned
    assert compilation.report.interval <= CASES[name].interval


@pytest.mark.parametrize("level", ["1_imported", "2_dataflow", "3_scheduled"])
@pytest.mark.parametrize(
    "name", ["state_behind", "two_rates", "only_a_pad", "a_block_in_each_trip"]
)
def test_each_printed_level_builds_the_same_kernel(name, level):
    first = compiled(name)
    again = compile_text(first.files[f"ir/{level}.mlir"])
    figures = {"ports", "latency", "interval", "resources"}
    assert again.report.model_dump(include=figures) == first.report.model_dump(include=figures)
    assert again.has_state == first.has_state


def test_a_node_is_no_faster_than_the_loops_around_it():
    among_loops, alone = (compiled(name).report for name in ("between_loops", "operator"))
    assert among_loops.resources.dsp < alone.resources.dsp or (
        among_loops.resources.lut < alone.resources.lut
    )


def test_a_node_follows_the_interval_and_its_pins():
    text = CASES["operator"].text
    assert 64 < compile_text(text, interval=512).report.interval <= 512
    assert compile_text(text, nodes={"product": {"parallel": 4}}).report.interval == 128


def test_the_ports_and_pins_of_a_graph_on_memrefs_are_those_of_its_loops():
    text = CASES["between_loops"].text
    report = compile_text(text, nodes={"project_process": {"memory": "bram"}}).report
    assert [(port.shape, port.lanes) for port in report.ports] == [((64,), 1)] * 2
    assert report.ports == compiled("between_loops").report.ports


def test_a_slice_among_loops_is_refused_at_its_line():
    body = f"""%x = dfg.pull_as_tensor %a
    affine.for %i = 0 to 8 {{
      %row = tensor.extract_slice %x[%i, 0] [1, 8] [1, 1] : {T8} to tensor<8xi16>
      dfg.push_tensor %row to %b
    }}"""
    with pytest.raises(InputError, match="not supported among written loops") as caught:
        compile_text(process("rows", "a: 8x8xi16", "b: 8xi16", body))
    assert caught.value.location.line == 6
