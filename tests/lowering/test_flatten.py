import re
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import FileLineColLoc, StringAttr

from laksa_hls.dialects import laksa
from laksa_hls.dialects.printing import print_module
from laksa_hls.lowering.stages import ORIGIN
from tests.lowering.graph_cases import CASES, MODELS
from tests.lowering.graph_text import assert_refused, compile_graph, mark, process

KERNELS = sorted((Path(__file__).parents[2] / "examples/kernels/dfg").glob("*.mlir"))


@pytest.mark.parametrize("name", CASES)
def test_case_matches_numpy_before_and_after_flattening(name):
    compiled = compile_graph(CASES[name])
    for seed in range(8):
        inputs = compiled.random_inputs(seed)
        outputs = compiled.ports[len(inputs) :]
        results = zip(compiled.results(inputs), MODELS[name](*inputs), outputs, strict=True)
        for actual, expected, port in results:
            mask = (1 << port.bits) - 1
            assert actual.shape == port.shape
            assert list(actual.astype(np.int64).ravel() & mask) == list(np.ravel(expected) & mask)


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_example_matches_its_data(path):
    compiled, data = compile_graph(path.read_text()), np.load(path.with_suffix(".npz"))
    assert [port.shape for port in compiled.ports] == [data[key].shape[1:] for key in data]
    np.testing.assert_array_equal(compiled.results([data["in0"][0]])[0], data["out0"][0])


@pytest.mark.parametrize("name", CASES)
def test_flat_program_keeps_its_locations_and_reads_back(name):
    first = compile_graph(CASES[name])
    module = first.flat.parent_op()
    assert all(isinstance(op.location, FileLineColLoc) for op in module.walk())
    second = compile_graph(print_module(module))
    assert second.ports == first.ports
    assert print_module(second.flat.parent_op()).count("\n") == print_module(module).count("\n")
    inputs = first.random_inputs()
    for one, other in zip(first.results(inputs), second.results(inputs), strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(
    ("name", "iterations"),
    [
        ("lone_operator", 1),
        ("upsample", 3),
        ("two_pulls", 2),
        ("row_sums", 18),
        ("header_then_payload", 7),
        ("branch_on_data", 1),
        ("lane_loop", 1),
        ("lanes_to_scalars", 3),
        ("memref_tokens", 1),
        ("sliding_window", 12),
        ("transpose", 60),
    ],
)
def test_no_iteration_is_wasted(name, iterations):
    (loop,) = compile_graph(CASES[name]).loops.values()
    assert loop.trip_count == iterations


@pytest.mark.parametrize("name", ["upsample", "lane_loop", "lanes_to_scalars", "memref_tokens"])
def test_a_token_is_used_without_being_copied_to_a_register(name):
    (loop,) = compile_graph(CASES[name]).loops.values()
    assert list(loop.parent.ops) == [loop]


def test_the_lanes_of_a_token_are_put_together_at_once():
    (loop,) = compile_graph(CASES["lane_loop"]).loops.values()
    assert sum(isinstance(op, laksa.ShuffleOp) and len(op.inputs) > 1 for op in loop.ops) == 1


def test_a_large_memref_becomes_a_ram():
    (loop,) = compile_graph(CASES["transpose"]).loops.values()
    assert [memory.words for memory in laksa.memories(loop.parent_op())] == [30]


def test_origin_is_set_only_where_absent():
    text = CASES["multi_rate"].replace(") {", ') attributes {laksa.origin = "mine"} {', 1)
    loops = compile_graph(text).loops
    origins = {name: loop.parent_op().attributes[ORIGIN] for name, loop in loops.items()}
    assert origins == {"repeat": StringAttr("mine"), "pair_sum": StringAttr("dfg.process")}


def scalars(body, **options):
    return process("p", "a: i8", "b: i8", body, **options)


def lanes(body):
    return process("p", "a: 2xi8", "b: i8", body)


FORWARD = "%x = dfg.pull %a\ndfg.push %x to %b\n"
TEST = FORWARD + "%c = arith.trunci %x : i8 to i1\n"
TABLE = "memref.global constant @t : memref<2xi8> = dense<[1, 2]>\n"

REFUSALS = {
    "data decides how many tokens @p_process moves, so it needs laksa.ports": mark(
        scalars(TEST + "scf.if %c {\ndfg.push %x to %b\n}"), "dfg.process"
    ),
    "the lane of this dfg.pull depends on data": process(
        "p",
        "a: i8, v: 2xi8",
        "b: i8",
        FORWARD + "%i = arith.index_cast %x : i8 to index\n%y = dfg.pull %v[%i] // here",
    ),
    "the step of a loop must be a constant": scalars(
        FORWARD + "scf.for %i = %x to %x step %x : i8 { // here\n}"
    ),
    "the step of a loop must be positive, not 0": scalars(
        FORWARD + "%z = arith.constant 0 : index\nscf.for %i = %z to %z step %z { // here\n}"
    ),
    "a firing moves 1 elements in lane 0, but 0 in lane 1": lanes(
        "%i = arith.constant 0 : index\n%x = dfg.pull %a[%i] // here\ndfg.push %x to %b"
    ),
    "the lanes of port %a of @p_process do not move token by token": lanes(
        """affine.for %lane = 0 to 2 {
          affine.for %i = 0 to 3 {
            %x = dfg.pull %a[%lane] // here
            dfg.push %x to %b
          }
        }"""
    ),
    "port %a of @p_process is never pulled from": mark(
        scalars("%x = arith.constant 1 : i8\ndfg.push %x to %b"), "dfg.process"
    ),
    "port %b of @p_process is never pushed to": mark(scalars("%x = dfg.pull %a"), "dfg.process"),
    "dfg.pull must be inside the dfg.loop": scalars(FORWARD, before="%h = dfg.pull %a // here"),
    "fill_with has a meaning only in the pad idiom": scalars(
        FORWARD + "%m = memref.alloc() {fill_with = 1 : i8} : memref<4xi8> // here"
    ),
    "@t is constant, and cannot be written": TABLE
    + scalars(
        FORWARD
        + "%m = memref.get_global @t : memref<2xi8>\naffine.store %x, %m[0] : memref<2xi8> // here"
    ),
    "scf.if cannot choose between memrefs": scalars(
        TEST
        + """%m = memref.alloc() : memref<4xi8>
        %r = scf.if %c -> (memref<4xi8>) { // here
          scf.yield %m : memref<4xi8>
        } else {
          scf.yield %m : memref<4xi8>
        }"""
    ),
    "affine.for must yield a value for each of its results": scalars(
        FORWARD + "%r = affine.for %i = 0 to 2 iter_args(%s = %x) -> (i8) { // here\n}"
    ),
    "tensor<3xi8> does not have 2 elements": scalars(
        FORWARD + "%t = tensor.from_elements %x, %x : tensor<3xi8> // here"
    ),
    "this cast may change only the sign": scalars(
        FORWARD + "%y = builtin.unrealized_conversion_cast %x : i8 to i16 // here"
    ),
    "the index lies outside dimension 0, of size 4": scalars(
        FORWARD
        + "%m = memref.alloc() : memref<4xi8>\naffine.store %x, %m[4] : memref<4xi8> // here"
    ),
    "a firing would take 100,000,000 steps": mark(
        scalars(f"affine.for %i = 0 to 100000000 {{\n{FORWARD}}}"), "dfg.process"
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    assert_refused(REFUSALS[message], message)


def test_the_manual_s_examples_compile():
    manual = (Path(__file__).parents[2] / "docs/dfg.md").read_text()
    examples = [compile_graph(text) for text in re.findall(r"```mlir\n(.*?)```", manual, re.S)]
    shapes = [[port.shape for port in example.ports] for example in examples]
    assert shapes == [[(2,), (1,)], [(64,), (64,)], [(6, 2), (9, 2)]]
