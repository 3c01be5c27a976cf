"""One process where one will do, and no more hardware than the program means."""

import numpy as np
import pytest

from laksa_hls.ops import i8, i16, i32, u8
from tests.compiling import assert_computes_reference, assert_dataflow_builds_again, compile_text
from tests.frontend.tracing.kernels import assert_matches, compile_kernel, kernel_of


def cordic(x, y):
    angle = 0
    for step in range(6):
        above = y >= 0
        x, y = (
            np.where(above, x + (y >> step), x - (y >> step)),
            np.where(above, y - (x >> step), y + (x >> step)),
        )
        angle = np.where(above, angle + (64 >> step), angle - (64 >> step))
    return x, angle


def butterflies(real, imaginary):
    for half in (4, 2):
        (a, b), (c, d) = (np.moveaxis(x.reshape(-1, 2, half), 1, 0) for x in (real, imaginary))
        turn = np.arange(half) + 1
        real = np.stack([a + b, (a - b) * turn - (c - d)], 1)
        imaginary = np.stack([c + d, (c - d) * turn + (a - b)], 1)
    return real, imaginary


def green(raw):
    framed = np.pad(raw, 1, mode="reflect")
    around = framed[:-2, 1:-1] + framed[2:, 1:-1] + framed[1:-1, :-2] + framed[1:-1, 2:]
    return np.where(np.indices(raw.shape).sum(0) % 2 == 1, raw, around >> 2)


def both_ways(x):
    """The sum needs all of `shared`, so its two elementwise readers cannot be one."""
    shared = x + 1
    return shared * 3, shared - shared.sum()


ROWS, COLUMNS = np.arange(13) * 18 // 13, np.arange(20) * 29 // 20
TILE = np.random.default_rng(0).integers(0, 255, (3, 5))

# Each function, its types, the width of its ports, and the most processes that it may take.
CASES = {
    "cordic": (cordic, [i8[24], i8[24]], 32, 1),
    "butterflies": (butterflies, [i8[16], i8[16]], 8, 8),
    "channels": (
        lambda x: np.stack([x >> 1, ~x & 255, x & 15], -1).astype(np.uint8),
        [u8[20]],
        24,
        1,
    ),
    "around a reduction": (both_ways, [i8[12]], 8, 5),
    "bayer": (green, [u8[41, 23]], 8, 2),
    "dither": (lambda x: x > np.tile(TILE, (7, 7))[:20, :32], [u8[20, 32]], 64, 1),
    "scaler": (
        lambda x: x[np.ix_(ROWS, COLUMNS)] - x[np.ix_(ROWS + 1, COLUMNS + 1)],
        [u8[18, 29]],
        8,
        2,
    ),
    "few runs": (lambda x: x[:, np.arange(45) * 48 // 45] + 1, [u8[3, 48]], 8, 2),
    "sort": (np.sort, [i8[2, 16]], 128, 1),
}


def compiled(name, **options):
    function, types, bits, _ = CASES[name]
    return compile_kernel(kernel_of(function, *types), **{"port_bits": bits, **options})


@pytest.mark.parametrize("name", CASES)
def test_it_is_right_and_has_few_processes(name):
    function, types, bits, most = CASES[name]
    assert_matches(function, *types)
    compilation = compiled(name)
    assert len(compilation.report.processes) <= most
    assert_computes_reference(compilation)
    assert_dataflow_builds_again(compilation, port_bits=bits)


def test_the_steps_of_a_python_loop_share_an_array():
    text = compiled("cordic").files["hls/kernel.cpp"]
    assert "above_steps[5]" in text
    assert "second_x" not in text


def test_a_pin_on_a_merged_node_holds_for_its_process():
    report = compiled("cordic", nodes={"y2": {"lanes": 1}}).report
    assert report.interval == 24


@pytest.mark.parametrize("name", ["bayer", "dither"])
def test_a_pattern_needs_no_header(name):
    assert "hls/kernel_weights.h" not in compiled(name).files


def test_a_forward_gather_holds_one_line_and_loses_no_cycle():
    compilation = compiled("scaler")
    assert "LineBuffer<" in compilation.files["hls/kernel.cpp"]
    assert compilation.report.interval == 18 * 29


@pytest.mark.long
def test_a_sorting_network_folds_to_its_port():
    narrow, wide = (
        compile_kernel(kernel_of(np.sort, u8[32]), port_bits=bits).report for bits in (32, 256)
    )
    assert (narrow.interval, wide.interval) == (8, 1)
    assert narrow.resources.lut < 0.7 * wide.resources.lut


# Each function, and whether it needs no float.
QUOTIENTS = {
    "to even": (lambda x: np.clip(np.round(x / 32), -128, 127), True),
    "by ten": (lambda x: np.round(x / 10), True),
    "by a negative number": (lambda x: np.ceil(x / -7), True),
    "halves up": (lambda x: np.floor(x * np.float32(0.1) + np.float32(0.5)), True),
    "toward zero": (lambda x: abs(x * 0.75) - x / 3, True),
    "compared": (lambda x: np.where(x / 9 >= 3.0, x / 4, -x / 6), True),
    "unsigned": (lambda x: np.round(x.astype(np.int16).astype(np.uint8) / 4), True),
    "rounded twice": (lambda x: np.round(x / 3 * 3 / 2), False),
    "an odd scale": (lambda x: np.round(x * np.float32(0.0123)), False),
    "too many bits": (lambda x: np.round(x * 4097 / 32), False),
}


@pytest.mark.sweep(every=6)
@pytest.mark.parametrize("name", QUOTIENTS)
def test_integers_stay_integers_where_that_is_exact(name):
    function, is_exact = QUOTIENTS[name]
    kernel = kernel_of(lambda x: function(x).astype(i32), i16[1 << 16])
    compilation = compile_kernel(kernel, port_bits=32)
    assert ("f32" not in compilation.files["ir/2_dataflow.mlir"]) == is_exact
    every = np.arange(-(1 << 15), 1 << 15)
    lowered = compile_text(compilation.files["ir/2_dataflow.mlir"], port_bits=32)
    (actual,) = lowered.reference([every[None]])
    np.testing.assert_array_equal(actual[0], function(np.float32(every)).astype(np.int32))
