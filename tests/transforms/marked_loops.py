"""A short way to write marked loops, and to check them."""

import re

import numpy as np

from laksa_hls import parse_text, print_module
from laksa_hls.driver.passes import run_passes
from laksa_hls.frontend.calls import inline_calls
from laksa_hls.frontend.named_ops import generalize_named_ops
from tests.running_memrefs import function_of, ports_of, run

MODES = ("pipeline-loops", "pipeline-loops{peel-epilogue=false annotate}")


def marked(text):
    """Spells out `<stage,order>`, `<>` for `laksa.pipeline`, and the memref type `M`."""
    text = re.sub(r"<(-?\d+),(-?\d+)>", r"{laksa.stage = \1, laksa.order = \2}", text)
    text = text.replace("}<>", ", laksa.pipeline}").replace("<>", "{laksa.pipeline}")
    return re.sub(r"\bM\b", "memref<16xi32>", text)


def function(body, results=""):
    constants = "\n".join(f"%c{k} = arith.constant {k} : index" for k in (0, 1, 2, 8))
    signature = f"(%a: M, %b: M, %x: i32, %n: index) -> ({results})"
    return marked(f"func.func @f{signature} {{\n{constants}\n{body}\n}}")


def loop(body, head="affine.for %i = 0 to 8"):
    return function(f"{head} {{\n{body}\n}} <>\nreturn")


def pipelined(text, passes="pipeline-loops"):
    module = parse_text(text, "loop.mlir")
    run_passes(module, passes)
    return print_module(module)


def results(text):
    """Of eight frames, in which `%n` goes from 0 to 7."""
    module = parse_text(text)
    inline_calls(module)
    generalize_named_ops(module)
    ports = [port for port in ports_of(function_of(module)) if port.direction == "in"]
    inputs = [np.random.default_rng(k).integers(-9, 9, (8, *p.shape)) for k, p in enumerate(ports)]
    return run(module, *inputs[:-1], np.arange(8))


def assert_keeps_results(text):
    expected = results(text)
    assert expected
    for passes in MODES:
        assert results(pipelined(text, passes)) == expected
