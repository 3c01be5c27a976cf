"""Which schedules the pipeliner refuses. `// here` marks an error's line, `// note` its note's."""

import subprocess
import sys

import pytest

from laksa_hls import InputError, parse_text, pipeline_loops, print_module
from tests.transforms.marked_loops import assert_keeps_results, function, loop, marked, pipelined

GOOD = loop("affine.store %x, %b[%i] <1,0> : M").replace("@f", "@good")
OPERANDS = "operation scheduled before its operands"
MEMORY = "the schedule reorders dependent memory accesses"
STREAM = "the schedule reorders dependent stream accesses"


def refusal(text, message):
    """The loop ahead of the faulty one must stay as it is too."""
    text = f"{GOOD}\n{text}"
    module = parse_text(text)
    before = print_module(module)
    with pytest.raises(InputError) as caught:
        pipeline_loops(module)
    error, lines = caught.value, ["", *text.splitlines()]
    assert message in error.message
    assert "// here" in lines[error.location.line]
    assert [lines[note.location.line] for note in error.notes] == [
        line for line in lines if "// note" in line
    ]
    assert print_module(module) == before
    return error


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("<0,0>", "", "missing laksa.stage on arith.muli"),
        ("<0,0>", "{laksa.stage = 0}", "missing laksa.order on arith.muli"),
        ("<0,0>", "<0,2>", "gap in laksa.order: this operation has 2, but none has 1"),
        ("<0,0>", "<-1,1>", "laksa.stage must not be negative, but is -1"),
        ("<0,0>", "<0,-1>", "laksa.order must not be negative"),
        ("<0,0>", "<1000000,1>", "a stage must be from 0 to 1023"),
        ("<0,0>", '{laksa.stage = "1", laksa.order = 1}', "laksa.stage must be an integer"),
        ("<0,0>", "{laksa.stage = true, laksa.order = 1}", "laksa.stage must be an integer"),
        ("<0,0>", "<0,1><>", "laksa.pipeline belongs on scf.for or affine.for"),
        ("<0,0> : i32 // note", "<1,0>", "duplicate laksa.order: two operations have 0"),
        ("<0,1> : i32 // note", "<0,0>", OPERANDS),
        ("<1,0> : i32 // note", "<0,1>", OPERANDS),
    ],
)
def test_markers(first, second, message):
    body = f"%p = arith.addi %x, %x {first} : i32\n%q = arith.muli %p, %p {second} : i32 // here"
    refusal(loop(body), message)


def test_a_stage_on_a_nested_operation():
    body = "affine.for %j = 0 to 2 {\naffine.store %x, %a[%j] <0,0> : M // here\n} <0,0>"
    refusal(loop(body).replace("0 to 8 {", "0 to 8 { // note"), "laksa.stage on a nested operation")


def test_a_stage_on_the_yield():
    refusal(loop("affine.yield <0,0> // here"), "laksa.stage on a yield")


def test_a_step_of_zero():
    text = function("scf.for %i = %c0 to %c8 step %c0 { // here\n} <>\nreturn")
    refusal(text, "a loop's step must be positive")


def test_an_operand_inside_a_region():
    body = """
        %v = affine.load %a[%i] <1,0> : M // note
        affine.for %j = 0 to 2 { // here
          affine.store %v, %b[%j] : M
        } <0,1>"""
    error = refusal(loop(body), OPERANDS)
    assert error.hint == "it is in stage 0; at its place in the order it needs stage 1 or later"


def test_each_pass_through_iter_args_allows_one_more_stage():
    def recurrence(stage):
        return function(
            f"""
            %r:2 = affine.for %i = 0 to 8 iter_args(%old = %x, %older = %x) -> (i32, i32) {{
              %p = arith.addi %older, %x <0,1> : i32 // here
              %q = arith.muli %p, %p <{stage},0> : i32 // note
              affine.yield %q, %old : i32, i32
            }} <>
            return %r#0 : i32""",
            "i32",
        )

    assert_keeps_results(recurrence(2))
    assert "2 iterations earlier" in refusal(recurrence(3), OPERANDS).notes[0].message


def overtaking(load, store, stages, ahead="", head="affine.for %i = 0 to 8"):
    """The load overtakes the stores of `stages` earlier iterations. Both may follow other lines."""
    lines = [f"%v = {load} // here" if "\n" not in load else f"{load} // here", f"{store} // note"]
    body, order = "\n".join(lines), 0
    while "<>" in body:
        stage = stages if "<>" not in body[body.index("<>") + 2 :] else 0
        body, order = body.replace("<>", f"<{stage},{order}>", 1), order + 1
    return loop(body, f"{ahead}\n{head}")


STRIDED = "memref<4xi32, strided<[2], offset: 4>>"
ROW = "memref<4xi32, strided<[1], offset: ?>>"
SQUARE = "%s = memref.expand_shape %a [[0, 1]] output_shape [4, 4] : M into memref<4x4xi32>"

# A load, a store, the distance from the store to the load, and what stands ahead of the loop.
DISTANCES = {
    "affine": ("affine.load %a[%i] <> : M", "affine.store %v, %a[%i + 3] <> : M", 3),
    "symbol": (
        "affine.load %a[%i + symbol(%n)] <> : M",
        "affine.store %v, %a[%i + symbol(%n) + 2] <> : M",
        2,
    ),
    "remainder": ("affine.load %a[%i mod 4] <> : M", "affine.store %v, %a[%i mod 4] <> : M", 4),
    "clamped": ("affine.load %a[%i + 10] <> : M", "affine.store %v, %a[%i + 10] <> : M", 1),
    "arith": (
        "%j = arith.shli %i, %c1 <> : index\n%v = memref.load %a[%j] <> : M",
        "%k = arith.addi %i, %c8 <> : index\n%l = arith.subi %k, %c2 <> : index\n"
        "%m = arith.remsi %l, %c8 <> : index\nmemref.store %v, %a[%m] <> : M",
        3,
        "",
        "scf.for %i = %c0 to %c8 step %c1",
    ),
    "narrow": (
        "%j = arith.index_cast %i <> : index to i2\n%k = arith.index_castui %j <> : i2 to index\n"
        "%v = memref.load %a[%k] <> : M",
        "memref.store %v, %a[%k] <> : M",
        4,
    ),
    "strided view": (
        "affine.load %a[%i * 2] <> : M",
        f"affine.store %v, %view[%i] <> : {STRIDED}",
        2,
        f"%view = memref.subview %a[4] [4] [2] : M to {STRIDED}",
        "affine.for %i = 0 to 4",
    ),
    "row of a reshaped memref": (
        "affine.load %a[%i + 2] <> : M",
        f"%row = memref.subview %s[%i, 0] [1, 4] [1, 1] <> : memref<4x4xi32> to {ROW}\n"
        f"affine.store %v, %row[1] <> : {ROW}",
        2,
        SQUARE,
        "affine.for %i = 0 to 4",
    ),
    "copy": (
        "affine.load %a[%i] <> : M",
        f"%j = affine.apply affine_map<(d0) -> (d0 + 3)>(%i) <>\n"
        f"%to = memref.subview %a[%j] [4] [1] <> : M to {ROW}\n"
        f"memref.copy %view, %to <> : {STRIDED} to {ROW}",
        3,
        f"%view = memref.subview %b[4] [4] [2] : M to {STRIDED}",
    ),
    "branch on the index": (
        "affine.load %a[%i] <> : M",
        "%is_first = arith.cmpi ult, %i, %c2 <> : index\nscf.if %is_first {\n"
        "affine.store %v, %a[5] : M // note\n} <> //",
        4,
    ),
}


@pytest.mark.parametrize("name", DISTANCES)
def test_affine_dependences_have_their_exact_distance(name):
    load, store, distance, *around = DISTANCES[name]
    assert_keeps_results(overtaking(load, store, distance - 1, *around))
    text = overtaking(load, store, distance, *around).replace("// // note", "")
    note = refusal(text, MEMORY).notes[0].message
    assert f"touches the same element first, {distance} iteration" in note


@pytest.mark.parametrize(
    ("load", "store", "ahead"),
    [
        ("affine.load %a[%i * 2] <> : M", "affine.store %v, %a[%i * 2 + 1] <> : M", ""),
        ("affine.load %a[%i] <> : M", "affine.store %v, %a[%i + 8] <> : M", ""),
        ("affine.load %a[0] <> : M", "affine.store %v, %b[0] <> : M", ""),
        (
            "affine.load %a[%i * 2 + 1] <> : M",
            f"memref.store %v, %view[%n] <> : {STRIDED}",
            f"%view = memref.subview %a[4] [4] [2] : M to {STRIDED}",
        ),
    ],
)
def test_independent_accesses_may_be_any_distance_apart(load, store, ahead):
    assert_keeps_results(overtaking(load, store, 9, ahead))


@pytest.mark.parametrize(
    ("store", "ahead"),
    [
        ("%j = arith.index_cast %v <> : i32 to index\nmemref.store %v, %a[%j] <> : M", ""),
        ("%j = arith.muli %i, %i <> : index\nmemref.store %v, %a[%j] <> : M", ""),
        (
            "affine.store %v, %either[15] <> : M",
            "%is = arith.cmpi eq, %n, %c0 : index\n%either = arith.select %is, %a, %b : M",
        ),
    ],
)
def test_other_dependences_are_assumed(store, ahead):
    error = refusal(overtaking("affine.load %a[%i] <> : M", store, 1, ahead), MEMORY)
    assert "may touch" in error.notes[0].message


def test_accesses_in_one_iteration_keep_their_order():
    body = "%v = affine.load %a[%i] <0,1> : M // note\naffine.store %x, %a[%i] <0,0> : M // here"
    assert "in the same iteration" in refusal(loop(body), MEMORY).notes[0].message


def test_a_call_touches_the_globals_of_its_function():
    counter = """
        memref.global "private" @count : memref<i32> = dense<0>
        func.func private @set(%v: i32) {
          %count = memref.get_global @count : memref<i32>
          memref.store %v, %count[] : memref<i32>
          return
        }"""
    load = "%g = memref.get_global @count : memref<i32> <>\n%v = memref.load %g[] <> : memref<i32>"
    refusal(counter + overtaking(load, "func.call @set(%v) <> : (i32) -> ()", 1), MEMORY)


def test_calls_to_unknown_functions_keep_their_order():
    call = "func.call @next() <> : () -> i32"
    refusal("func.func private @next() -> i32\n" + overtaking(call, f"%w = {call}", 1), MEMORY)


def process(first, second):
    ports = "inputs(%in: !dfg.output<2xi8>, %other: !dfg.output<2xi8>)"
    return marked(f"""
        dfg.process @p {ports} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          affine.for %i = 0 to 4 {{
            %p = dfg.{first} <0,0> : !dfg.output<2xi8> // here
            %q = dfg.{second} <1,1> : !dfg.output<2xi8> // note
          }} <>
        }}""")


@pytest.mark.parametrize("second", ["pull %in[%c0]", "pull_as_tensor %in"])
def test_a_fifo_keeps_its_order(second):
    refusal(process("pull %in[%c0]", second), STREAM)


@pytest.mark.parametrize("second", ["pull %in[%c1]", "pull %other[%c0]"])
def test_different_fifos_are_independent(second):
    assert pipelined(process("pull %in[%c0]", second)).count("dfg.pull") == 4


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (lambda load, inner, end: [(load, 0)], "missing stage"),
        (lambda load, inner, end: [(load, 0), (inner, 0), (load, 1)], "duplicate"),
        (lambda load, inner, end: [(load, -1), (inner, 0)], "a stage must be from 0"),
        (lambda load, inner, end: [(load, 0), (inner, 0), (end, 0)], "not to be scheduled"),
        (lambda load, inner, end: [(inner.body.block.first_op, 0)], "a nested operation"),
        (lambda load, inner, end: [(load, 0.5), (inner, 1)], "an integer stage"),
        (lambda load, inner, end: [(load, 1), (inner, 0)], OPERANDS),
    ],
)
def test_a_schedule_from_a_callback_is_checked_too(entries, message):
    body = "%v = affine.load %a[%i] : M\naffine.for %j = 0 to 2 {\naffine.store %v, %b[%j] : M\n}"
    module = parse_text(loop(body))
    with pytest.raises(InputError, match=message):
        pipeline_loops(module, schedule=lambda outer: entries(*outer.body.block.ops))


def test_islpy_is_imported_only_when_needed():
    script = (
        "import sys, laksa_hls\n"
        f"laksa_hls.pipeline_loops(laksa_hls.parse_text({GOOD!r}))\n"
        "print('islpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
