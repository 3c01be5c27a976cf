"""Marks the outlines in colour video of any size up to 1080p."""

import numpy as np

from laksa_hls.ops import Parameter, kernel, u8, up_to


@kernel
def outlines(video: u8[up_to(1080), up_to(1920), 3], threshold: Parameter[u8]):
    grey = video @ np.array([77, 150, 29]) >> 8
    framed = np.pad(grey, 1, mode="edge")
    across = framed[1:-1, 2:] - framed[1:-1, :-2]
    down = framed[2:, 1:-1] - framed[:-2, 1:-1]
    is_outline = abs(across) + abs(down) > threshold
    marked = np.where(is_outline, 255, grey >> 1)
    return marked
