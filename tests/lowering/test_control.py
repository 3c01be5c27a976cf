"""Processes that data steers, and graphs with feedback, against plain Python."""

import numpy as np
import pytest

import laksa_hls
from laksa_hls.errors import InputError
from tests.compiling import (
    assert_computes_reference,
    assert_dataflow_builds_again,
    compile_kernel,
    compile_text,
    kernel_path,
)
from tests.lowering.graph_text import process, region


def design(name):
    return laksa_hls.compile(kernel_path(name))


def test_a_while_loop_takes_its_own_trips():
    def steps(n):
        return 0 if n <= 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    starts, collatz = [0, 1, 2, 3, 6, 7, 27, 97], design("collatz")
    assert collatz.run(starts).tolist() == list(map(steps, starts))
    assert (collatz.report.timing.case, collatz.report.timing.worst) == ("best", None)


def test_data_decides_which_port_is_pulled():
    runs = [[-9, -2, 0, 1, 1, 5, 80, 90], [-50, -40, 1, 2, 3, 4, 6, 7]]
    assert design("merge").run(*runs).tolist() == sorted(runs[0] + runs[1])


def test_pushes_under_a_condition_make_a_packet():
    samples, positives = np.arange(32) % 7 - 3, design("positives")
    assert positives.run(samples).tolist() == (2 * samples[samples > 0]).tolist()
    assert [port.packet for port in positives.report.ports] == [None, True]


def test_feedback_starts_from_its_initial_tokens():
    samples, results = np.arange(40) * 50 - 999, [0] * 12
    for sample in samples:
        results.append(sample + (results[-12] >> 1))
    assert design("echo").run(samples[:, None]).ravel().tolist() == results[12:]


@pytest.mark.parametrize("name", ["collatz", "merge", "positives", "echo"])
def test_both_lower_levels_mean_the_same(name):
    assert_computes_reference(compilation := compile_kernel(name))
    assert_dataflow_builds_again(compilation)


def test_a_cycle_with_too_few_tokens_is_refused_with_those_that_it_needs():
    pairs = "%a = dfg.pull %x\n%b = dfg.pull %back\n%c = dfg.pull %back\n"
    pairs += "dfg.push %b to %y\ndfg.push %a to %back_in\ndfg.push %c to %back_in"
    first = "%zero = arith.constant 0 : i8\ndfg.push %zero to %out"
    text = process("pairs", "x: i8, back: i8", "y: i8, back_in: i8", pairs)
    text += process(
        "delay", "a: i8", "out: i8", "%v = dfg.pull %a\ndfg.push %v to %out", before=first
    )
    text += region(
        "top",
        "x: i8",
        "y: i8",
        "there: i8, back: i8",
        "pairs: x, back -> y, there",
        "delay: there -> back",
    )
    with pytest.raises(
        InputError, match="channel `back` starts with 1 token, and needs 2"
    ) as caught:
        compile_text(text)
    assert "dfg.channel" in text.splitlines()[caught.value.location.line - 1]


def test_a_channel_that_nothing_bounds_is_named():
    burst = """%n = dfg.pull %x
    %zero = arith.constant 0 : i8
    %one = arith.constant 1 : i8
    scf.while (%left = %n) : (i8) -> i8 {
      %more = arith.cmpi ne, %left, %zero : i8
      scf.condition(%more) %left : i8
    } do {
    ^bb0(%left: i8):
      dfg.push %left to %items
      %fewer = arith.subi %left, %one : i8
      scf.yield %fewer : i8
    }
    dfg.push %n to %count"""
    drain = burst.replace("%x", "%count").replace(
        "dfg.push %left to %items", "%item = dfg.pull %items"
    )
    text = process("burst", "x: i8", "items: i8, count: i8", burst)
    text += process("drain", "items: i8, count: i8", "y: i8", drain.replace("to %count", "to %y"))
    text += region(
        "top",
        "x: i8",
        "y: i8",
        "items: i8, count: i8",
        "burst: x -> items, count",
        "drain: items, count -> y",
    )
    with pytest.raises(InputError, match="channel `items` cannot be bounded"):
        compile_text(text)


HALVING = """
func.func @halve(%x: memref<1xi8> ATTRIBUTES, %y: memref<1xi8>) {
  %ten = arith.constant 10 : i8
  %two = arith.constant 2 : i8
  memref.copy %x, %y : memref<1xi8> to memref<1xi8>
  scf.while : () -> () {
    %v = affine.load %y[0] : memref<1xi8>
    %more = arith.cmpi sgt, %v, %ten : i8
    scf.condition(%more)
  } do {
    %v = affine.load %y[0] : memref<1xi8>
    %half = arith.divsi %v, %two : i8
    affine.store %half, %y[0] : memref<1xi8>
    scf.yield
  }
  return
}"""


def test_a_while_loop_may_carry_nothing():
    design = laksa_hls.compile(HALVING.replace("ATTRIBUTES", ""))
    assert design.run([[100], [7]], [[0], [0]]).tolist() == [[6], [7]]


def test_a_parameter_of_written_loops_is_refused():
    with pytest.raises(InputError, match=r"laksa\.parameter is not supported"):
        laksa_hls.compile(HALVING.replace("ATTRIBUTES", "{laksa.parameter = true}"))
