import numpy as np
import pytest

from laksa_hls.errors import InputError
from laksa_hls.reference.graphs import evaluate_graph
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
