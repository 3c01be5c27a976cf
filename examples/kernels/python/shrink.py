"""Bilinear scaling to two thirds. The positions are constant lists that only move forward."""

import numpy as np

from laksa_hls.ops import u8


def neighbours(results, sources):
    position = np.arange(results) * (sources - 1) * 256 // (results - 1)
    before = np.minimum(position >> 8, sources - 2)
    return before, position - 256 * before


def shrink(image: u8[120, 192]) -> u8[80, 128]:
    (top, down), (left, across) = neighbours(80, 120), neighbours(128, 192)
    rows = image[top] * (256 - down[:, None]) + image[top + 1] * down[:, None]
    mixed = rows[:, left] * (256 - across) + rows[:, left + 1] * across
    small = ((mixed + 2**15) >> 16).astype(np.uint8)
    return small
