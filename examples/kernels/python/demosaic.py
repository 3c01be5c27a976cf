"""Green plane of a Bayer image. The mask is as large as the frame, but has a period of two."""

import numpy as np

from laksa_hls.ops import u8

HEIGHT, WIDTH = 240, 320
IS_GREEN = np.indices((HEIGHT, WIDTH)).sum(axis=0) % 2 == 1


def demosaic(raw: u8[HEIGHT, WIDTH]) -> u8[HEIGHT, WIDTH]:
    framed = np.pad(raw, 1, mode="reflect")
    around = framed[:-2, 1:-1] + framed[2:, 1:-1] + framed[1:-1, :-2] + framed[1:-1, 2:]
    green = np.where(IS_GREEN, raw, (around + 2) >> 2)
    return green
