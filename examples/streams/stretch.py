"""Spreads an image's grey levels evenly, by a table that is computed from its histogram."""

import numpy as np

from laksa_hls.ops import kernel, u8


@kernel
def stretch(image: u8[32, 64]):
    darker = np.cumsum(np.bincount(image.ravel(), minlength=256))
    curve = np.minimum(darker >> 3, 255)
    stretched = curve[image]
    return stretched
