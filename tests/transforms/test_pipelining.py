"""What the pipeliner emits."""

import re

import numpy as np
import pytest
from xdsl.dialects import affine, arith, memref, scf
from xdsl.rewriter import Rewriter

from laksa_hls import InputError, parse_text, pipeline_loops, print_module
from laksa_hls.dialects import dfg
from laksa_hls.dialects.locations import location_of
from laksa_hls.frontend.graphs import import_graph
from laksa_hls.ports import Port
from laksa_hls.reference.graphs import evaluate_graph
from tests.transforms.marked_loops import (
    MODES,
    assert_keeps_results,
    function,
    loop,
    marked,
    pipelined,
    results,
)
from tests.transforms.upstream import assert_upstream_accepts, mlir_opt

SCALE = """
    %loaded = memref.load %a[%i] <0,2> : M
    %scaled = arith.muli %loaded, %x <1,1> : i32
    memref.store %scaled, %b[%i] <2,0> : M"""

CASES = {
    "three stages": loop(SCALE),
    "lower bound and step": loop(SCALE, "affine.for %i = 3 to 14 step 2"),
    "as many iterations as the last stage": loop(SCALE, "affine.for %i = 0 to 2"),
    "one iteration": loop(SCALE, "scf.for %i = %c1 to %c2 step %c8"),
    "no iteration": loop(SCALE, "affine.for %i = 5 to 2"),
    "run-time bound": loop(SCALE, "scf.for %i = %c1 to %n step %c2"),
    "several bounds": loop(
        SCALE,
        "affine.for %i = max affine_map<()[s0] -> (1, s0 - 4)>()[%n] "
        "to min affine_map<()[s0] -> (s0, 6)>()[%n]",
    ),
    "one stage, reordered": loop("""
        %p = affine.load %a[%i] <0,1> : M
        affine.store %x, %b[%i] <0,0> : M
        affine.store %p, %a[%i + 8] <0,2> : M"""),
    "empty stages": loop("affine.store %x, %b[%i] <3,0> : M"),
    "an index that would wrap": function(
        """
        %low = arith.constant 117 : i8
        %high = arith.constant 127 : i8
        %step = arith.constant 5 : i8
        %r = scf.for %i = %low to %high step %step iter_args(%sum = %x) -> (i32) : i8 {
          %wide = arith.extsi %i <0,0> : i8 to i32
          memref.store %wide, %b[%c0] <0,1> : M
          %next = arith.addi %sum, %wide <3,2> : i32
          scf.yield %next : i32
        } <>
        return %r : i32""",
        "i32",
    ),
    "carried, swapped and outside values": function(
        """
        %y = memref.load %a[%c0] : M
        %r:6 = affine.for %i = 0 to %n
            iter_args(%p = %x, %q = %y, %old = %x, %older = %y, %fixed = %y, %last = %c8)
            -> (i32, i32, i32, i32, i32, index) {
          %s = arith.addi %older, %p <0,1> : i32
          %t = arith.subi %s, %fixed <2,0> : i32
          memref.store %t, %b[%last] <3,2> : M
          affine.yield %q, %p, %t, %old, %x, %i : i32, i32, i32, i32, i32, index
        } <>
        return %r#0, %r#3, %r#4, %r#5 : i32, i32, i32, index""",
        "i32, i32, i32, index",
    ),
    "a triangle": function("""
        affine.for %row = 0 to 6 {
          affine.for %i = 0 to affine_map<(d0) -> (d0)>(%row) step 2 {
            %v = affine.load %a[%i + %row] <0,0> : M
            affine.if affine_set<(d0, d1) : (d0 - 2 >= 0, d1 mod 2 == 1)>(%i, %row) {
              affine.store %v, %b[%i] : M
            } <2,1>
            affine.for %k = 0 to affine_map<(d0) -> (d0)>(%i) {
              affine.store %v, %b[%k + 8] : M
            } <2,2>
          } <>
        }
        return"""),
    "marked loops in a marked loop": loop(
        """
        %v = affine.load %a[%i] <0,1> : M
        affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
          %w = affine.load %b[%j] <0,0> : M
          %sum = arith.addi %v, %w <1,1> : i32
          affine.store %sum, %b[%j] <2,2> : M
        } <1,0><>""",
        "affine.for %i = 0 to %n",
    ),
    "buffers that swap": function("""
        %one = memref.alloc() : M
        %two = memref.alloc() : M
        memref.copy %a, %one : M to M
        memref.copy %a, %two : M to M
        %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %one, %q = %two) -> (M, M) {
          %v = memref.load %a[%i] <0,0> : M
          memref.store %v, %p[%c0] <2,1> : M
          scf.yield %q, %p : M, M
        } <>
        memref.store %x, %r#0[%c1] : M
        memref.copy %one, %b : M to M
        return"""),
    "every kind of operation": marked("""
        memref.global "private" constant @table : memref<2xi32> = dense<[3, 4]>
        func.func private @twice(%v: i32) -> i32 {
          %sum = arith.addi %v, %v : i32
          return %sum : i32
        }""")
    + loop(
        """
        %five = arith.constant <0,0> 5 : i32
        %buffer = memref.alloc() <0,1> : memref<2xi32>
        %spare = memref.alloca() <0,2> : memref<2xi32>
        %table = memref.get_global @table : memref<2xi32> <0,3>
        %window = memref.subview %a[%i] [2] [1] <0,4> : M to memref<2xi32, strided<[1], offset: ?>>
        linalg.fill <1,5> ins(%five : i32) outs(%spare : memref<2xi32>)
        linalg.generic {indexing_maps = [affine_map<(d) -> (d)>, affine_map<(d) -> (d)>],
                        iterator_types = ["parallel"]}
            ins(%table : memref<2xi32>) outs(%spare : memref<2xi32>) attrs = <1,6> {
          ^bb0(%in: i32, %out: i32):
            %product = arith.muli %in, %out : i32
            linalg.yield %product : i32
        }
        memref.copy %window, %buffer <1,7> : memref<2xi32, strided<[1], offset: ?>> to memref<2xi32>
        %cast = memref.cast %buffer <1,8> : memref<2xi32> to memref<2xi32, strided<[1]>>
        %p = memref.load %cast[%c1] <1,9> : memref<2xi32, strided<[1]>>
        %q = memref.load %spare[%c1] <1,10> : memref<2xi32>
        %less = arith.cmpi slt, %p, %five <1,11> : i32
        %either = arith.select %less, %p, %q <2,12> : i32
        %size = math.absi %either <2,13> : i32
        %double = func.call @twice(%size) <2,14> : (i32) -> i32
        %low, %carry = arith.addui_extended %double, %p <2,15> : i32, i1
        %pair = tensor.from_elements %low, %q <2,16> : tensor<2xi32>
        %other = tensor.insert %p into %pair[%c1] <2,17> : tensor<2xi32>
        %first = tensor.extract %other[%c0] <3,18> : tensor<2xi32>
        %part = arith.divsi %first, %q <3,19> : i32
        %place = affine.min affine_map<(d0) -> (d0, 5)>(%i) <0,20>
        scf.if %carry {
          memref.store %first, %b[%c8] : M
        } <3,21>
        memref.store %part, %b[%place] <3,22> : M
        memref.dealloc %buffer <3,23> : memref<2xi32>""",
        "affine.for %i = 0 to %n",
    ),
}

PROCESS = marked("""
    dfg.process @p inputs(%in: !dfg.output<2xi8>) outputs(%out: !dfg.input<i8>) {
      dfg.loop inputs(%in: !dfg.output<2xi8>) outputs(%out: !dfg.input<i8>) {
        affine.for %i = 0 to 6 {
          %lane = affine.apply affine_map<(d0) -> (d0 mod 2)>(%i) <0,0>
          %place = arith.index_cast %i <0,1> : index to i8
          %limit = arith.constant <0,2> 4 : i8
          %is_sent = arith.cmpi slt, %place, %limit <0,3> : i8
          %v = dfg.pull %in[%lane] <1,5> : !dfg.output<2xi8>
          scf.if %is_sent {
            dfg.push %v to %out : !dfg.input<i8>
          } <2,4>
        } <>
      }
    }""")


def ops_of(text, kind):
    return [op for op in parse_text(text).walk() if isinstance(op, kind)]


def parts_of(module):
    return [
        (op.name, op.attributes["laksa.part"].data, op.attributes["laksa.iteration"].value.data)
        for op in module.walk()
        if "laksa.part" in op.attributes
    ]


@pytest.mark.parametrize("name", CASES)
def test_results_are_kept(name):
    assert_keeps_results(CASES[name])


def test_upstream_accepts_the_output():
    assert_upstream_accepts([pipelined(text, mode) for text in CASES.values() for mode in MODES])


def test_markers_are_read_as_upstream_prints_them():
    printed, _ = mlir_opt(CASES.values())
    for text, theirs in zip(CASES.values(), printed, strict=True):
        assert results(pipelined(theirs)) == results(text)


def test_every_copy_is_annotated():
    module = parse_text(pipelined(CASES["every kind of operation"], "pipeline-loops{annotate}"))
    # With last stage S, an operation has S copies outside the kernel.
    assert len(parts_of(module)) == 24 * 4


def test_the_parts_come_in_order():
    load, scale, store = "memref.load", "arith.muli", "memref.store"
    front = [(load, "prologue", 0), (scale, "prologue", 1), (load, "prologue", 1)]
    front += [(store, "kernel", 0), (scale, "kernel", 0), (load, "kernel", 0)]
    back = [(store, "epilogue", 0), (scale, "epilogue", 0), (store, "epilogue", 1)]
    for name in ("three stages", "one iteration", "run-time bound"):
        peeled = pipelined(CASES[name], "pipeline-loops{annotate=true peel-epilogue}")
        assert parts_of(parse_text(peeled)) == front + back
        assert parts_of(parse_text(pipelined(CASES[name], MODES[1]))) == front


def test_constant_bounds_need_no_predicates_but_in_place_of_an_epilogue():
    peeled, unpeeled = (pipelined(CASES["three stages"], mode) for mode in MODES)
    assert "= 0 to 6 iter_args" in peeled and "scf.if" not in peeled
    assert "= 0 to 8 iter_args" in unpeeled
    (branch,) = ops_of(unpeeled, scf.IfOp)
    assert isinstance(branch.true_region.block.first_op, memref.LoadOp)


def test_a_value_takes_an_iter_arg_for_each_stage_that_it_crosses():
    text = loop("%v = affine.load %a[%i] <0,0> : M\naffine.store %v, %b[%i] <3,1> : M")
    (kernel,) = ops_of(pipelined(text), affine.ForOp)
    assert len(kernel.inits) == 3


@pytest.mark.parametrize(("divisor", "branches"), [("%n", 1), ("%c0", 1), ("%c2", 0)])
def test_a_division_is_guarded_if_it_may_trap(divisor, branches):
    text = loop(f"%q = arith.divui %i, {divisor} <0,0> : index\nmemref.store %x, %b[%q] <1,1> : M")
    assert len(ops_of(pipelined(text, MODES[1]), scf.IfOp)) == branches


def test_any_type_can_come_out_of_a_guard():
    types = ("f32", "ui8", "vector<2xi8>", "tensor<?xi8>", "memref<?xi8, strided<[?]>>")
    text = f"func.func private @make() -> ({', '.join(types)})\n" + loop(f"""
        %made:5 = func.call @make() <0,0> : () -> ({", ".join(types)})
        %sum = arith.addf %made#0, %made#0 <1,1> : f32""")
    printed = pipelined(text, MODES[1])
    assert (
        ops_of(printed, scf.IfOp)[0].result_types
        == ops_of(text, arith.AddfOp)[0].lhs.op.result_types
    )
    assert_upstream_accepts([printed])


def test_names_positions_and_other_attributes_survive():
    text = CASES["run-time bound"].replace("{laksa.pipeline}", "{laksa.pipeline, mine}")
    module = parse_text(text, "loop.mlir")
    lines = {op.name: location_of(op).line for op in module.walk()}
    pipeline_loops(module)
    assert all(op.location.filename.data == "loop.mlir" for op in module.walk())
    loads = [op for op in module.walk() if isinstance(op, memref.LoadOp)]
    assert {(op.res.name_hint, location_of(op).line) for op in loads} == {
        ("loaded", lines["memref.load"])
    }
    (kernel,) = [op for op in module.walk() if isinstance(op, scf.ForOp)]
    assert (list(kernel.attributes), location_of(kernel).line) == (["mine"], lines["scf.for"])


def test_a_loop_without_markers_is_left_alone():
    text = re.sub(r"\{laksa.*?\}", "", CASES["three stages"])
    assert pipelined(text) == print_module(parse_text(text))


@pytest.mark.parametrize("mode", MODES)
def test_a_process_moves_the_same_tokens_and_carries_only_data(mode):
    text = pipelined(PROCESS, mode)
    ports = [
        Port(name="in", direction="in", shape=(6,), type="i8"),
        Port(name="out", direction="out", shape=(4,), type="i8"),
    ]
    (sent,) = evaluate_graph(import_graph(parse_text(text)), ports, [np.arange(12).reshape(2, 6)])
    assert sent.tolist() == [[0, 1, 2, 3], [6, 7, 8, 9]]
    (kernel,) = ops_of(text, affine.ForOp)
    assert [value.name_hint[0] for value in kernel.body.block.args] == ["i", "v"]
    assert len(ops_of(text, dfg.PullOp)) == (3 if mode == MODES[0] else 2)


def test_a_schedule_callback_replaces_the_markers():
    def by_position(loop):
        *ops, _ = loop.body.block.ops
        return zip(ops, np.arange(3) * 2, strict=True)

    module, seen = parse_text(CASES["three stages"]), []
    pipeline_loops(module, schedule=by_position, annotate=lambda *copy: seen.append(copy))
    assert "laksa" not in print_module(module)
    assert results(print_module(module)) == results(CASES["three stages"])
    assert [step for op, part, step in seen if part == "epilogue"] == [0, 0, 1, 1, 2, 3]


def test_a_schedule_callback_may_decline():
    module = parse_text(CASES["three stages"])
    before = print_module(module)
    pipeline_loops(module, schedule=lambda loop: None)
    assert print_module(module) == before


@pytest.mark.parametrize("name", ["a triangle", "marked loops in a marked loop"])
def test_the_annotation_callback_gets_operations_that_stay(name):
    module, seen = parse_text(CASES[name]), []
    pipeline_loops(module, annotate=lambda op, part, step: seen.append(op))
    assert seen and all(module.is_ancestor(op) for op in seen)


def test_a_predication_callback_may_replace_an_operation():
    def load_element_zero(op, condition):
        if not isinstance(op, memref.LoadOp):
            return op
        zero = arith.ConstantOp.from_int_and_width(0, op.indices[0].type)
        place = arith.SelectOp(condition, op.indices[0], zero)
        load = memref.LoadOp.get(op.memref, [place])
        Rewriter.replace_op(op, [zero, place, load])
        return load

    module, seen = parse_text(CASES["three stages"]), []
    pipeline_loops(
        module,
        peel_epilogue=False,
        predicate=load_element_zero,
        annotate=lambda op, part, step: seen.append(op),
    )
    text = print_module(module)
    assert "scf.if" not in text and "arith.select" in text
    assert all(module.is_ancestor(op) for op in seen)
    assert results(text) == results(CASES["three stages"])


def test_a_predication_callback_must_return_an_operation():
    with pytest.raises(InputError, match="must return an operation with the result types"):
        pipeline_loops(parse_text(CASES["one iteration"]), predicate=lambda op, condition: None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("annotate=2", "`annotate` must be true or false, not `2`"),
        ("peel-epilogue=true,false", "`peel-epilogue` of `pipeline-loops` takes one value"),
        ("target=kv260", "it takes peel-epilogue, annotate"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        pipelined(CASES["three stages"], f"pipeline-loops{{{options}}}")
