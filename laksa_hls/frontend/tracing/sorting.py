"""Sorts and medians."""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from xdsl.dialects import arith

from laksa_hls.dialects.builtin import MAX_WIDTH
from laksa_hls.frontend.tracing import reductions
from laksa_hls.frontend.tracing.calls import implements
from laksa_hls.frontend.tracing.elementwise import maximum, minimum, unchanged, where
from laksa_hls.frontend.tracing.nodes import Access, Compute, Reduction, loops
from laksa_hls.frontend.tracing.points import raw
from laksa_hls.frontend.tracing.shaping import (
    axes_of,
    check_fixed,
    moveaxis,
    reshape,
    stack,
    transpose,
)
from laksa_hls.frontend.tracing.tensor import Axes, Operand, Tensor, as_tensor, derive

_LARGEST_NETWORK = 32
"""For the middle elements alone, a network is smaller than ranking. But it cannot be folded."""
_LARGEST_WINDOW = 128
"""Ranking needs a stream of all the windows, where a network reads each one's taps."""
_MOST_PLANES = 8
"""So few planes are sorted as they pass side by side, where ranking would hold them twice."""
_LEAST_MERGED = 16
"""Ranking takes as many comparisons for each element as there are elements."""


@implements(np.sort)
def sort(x: Operand, axis: int = -1) -> Tensor:
    """In rising order, with NaNs last."""
    x = as_tensor(x)
    (along,) = axes_of(x, axis)
    check_fixed(x, axis, "sorting")
    if x.node.range and x.shape[along] <= min(_MOST_PLANES, math.prod(x.shape[along + 1 :])):
        return stack(_network(x, [along]), along)
    rows, count = moveaxis(x, along, -1), x.shape[along]
    is_merged = x.node.range and count >= _LEAST_MERGED and count.bit_count() == 1
    return moveaxis(_merged(rows) if is_merged else _ranked(rows, range(count)), -1, along)


@implements(np.median)
def median(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The middle element. Of an even count, the mean of two, as an `f32`."""
    x = as_tensor(x)
    gone = axes_of(x, axis)
    check_fixed(x, axis, "a median")
    count = math.prod(x.shape[dim] for dim in gone)
    middle = range((count - 1) // 2, count // 2 + 1)
    if count <= (_LARGEST_WINDOW if x.node.stream_size < x.size else _LARGEST_NETWORK):
        picked = _network(x, gone)[middle.start : middle.stop]
    else:
        rows = transpose(x, [*(dim for dim in range(x.ndim) if dim not in gone), *gone])
        ranked = _ranked(reshape(rows, (*rows.shape[: -len(gone)], count)), middle)
        picked = [ranked[..., place] for place in range(len(middle))]
        if x.node.range is None:
            picked[0] = where(reductions.any(x != x, axis), math.nan, picked[0])
    found = Tensor(picked[0].node, x.dtype) if count % 2 else (picked[0] + picked[1]) / 2
    return reductions.kept(found, x, axis, keepdims)


def _ranked(x: Tensor, wanted: range) -> Tensor:
    """The elements of these ranks along the last axis, by two reductions that can be tiled."""
    span, positions = x.node.range, as_tensor(np.arange(x.shape[-1]))
    bits = (x.shape[-1] - 1).bit_length()
    if span and span.bits + bits < MAX_WIDTH:
        keys = (raw(x) << bits) | positions
        is_before = keys[..., None, :] < keys[..., None]
    else:
        other, own, is_earlier = x[..., None, :], x[..., None], positions < positions[:, None]
        is_before = where(is_earlier, other <= own, other < own)
        if span is None:
            is_before = is_before | (own != own) & (is_earlier | (other == other))
    is_wanted = reductions.sum(is_before, -1)[..., None, :] == np.array(wanted)[:, None]
    if span is None:
        return reductions.max(where(is_wanted, x[..., None, :], -math.inf), -1)
    chosen = where(is_wanted, x[..., None, :], 0)
    reduction = Reduction(x.shape[-1:], arith.OrIOp, Access(as_tensor(0).node, ()))
    compute = Compute((Access(chosen.node, loops(chosen.ndim)),), unchanged, None, reduction)
    return derive(compute, chosen.shape[:-1], span, x.dtype)


def _merged(x: Tensor) -> Tensor:
    """A bitonic sort of the last axis. Each stage works on pairs, as many at once as are needed."""
    merged, count = x, x.shape[-1]
    for level in range(count.bit_length() - 1):
        for gap in (1 << level - halvings for halvings in range(level + 1)):
            pairs = reshape(merged, (-1, count // (2 * gap), 2, gap))
            first, second = pairs[:, :, 0], pairs[:, :, 1]
            falls = np.arange(pairs.shape[1])[:, None] * gap >> level & 1 == 1
            swaps = _called("swaps", (first > second) ^ as_tensor(falls, "falls"))
            front, back = where(swaps, second, first), where(swaps, first, second)
            merged = _called("stage", stack([_called("front", front), _called("back", back)], 2))
    return reshape(merged, x.shape)


def _called(name: str, x: Tensor) -> Tensor:
    x.node.name, x.node.name_depth = name, sys.maxsize
    return x


def _network(x: Tensor, axes: Sequence[int]) -> list[Tensor]:
    """The elements along `axes`, in rising order. One NaN makes them all NaN."""
    extents = [x.shape[axis] for axis in axes]
    places = (dict(zip(axes, at, strict=True)) for at in np.ndindex(*extents))
    items = [x[tuple(at.get(axis, slice(None)) for axis in range(x.ndim))] for at in places]
    for i, j in _merge_exchanges(len(items)):
        items[i], items[j] = minimum(items[i], items[j]), maximum(items[i], items[j])
    return items


def _merge_exchanges(count: int) -> Iterator[tuple[int, int]]:
    """The comparators of Batcher's odd-even merge sort."""
    for level in range((count - 1).bit_length()):
        run = 1 << level
        for gap in (run >> halvings for halvings in range(level + 1)):
            for i in range(gap % run, count - gap):
                if (i - gap % run) // gap % 2 == 0 and i // (2 * run) == (i + gap) // (2 * run):
                    yield i, i + gap
