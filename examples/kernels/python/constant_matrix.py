"""One vector a cycle through a constant matrix: an adder graph, and nothing else."""

import numpy as np

from laksa_hls.ops import i8, i32

WEIGHTS = np.random.default_rng(0).integers(-128, 128, (16, 16))


def constant_matrix(x: i8[16]) -> i32[16]:
    y = x @ WEIGHTS
    return y
