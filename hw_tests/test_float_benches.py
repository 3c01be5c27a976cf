"""Every testbench compares floats by the same rules."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from laksa_hls.backends.vectors import Vectors
from laksa_hls.errors import VerificationError
from laksa_hls.simulation import run_cpp, run_rtl
from tests.compiling import compile_text

COPY = "func.func @copy(%x: tensor<2x4xf32>) -> tensor<2x4xf32> { return %x : tensor<2x4xf32> }"
# The frames' largest finite magnitudes are 64 and 1, and come last.
FRAMES = np.array(
    [[[1.5, 0.0, np.nan, np.inf], [1e-45, -2, 3, -64]], [[0, 0.5, 0, 0], [0, 0, 0, 1]]], np.float32
)


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    """What the C++ and the RTL testbench say if they expect other values at some indices."""
    folder, compilation = tmp_path_factory.mktemp("copy"), compile_text(COPY)

    def run(changes, tolerance=0.0):
        expected = FRAMES.copy()
        for index, value in changes.items():
            expected[index] = value
        report = compilation.report.model_copy(update={"tolerance": tolerance})
        dataclasses.replace(compilation, report=report).write(folder, Vectors([FRAMES], [expected]))
        messages = []
        for engine in (run_cpp, run_rtl):
            try:
                engine(folder, report)
            except VerificationError as error:
                messages.append(error.message.partition(": ")[2])
        if messages:
            command = [sys.executable, folder / "tb/simulate.py", "protocol"]
            messages.append(
                json.loads(subprocess.run(command, capture_output=True).stdout)["error"]
            )
        return messages

    return run


def test_any_nan_equals_any_nan(complaints):
    assert complaints({(0, 0, 2): np.uint32(0xFF800123).view(np.float32)}) == []


@pytest.mark.sweep(every=6)
@pytest.mark.parametrize(
    ("index", "value", "message"),
    [
        ((0, 0, 1), -0.0, "[0, 1]: expected -0 (0x80000000), got 0 (0x00000000)"),
        ((0, 0, 0), 1.5000001, "[0, 0]: expected 1.50000012 (0x3fc00001), got 1.5 (0x3fc00000)"),
        ((0, 0, 3), np.nan, "[0, 3]: expected nan (0x7fc00000), got inf (0x7f800000)"),
    ],
)
def test_other_floats_are_compared_by_their_bits(complaints, index, value, message):
    assert complaints({index: value}) == [f"port out0, frame 0, index {message}"] * 3


def test_a_tolerance_is_a_share_of_the_frames_largest_magnitude(complaints):
    near = {(0, 0, 0): 2.5, (0, 1, 0): -0.5, (0, 1, 1): -3, (1, 0, 1): 0.5 + 1 / 64}
    assert complaints(near, 1 / 64) == []


@pytest.mark.sweep(every=8)
@pytest.mark.parametrize(
    ("index", "value", "place"),
    [
        ((0, 0, 0), 2.5001, "frame 0, index [0, 0]: expected 2.5"),
        ((1, 0, 1), 0.48, "frame 1, index [0, 1]: expected 0.4"),
        ((0, 0, 3), -np.inf, "frame 0, index [0, 3]: expected -inf"),
        ((0, 0, 2), 1, "frame 0, index [0, 2]: expected 1 "),
    ],
)
def test_a_tolerance_has_its_limits(complaints, index, value, place):
    messages = complaints({(0, 0, 1): 0.25, index: value}, 1 / 64)
    assert [place in message for message in messages] == [True] * 3
