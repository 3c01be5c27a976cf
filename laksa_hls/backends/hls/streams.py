"""The streams that carry a channel: one, or several side by side if its token is too wide."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from laksa_hls.dialects.lanes import Lanes
from laksa_hls.lowering.stages import MAX_TOKEN_BITS


class Stream(NamedTuple):
    name: str
    type: str
    depth: int
    storage: str
    lasts: bool = False
    """From one call of the kernel to the next."""


class Substream(NamedTuple):
    name: str
    type: str
    lanes: range
    """Those of the channel's token that it carries."""


def substreams(
    name: str, token: Lanes, type_of: Callable[[int], str], claim: Callable[[str], str]
) -> list[Substream]:
    """`type_of` gives the type of so many lanes."""
    count = math.ceil(token.width / (MAX_TOKEN_BITS // token.bits))
    cuts = (token.width * part // count for part in range(count + 1))
    return [
        Substream(
            claim(f"{name}_lanes{start}to{stop - 1}") if count > 1 else name,
            type_of(stop - start),
            range(start, stop),
        )
        for start, stop in itertools.pairwise(cuts)
    ]
