import numpy as np
import pytest

import laksa_hls
from laksa_hls import parse_text
from laksa_hls.errors import InputError
from laksa_hls.ports import Port
from laksa_hls.reference.graphs import evaluate_graph
from tests.compiling import kernel_path
from tests.lowering.graph_cases import CASES, TRIPLE
from tests.lowering.graph_text import compile_graph, region


@pytest.mark.parametrize(("name", "dtype"), [("upsample", np.int16), ("table_and_call", np.uint8)])
def test_results_have_the_port_s_type(name, dtype):
    assert compile_graph(CASES[name]).results([[3]])[0].dtype == dtype


def test_a_long_chain_needs_no_deep_recursion():
    names = ["a", *(f"c{link}" for link in range(299)), "b"]
    channels = ", ".join(f"{name}: i16" for name in names[1:-1])
    nodes = (f"triple: {names[link]} -> {names[link + 1]}" for link in range(300))
    compiled = compile_graph(TRIPLE + region("chain", "a: i16", "b: i16", channels, *nodes))
    assert int(compiled.results([[1]])[0][0]) % 2**16 == pow(3, 300, 2**16)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "expected 1 inputs, but there are 0"),
        ([[1, 2, 3]], "input a must hold 2 integers"),
        ([[1.0, 2.0]], "and the type float64"),
    ],
)
def test_wrong_inputs_are_refused(inputs, message):
    compiled = compile_graph(CASES["multi_rate"])
    with pytest.raises(InputError, match=message):
        evaluate_graph(compiled.written, compiled.ports, [[frame] for frame in inputs])


@pytest.mark.parametrize(
    ("elements", "message"), [(1, "run out in the middle of a firing"), (4, "6 elements, not 3")]
)
def test_ports_that_are_not_one_frame_are_refused(elements, message):
    compiled = compile_graph(CASES["multi_rate"])
    ports = [compiled.ports[0].model_copy(update={"shape": (elements,)}), compiled.ports[1]]
    with pytest.raises(InputError, match=message):
        evaluate_graph(compiled.written, ports, [[np.arange(elements)]])


def test_processes_of_a_cycle_take_turns_within_their_firings():
    """Each sample is a question to @double, whose answer @ask needs before it goes on."""
    ends = "inputs(%x: !dfg.output<i8>, %back: !dfg.output<i8>) outputs(%y: !dfg.input<i8>, %on: !dfg.input<i8>)"  # noqa: E501
    text = f"""
    dfg.process @ask {ends} {{
      dfg.loop {ends} {{
        affine.for %i = 0 to 3 {{
          %sample = dfg.pull %x : !dfg.output<i8>
          dfg.push %sample to %on : !dfg.input<i8>
          %answer = dfg.pull %back : !dfg.output<i8>
          dfg.push %answer to %y : !dfg.input<i8>
        }}
      }}
    }}
    dfg.process @double inputs(%a: !dfg.output<i8>) outputs(%b: !dfg.input<i8>) {{
      dfg.loop inputs(%a: !dfg.output<i8>) outputs(%b: !dfg.input<i8>) {{
        affine.for %i = 0 to 3 {{
          %question = dfg.pull %a : !dfg.output<i8>
          %twice = arith.addi %question, %question : i8
          dfg.push %twice to %b : !dfg.input<i8>
        }}
      }}
    }}
    dfg.region @top inputs(%x: !dfg.output<i8>) outputs(%y: !dfg.input<i8>) {{
      %on_write, %on = dfg.channel() : i8
      %back_write, %back = dfg.channel() : i8
      dfg.instantiate @double inputs(%on) outputs(%back_write)
        : (!dfg.output<i8>) -> (!dfg.input<i8>)
      dfg.instantiate @ask inputs(%x, %back) outputs(%y, %on_write)
        : (!dfg.output<i8>, !dfg.output<i8>) -> (!dfg.input<i8>, !dfg.input<i8>)
    }}"""
    ports = [Port(name=name, direction=name, shape=(3,), type="i8") for name in ("in", "out")]
    frames = np.arange(6).reshape(2, 3)
    *_, top = parse_text(text).ops
    np.testing.assert_array_equal(evaluate_graph(top, ports, [frames])[0], 2 * frames)

    push, pull = (
        line for line in text.splitlines(True) if "to %on" in line or "pull %back" in line
    )
    *_, top = parse_text(text.replace(push + pull, pull + push)).ops
    with pytest.raises(InputError, match="this feedback deadlocks"):
        evaluate_graph(top, ports, [frames])


def test_initial_tokens_last_from_frame_to_frame():
    samples, echoes = np.arange(40) * 50, [0] * 12
    for sample in samples:
        echoes.append((sample + echoes[-12]) >> 1)
    results = laksa_hls.compile(kernel_path("echo")).run(samples.reshape(-1, 1))
    np.testing.assert_array_equal(results.ravel(), samples + echoes[:40])
