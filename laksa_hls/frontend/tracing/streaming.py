"""Takes tensors of fixed size into loops, and out of them."""

import math

from laksa_hls.frontend.tracing.dtypes import Shape
from laksa_hls.frontend.tracing.nodes import Streamed
from laksa_hls.frontend.tracing.sizes import Size, Sizes, fixed_length
from laksa_hls.frontend.tracing.tensor import Tensor, derive

MOST_AT_HAND = 16
"""Elements that one trip of a loop takes together, such as a pixel's channels."""


def streamed_rank(shape: Shape, least: int) -> int:
    """How many axes a loop goes along, if it must go along the first `least`."""
    ranks = range(least, len(shape) + 1)
    return next(rank for rank in ranks if math.prod(shape[rank:]) <= MOST_AT_HAND)


def fixed_sizes(shape: Shape, rank: int) -> Sizes:
    lengths = (fixed_length(axis, extent) for axis, extent in enumerate(shape[:rank]))
    return (*map(Size.of, lengths), *[None] * (len(shape) - rank))


def streamed(x: Tensor, rank: int, shape: Shape | None = None) -> Tensor:
    """With loops along its first `rank` axes, after taking another `shape` if one is given."""
    if x.node.sizes:
        return x
    shape = shape or x.shape
    return derive(Streamed(x.node), shape, x.node.range, x.dtype, fixed_sizes(shape, rank))
