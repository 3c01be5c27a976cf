"""Magnitude and phase of complex samples. Every step is elementwise, so one process does all."""

import numpy as np

from laksa_hls.ops import i16, i32

ANGLES = [round(np.arctan(2.0**-step) / np.pi * 2**15) for step in range(14)]


def cordic(real: i16[1024], imaginary: i16[1024]) -> tuple[i32[1024], i16[1024]]:
    left = real < 0
    x, y = np.where(left, -real, real), np.where(left, -imaginary, imaginary)
    angle = np.where(left, 2**15, 0)
    for step, turn in enumerate(ANGLES):
        above = y >= 0
        x, y = (
            np.where(above, x + (y >> step), x - (y >> step)),
            np.where(above, y - (x >> step), y + (x >> step)),
        )
        angle = np.where(above, angle + turn, angle - turn)
    magnitude, phase = x, angle.astype(np.int16)
    return magnitude, phase
