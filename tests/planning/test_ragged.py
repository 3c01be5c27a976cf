"""Parallelism that does not divide an extent, or the rows of a stream."""

from itertools import pairwise

import numpy as np
import pytest

from laksa_hls.ops import i8, u8
from tests.compiling import assert_computes_reference, assert_dataflow_builds_again
from tests.frontend.tracing.kernels import compile_kernel, kernel_of

WEIGHTS = np.random.default_rng(0).integers(-128, 128, (128, 64))


def cross(image):
    return (image[:-2, 1:-1] + image[2:, 1:-1] + image[1:-1, :-2] + image[1:-1, 2:]) >> 2


CASES = {
    "narrower result": (cross, u8[6, 640]),
    "wider input": (cross, u8[12, 642]),
    "prime rows": (lambda x: cross(np.pad(x, 1, "reflect")), u8[16, 101]),
    "prime rows, zeros": (lambda x: cross(np.pad(x, 1)), u8[16, 101]),
}


def compiled(name):
    return compile_kernel(kernel_of(*CASES[name]))


@pytest.mark.parametrize("name", CASES)
def test_rows_of_any_width_fill_the_port(name):
    compilation = compiled(name)
    report = compilation.report
    assert {port.lanes for port in report.ports} == {8}
    assert report.interval <= 1.02 * report.ports[0].beats
    assert_computes_reference(compilation)
    assert_dataflow_builds_again(compilation)


def test_speed_follows_the_budget():
    kernel = kernel_of(lambda x: x @ WEIGHTS, i8[64, 128])
    speeds = [compile_kernel(kernel, dsp=dsp, lut=1800).report.interval for dsp in (32, 40, 48)]
    assert all(faster < 0.9 * slower for slower, faster in pairwise(speeds))


@pytest.mark.parametrize(
    ("function", "pins"),
    [
        (lambda x: x[::-1].T + 1, {"y_add": {"lanes": 4}}),
        (lambda x: x[::-1].max(axis=0), {"y_max": {"parallel": 4}}),
    ],
)
def test_a_longer_loop_that_runs_backwards_stops_at_the_frames_start(function, pins):
    def kernel(x: i8[23, 3]):
        y = function(x)
        return y  # noqa: RET504

    compilation = compile_kernel(kernel, nodes=pins)
    assert_computes_reference(compilation)
    assert_dataflow_builds_again(compilation)
