"""Takes the slowly changing mean out of an endless signal."""

import numpy as np

from laksa_hls.ops import i16, kernel, scan


@kernel
def dc_blocker(samples: i16[256]):
    def step(mean, sample):
        centred = sample - (mean >> 6)
        return (mean + centred).astype(np.int32), centred

    _, blocked = scan(step, np.int32(0), samples, keep=True)
    return blocked
