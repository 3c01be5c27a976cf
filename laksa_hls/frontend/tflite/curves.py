"""LiteRT's curves on 16-bit integers, as functions on tensors. Each result has 15 fraction bits.

It has two logistic functions and two hyperbolic tangents, which differ in their last bits: its
operators interpolate in a table, and the gates of its LSTMs use gemmlowp's series.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from laksa_hls.dialects.builtin import Integers
from laksa_hls.frontend.refusals import require
from laksa_hls.frontend.tflite.fixed_point import exponential, nearest, power_of_two, reciprocal
from laksa_hls.frontend.tracing.dtypes import i16
from laksa_hls.frontend.tracing.elementwise import where
from laksa_hls.frontend.tracing.indexing import take
from laksa_hls.frontend.tracing.tensor import Tensor, as_tensor

Curve = Callable[[NDArray[np.float64]], NDArray[np.float64]]

POINT = 15
ONE = (1 << POINT) - 1
"""As near as 16 bits come."""
_ENTRIES_PER_UNIT = 24
_ERROR_BITS = (10, 7, 3)
"""Of each of Newton's steps, for any operand."""


def gate_logistic(x: Tensor) -> Tensor:
    """gemmlowp's, for an `x` with 12 fraction bits."""
    upper = (_share(x, 12) << 1).clip(max=ONE)
    return where(x == 0, 1 << POINT - 1, where(x > 0, upper, ONE - upper)).astype(i16)


def gate_tanh(x: Tensor, integer_bits: int = 3) -> Tensor:
    """gemmlowp's, for an `x` with `15 - integer_bits` fraction bits."""
    require(0 <= integer_bits <= 6, f"LiteRT has no tanh of {integer_bits} integer bits")
    upper = ((_share(x, POINT - integer_bits - 1) - (1 << POINT - 2)) << 2).clip(max=ONE)
    return where(x == 0, 0, where(x > 0, upper, -upper)).astype(i16)


def _share(x: Tensor, fraction: int) -> Tensor:
    """`1 / (1 + exp(-abs(x)))`, with 14 fraction bits."""
    half = (exponential(-abs(x), fraction, POINT) + (1 << POINT)) >> 1
    return reciprocal(half, POINT, _ERROR_BITS)


def table_logistic(x: Tensor, scale: float) -> Tensor:
    """Of `x * scale`, as the operator LOGISTIC has it."""
    place = _place(x, scale, exact_powers=(-12,))
    upper = _between_entries(abs(place), 9, beyond=ONE << 10)
    rounded = where(place >= 0, upper, (1 << 25) - 1 - upper) + (1 << 9)
    return (rounded >> 10).astype(i16)


def table_tanh(x: Tensor, scale: float) -> Tensor:
    """Of `x * scale`, as the operator TANH has it: from the logistic of twice that."""
    place = _place(x, scale, exact_powers=(-12, -11))
    upper = _between_entries(abs(place), 8, beyond=0xFFFF << 8) - (1 << 23)
    rounded = where(place >= 0, upper, ~upper) + (1 << 7)
    return (rounded >> 8).astype(i16)


def _place(x: Tensor, scale: float, exact_powers: tuple[int, ...]) -> Tensor:
    """`x * scale * 3`, with 12 fraction bits."""
    power = power_of_two(scale)
    real, shift = (3 << 12) * (2.0**power if power in exact_powers else float(scale)), 0
    require(real < 1 << 16, "its input's scale is too large for 32-bit arithmetic")
    while real <= ONE / 2 and shift < 31:
        real, shift = 2 * real, shift + 1
    place: Tensor = (x * int(real) + (1 << shift >> 1)) >> shift
    return place


def _between_entries(place: Tensor, fraction: int, beyond: int) -> Tensor:
    """The logistic function, with `16 + fraction` fraction bits."""
    table = _logistic_table()
    starts, rises = np.append(table[:-1] << fraction, beyond), np.append(np.diff(table), 0)
    entry = (place >> fraction).clip(max=len(table) - 1)
    rise = take(as_tensor(rises, "rises"), entry) * (place & (1 << fraction) - 1)
    result: Tensor = take(as_tensor(starts, "starts"), entry) + rise
    return result


def _logistic_table() -> Integers:
    """Each entry is raised by half of what the chord behind it sags."""
    places = np.arange(256) + np.array([[0], [0.5], [1]])
    start, middle, end = (1 << 16) / (1 + np.exp(-places / _ENTRIES_PER_UNIT))
    return np.append(nearest(start + (middle - (start + end) / 2) / 2)[:-1], 0xFFFF)


def interpolated(curve: Curve, first: float, last: float, place: Tensor, name: str) -> Tensor:
    """`curve` from 512 chords, for a `place` from 0 at `first` to 65,535 at `last`."""
    table = _chords(curve, first, last)
    entry = place >> 7
    rise = take(as_tensor(np.diff(table), f"{name}_rises"), entry) * (place & 127)
    result: Tensor = take(as_tensor(table[:-1], f"{name}_starts"), entry) + ((rise + 64) >> 7)
    return result


def _chords(curve: Curve, first: float, last: float) -> Integers:
    """Each start is moved by half of its chord's error in the middle, with LiteRT's roundings."""
    samples = curve(np.linspace(first, last, 1025)) * (1 << POINT)
    ends, middles = nearest(samples[::2]), nearest(samples[1::2])
    errors = nearest((ends[:-1] + samples[2::2]) / 2) - middles
    table: Integers = np.minimum(ends - np.append(nearest(errors / 2), 0), ONE)
    return table
