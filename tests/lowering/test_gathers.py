"""Constant gathers are a buffer and a table, or wires, and sorts are two reductions."""

import re

import numpy as np
import pytest

from laksa_hls.errors import InputError
from laksa_hls.ops import boolean, f32, i8, i64, u8
from tests.compiling import assert_computes_reference, assert_dataflow_builds_again, compile_text
from tests.frontend.tracing.kernels import assert_matches, compile_kernel, kernel_of, run

RNG = np.random.default_rng(0)
ORDER, SHORT = RNG.permutation(1000), RNG.permutation(12)
BLOCKS = np.concatenate([RNG.permutation(20) + start for start in range(0, 1000, 20)])
PICKS = RNG.integers(-12, 12, (3, 7))

CASES = {
    "interleaver": (lambda x: x[ORDER], u8[1000]),
    "block interleaver": (lambda x: x[BLOCKS], u8[1000]),
    "rows": (lambda x: x[SHORT], i8[12, 8]),
    "columns": (lambda x: x[:, PICKS] + 1, i8[5, 12]),
    "both": (lambda x: x[SHORT][:, PICKS[0]], i8[12, 12]),
    "of a pad": (lambda x: np.pad(x, 1, constant_values=9)[SHORT], i8[10]),
    "of a resize": (lambda x: np.repeat(x, 3)[PICKS], i8[4]),
    "even places": (lambda x: x[2 * SHORT + 1], f32[25]),
    "into a product": (lambda x: x[SHORT] @ PICKS[:, :4].reshape(12, 1), i8[12]),
    "long runs": (lambda x: x[[0] * 6 + [*range(11, -1, -1)]], i8[12, 2]),
    "many slices": (
        lambda x: np.concatenate([x[:, i : i + 3] for i in ORDER[:40]], 1),
        u8[2, 1002],
    ),
    "many elements": (lambda x: np.stack([x[i] for i in ORDER[:200]]), u8[1000]),
    "wide reflection": (lambda x: np.pad(x, 1000, "reflect"), u8[4]),
    "wide wrap": (lambda x: np.pad(x, 40, "wrap"), u8[3, 4]),
    "sort": (np.sort, u8[64]),
    "sort of equals": (np.sort, boolean[2, 9]),
    "sort of wide numbers": (lambda x: np.sort(x, 0), i64[9, 2]),
    "sort of planes": (lambda x: np.sort(x, 0), i8[3, 8]),
    "median": (lambda x: np.median(x, (0, 2)), i8[6, 2, 10]),
}

SHUFFLE = """func.func @shuffle(%x: tensor<6x4xi8>, %p: tensor<5xi32>) -> tensor<5x4xi8> {
  %rows = arith.constant dense<[4, 0, 9, -3, 1]> : tensor<5xi32>
  %empty = tensor.empty() : tensor<5x4xi8>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%rows : tensor<5xi32>) outs(%empty : tensor<5x4xi8>) {
  ^bb0(%row: i32, %old: i8):
    %i = arith.index_cast %row : i32 to index
    %j = linalg.index 1 : index
    %element = tensor.extract %x[%i, %j] : tensor<6x4xi8>
    linalg.yield %element : i8
  } -> tensor<5x4xi8>
  return %y : tensor<5x4xi8>
}"""


def compiled(name, **options):
    return compile_kernel(kernel_of(*CASES[name]), **options)


@pytest.mark.parametrize("name", CASES)
def test_the_trace_matches_numpy(name):
    assert_matches(*CASES[name])


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("port_bits", [8, 64])
@pytest.mark.parametrize("name", CASES)
def test_both_levels_compute_the_reference(name, port_bits):
    compilation = compiled(name, port_bits=port_bits)
    assert_computes_reference(compilation)
    assert_dataflow_builds_again(compilation, port_bits=port_bits)


@pytest.mark.parametrize("name", ["interleaver", "wide reflection", "many elements"])
def test_a_gather_is_one_buffer(name):
    compilation = compiled(name)
    assert len(compilation.report.processes) <= 4
    assert len(re.findall("(Ring|Line)Buffer<", compilation.files["hls/kernel.cpp"])) == 1


def test_an_interleaver_within_blocks_holds_only_a_few_of_them():
    compilation = compiled("block interleaver")
    assert "RingBuffer<ap_uint<8>, Banks<64>," in compilation.files["hls/kernel.cpp"]
    assert compilation.report.interval <= 1020


def test_a_short_gather_keeps_up_with_the_ports():
    report = compile_kernel(kernel_of(lambda x: x[..., [0, 2, 1, 3]], u8[16, 16, 4])).report
    assert report.interval == 16 * 16 * 4 // 8


def test_nans_are_sorted_last_and_spoil_a_median():
    frames = RNG.normal(size=(2, 51)).astype(np.float32)
    frames[0, [3, 4, 9, 20, 21]] = [np.nan, np.inf, -np.inf, -np.nan, frames[0, 0]]
    kernel = kernel_of(lambda x: (np.sort(x), np.median(x)), f32[51])
    ranked, middle = run(kernel, frames)
    np.testing.assert_array_equal(ranked, np.sort(frames))
    np.testing.assert_array_equal(middle, np.median(frames, 1))


def test_mlir_gathers_at_constant_indices_which_are_clamped():
    compilation = compile_text(SHUFFLE)
    vectors = compilation.vectors()
    np.testing.assert_array_equal(vectors.outputs[0], vectors.inputs[0][:, [4, 0, 5, 0, 1]])
    assert_computes_reference(compilation)


def test_indices_that_arrive_at_run_time_are_refused():
    with pytest.raises(InputError, match=r"kernel.mlir:10:.*known at compile time"):
        compile_text(SHUFFLE.replace("ins(%rows", "ins(%p"))


def test_a_table_of_the_wrong_length_is_refused():
    text = compiled("rows", port_bits=8).files["ir/2_dataflow.mlir"]
    with pytest.raises(InputError, match="a window's table has, for each loop, its trips or 1"):
        compile_text(text.replace("0 to 12", "0 to 11", 1))
