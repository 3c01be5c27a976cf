"""Nearest-neighbour and bilinear resizing."""

import itertools
import math
from functools import reduce
from operator import add

import numpy as np

from laksa_hls.dialects.builtin import Integers
from laksa_hls.frontend.refusals import require
from laksa_hls.frontend.resampling import blended, picked, weighed
from laksa_hls.frontend.tflite.fixed_point import nearest, shift_rounding
from laksa_hls.frontend.tflite.layer import Layer, checked_shape
from laksa_hls.frontend.tracing.dtypes import u8
from laksa_hls.frontend.tracing.shaping import concatenate, remap, repeat
from laksa_hls.frontend.tracing.tensor import Tensor
from laksa_hls.quantizers import Array

_MAX_SIZE = 1 << 16
_MAX_PIECES = 64
_POINT = 10
"""The fraction bits of a place between two elements."""


def nearest_neighbour(layer: Layer) -> Tensor:
    x, sizes = layer.tensor(rank=4), _sizes(layer)
    for axis, size in enumerate(sizes, 1):
        x = _resize(x, axis, size, *_alignment(layer))
    return x


def bilinear(layer: Layer) -> Tensor:
    """In fixed point, and one axis at a time, since nothing is rounded until the end."""
    x, sizes, point = layer.tensor(rank=4), _sizes(layer), 0
    aligned, centred = _bilinear_alignment(layer)
    for axis, size in enumerate(sizes, 1):
        old = x.shape[axis]
        rise, run = _ratio(old, size, aligned)
        step = ((rise << _POINT) + run // 2) // run
        places = np.arange(size) * step + centred * (step // 2 - (1 << _POINT - 1))
        below, shares = np.divmod(places.clip(0, (old - 1) << _POINT), 1 << _POINT)
        if not shares.any():
            x = picked(x, axis, below)
            continue
        unit = int(np.gcd.reduce(shares, initial=1 << _POINT))
        one = (1 << _POINT) // unit
        x = blended(x, axis, below, np.minimum(below + 1, old - 1), shares // unit, one)
        point += one.bit_length() - 1
    return shift_rounding(x, point)


def bilinear_in_floats(layer: Layer) -> Tensor:
    """With LiteRT's order of operations. It takes `uint8` through floats too."""
    x, sizes = layer.tensor(rank=4), _sizes(layer)
    rows, columns = (
        _neighbours(x.shape[axis], size, *_bilinear_alignment(layer))
        for axis, size in enumerate(sizes, 1)
    )
    lines = [weighed(picked(x, 1, sources), 1, weights) for sources, weights in rows]
    corners = (
        weighed(picked(line, 2, sources), 2, weights)
        for sources, weights in columns
        for line in lines
    )
    total: Tensor = reduce(add, corners)
    return total if layer.is_float else (total + 0.5).astype(u8)


def _neighbours(old: int, size: int, aligned: bool, centred: bool) -> list[tuple[Integers, Array]]:
    """On either side of each place: where, and with what weight."""
    places = _places(old, size, aligned, centred) - np.float32(centred / 2)
    below = np.floor(places).clip(0, old - 1)
    above, shares = np.ceil(places).clip(0, old - 1), places - below
    return [(below.astype(np.int64), 1 - shares), (above.astype(np.int64), shares)]


def _sizes(layer: Layer) -> list[int]:
    (batch, *olds, channels), sizes = layer.tensor(rank=4).shape, layer.numbers(1, 2)
    checked_shape((batch, *sizes, channels))
    checked_shape((batch, sizes[0], olds[1], channels))
    require(max(sizes) <= _MAX_SIZE, f"the size {sizes} is too large")
    return sizes


def _alignment(layer: Layer) -> tuple[bool, bool]:
    return layer.options["align_corners"], layer.options["half_pixel_centers"]


def _bilinear_alignment(layer: Layer) -> tuple[bool, bool]:
    require(not all(_alignment(layer)), "it has both `align_corners` and `half_pixel_centers`")
    return _alignment(layer)


def _ratio(old: int, size: int, aligned: bool) -> tuple[int, int]:
    return (old - 1, size - 1) if aligned and size > 1 else (old, size)


def _places(old: int, size: int, aligned: bool, centred: bool) -> Array:
    rise, run = np.array(_ratio(old, size, aligned), np.float32)
    return np.asarray((np.arange(size) + centred / 2).astype(np.float32) * (rise / run))


def _resize(x: Tensor, axis: int, size: int, aligned: bool, centred: bool) -> Tensor:
    """To the nearest neighbour, by affine subscripts."""
    old, places = x.shape[axis], np.arange(size)
    (rise, run), reals = _ratio(old, size, aligned), _places(old, size, aligned, centred)
    sources = np.minimum(nearest(reals) if aligned else reals.astype(np.int64), old - 1)
    if size % old == 0 and np.array_equal(sources, places // (size // old)):
        return repeat(x, size // old, axis)

    # LiteRT finds places in float32, which may miss a whole number. Each miss starts a piece.
    common = math.gcd(rise, run)
    rise, run = rise // common, run // common
    exact = (rise * centred + run * aligned) // 2
    choices = {lead: sources - (places * rise + lead) // run for lead in (exact, exact - 1)}
    lead, misses = min(choices.items(), key=lambda choice: _changes(choice[1]))
    require(_changes(misses) < _MAX_PIECES, f"the ratio {size}/{old} rounds too irregularly")
    cuts = [0, *(np.flatnonzero(np.diff(misses)) + 1).tolist(), size]
    pieces = [
        _piece(x, axis, stop - start, rise, lead + start * rise + int(misses[start]) * run, run)
        for start, stop in itertools.pairwise(cuts)
    ]
    return concatenate(pieces, axis)


def _changes(values: Integers) -> int:
    return int(np.count_nonzero(np.diff(values)))


def _piece(x: Tensor, axis: int, size: int, rise: int, lead: int, run: int) -> Tensor:
    shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
    return remap(
        x, shape, lambda *at: [*at[:axis], (at[axis] * rise + lead) // run, *at[axis + 1 :]]
    )
