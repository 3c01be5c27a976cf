"""Float sums that may take any order, against sums of doubles."""

import numpy as np
import pytest

from laksa_hls.driver.program import expected_outputs, import_program
from laksa_hls.frontend.parser import parse_text
from tests.compiling import assert_dataflow_builds_again, compile_text

ROWS, TERMS = 64, 12
BODIES = {
    "rounded": "%p = arith.mulf %x, %y : f32\n%s = arith.addf %sum, %p fastmath<reassoc> : f32",
    "contracted": "%p = arith.mulf %x, %y fastmath<fast> : f32\n"
    "%s = arith.addf %sum, %p fastmath<fast> : f32",
    "fma": "%s = math.fma %x, %y, %sum fastmath<reassoc> : f32",
}
CASES = [
    ("rounded", 1, False),
    ("rounded", 4, True),
    ("rounded", TERMS, False),
    ("contracted", 3, True),
    ("fma", 2, False),
]


def dots_text(body, rows=ROWS, terms=TERMS):
    matrix, vector = f"tensor<{rows}x{terms}xf32>", f"tensor<{rows}xf32>"
    return f"""
    #all = affine_map<(i, k) -> (i, k)>
    func.func @dots(%a: {matrix}, %b: {matrix}, %c: {vector}) -> {vector} {{
      %0 = linalg.generic {{indexing_maps = [#all, #all, affine_map<(i, k) -> (i)>],
          iterator_types = ["parallel", "reduction"]}}
          ins(%a, %b : {matrix}, {matrix}) outs(%c : {vector}) {{
      ^bb0(%x: f32, %y: f32, %sum: f32):
        {BODIES[body]}
        linalg.yield %s : f32
      }} -> {vector}
      return %0 : {vector}
    }}"""


def compile_dots(body, at_once, flush):
    options = {"port_bits": 512, "interval": ROWS * TERMS // at_once}
    return compile_text(dots_text(body), flush_subnormals=flush, **options), options


def hard_operands(frames):
    """Rows of every size and spread, some with infinities, zeros and NaN."""
    random, shape = np.random.default_rng(0), (frames, ROWS, TERMS + 1)
    centres, spreads = random.integers(-135, 90, shape[:2]), random.choice([1, 8, 30], shape[:2])
    exponents = centres[..., None] + random.uniform(-1, 1, shape) * spreads[..., None]
    a = np.float32(random.choice([-1, 1], shape) * 2.0**exponents)
    b = np.float32(random.normal(size=a[..., 1:].shape))
    for array in (a, b):
        odd = random.random(array.shape) < 0.03
        array[odd] = random.choice([0, 0, 0, -0.0, np.inf, -np.inf, np.nan], odd.sum())
    return [np.ascontiguousarray(part) for part in (a[..., 1:], b, a[..., 0])]


@pytest.mark.parametrize(("body", "at_once", "flush"), CASES)
def test_a_sum_takes_a_tile_a_cycle_and_is_as_close_as_floats_are(body, at_once, flush):
    compilation, options = compile_dots(body, at_once, flush)
    report, inputs = compilation.report, hard_operands(frames=8)
    assert {loop.ii for process in report.processes for loop in process.loops} == {1}
    assert ("kernel.dot" in compilation.files["ir/2_dataflow.mlir"]) == (body != "rounded")
    assert_dataflow_builds_again(compilation, **options)

    program = import_program(parse_text(compilation.files["ir/3_scheduled.mlir"]))
    (actual,) = expected_outputs(program, report.ports, inputs)
    tiny = float(np.finfo(np.float32).tiny)
    with np.errstate(all="ignore"):
        a, b, c = (np.where(flush & (abs(x) < tiny), 0, x.astype(float)) for x in inputs)
        terms = np.concatenate([a * b, c[..., None]], axis=-1)
        exact, size = terms.sum(-1), abs(terms).sum(-1)
    finite, least = np.isfinite(exact), tiny * (1 if flush else 2**-23)
    np.testing.assert_array_equal(actual[~finite], exact[~finite])
    assert (abs(actual[finite] - exact[finite]) <= size[finite] * 2**-22 + TERMS * least).all()


def test_a_sum_of_whole_numbers_is_exact():
    compilation, _ = compile_dots("rounded", 4, flush=False)
    a, b = np.random.default_rng(0).integers(-300, 300, (2, 2, ROWS, TERMS)).astype(np.float32)
    program = import_program(parse_text(compilation.files["ir/3_scheduled.mlir"]))
    (actual,) = expected_outputs(program, compilation.report.ports, [a, b, a[..., 0]])
    np.testing.assert_array_equal(actual, (a * b).sum(-1) + a[..., 0])
