"""A layer whose sums are divided and rounded, as NumPy users write it. No float is needed."""

import numpy as np

from laksa_hls.ops import i8

WEIGHTS = np.random.default_rng(3).integers(-7, 8, (8, 32))


def round_even(x: i8[8]) -> i8[32]:
    y = np.clip(np.round((x @ WEIGHTS) / 32), -128, 127).astype(np.int8)
    return y
