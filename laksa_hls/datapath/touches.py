"""Which words of a memory an access may touch, in which iterations."""

from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from laksa_hls.datapath.control import Control
from laksa_hls.dialects.lanes import Integers


class Touches(NamedTuple):
    iterations: Integers
    words: Integers | None
    """For each of them, a word for each lane of the address. None if data decides."""

    @staticmethod
    def of(control: Control, guard: SSAValue | None, address: SSAValue) -> "Touches":
        iterations = np.arange(control.iterations)
        if guard is not None and control.knows(guard):
            iterations = np.flatnonzero(control.trace(guard))
        words = control.trace(address)[iterations] if control.knows(address) else None
        return Touches(iterations, words)


def least_distance(earlier: Touches, later: Touches, least: int, period: int | None) -> int | None:
    """The fewest iterations, from `least` up, after which `later` may touch a word of `earlier`.

    With a `period`, the iterations repeat for ever. None if the two never meet.
    """
    if not len(earlier.iterations) or not len(later.iterations):
        return None
    laps = least // period + 1 if period else 0
    # A key orders touches by word, then by time. Keys of different words are over `reach` apart.
    reach = laps * (period or 0) + int(max(earlier.iterations[-1], later.iterations[-1])) + 1
    by_word = earlier.words is not None and later.words is not None

    def keys(touches: Touches) -> Integers:
        words = touches.words if by_word and touches.words is not None else np.zeros((1, 1))
        return (words.astype(np.int64) * (2 * reach + least) + touches.iterations[:, None]).ravel()

    past = np.sort(np.concatenate([keys(earlier) - lap * (period or 0) for lap in range(laps + 1)]))
    present = np.sort(keys(later))
    latest = np.searchsorted(past, present - least, side="right") - 1
    gaps = (present - past[latest])[latest >= 0]
    return int(gaps.min()) if len(gaps) and gaps.min() < reach else None
