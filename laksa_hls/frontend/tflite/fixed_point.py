"""LiteRT's fixed-point arithmetic, in exact operators that arrays and traced tensors share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from laksa_hls.dialects.builtin import Integers
from laksa_hls.errors import InputError
from laksa_hls.frontend.tracing.dtypes import signed, unsigned
from laksa_hls.frontend.tracing.indexing import take
from laksa_hls.frontend.tracing.quantization import fixed_point
from laksa_hls.frontend.tracing.tensor import Tensor, as_tensor

Exact = TypeVar("Exact", bound=Any)
"""An array of int64, or a traced tensor."""


class Factor(NamedTuple):
    """`multiplier / 2**shift`, with a multiplier of 31 bits. There may be one for each channel."""

    multiplier: Integers
    shift: Integers

    @staticmethod
    def of(real: ArrayLike) -> "Factor":
        reals = np.asarray(real)
        if not np.all(abs(reals) < 2**30):
            raise InputError("its scales are too far apart for 32-bit arithmetic")
        multiplier, shift = fixed_point(abs(reals))
        return Factor(np.where(reals < 0, -multiplier, multiplier), shift)

    def shortened(self) -> "Factor":
        """With a multiplier of 15 bits."""
        multiplier = np.minimum((self.multiplier + (1 << 15)) >> 16, (1 << 15) - 1)
        return Factor(multiplier, self.shift - 16)


def power_of_two(scale: float) -> int | None:
    """The exponent, if LiteRT takes `scale` for such a power."""
    exponent = np.float32(math.log(scale)) * (1 / np.float32(math.log(2)))
    return round(exponent) if abs(exponent - round(exponent)) < np.float32(1e-3) else None


def nearest(real: ArrayLike) -> Integers:
    """Rounds halves away from zero, as C's `round` does. Saturates far beyond 32 bits."""
    fraction, whole = np.modf(np.clip(np.asarray(real, np.float64), -(2.0**40), 2.0**40))
    return np.asarray(whole + np.trunc(2 * fraction), np.int64)


def high_product(a: Exact, b: Any, point: int = 31) -> Exact:
    """The product of two numbers with `point` fraction bits. A half rounds up."""
    product: Exact = (a * b + (1 << (point - 1))) >> point
    return product


def shift_rounding(value: Exact, amount: int) -> Exact:
    """Shifts right. A half rounds away from zero."""
    shifted: Exact = (value + (1 << (amount - 1)) - (value < 0)) >> amount if amount else value
    return shifted


def multiply(value: Exact, factor: Factor) -> Exact:
    """Scales by one factor, and rounds twice."""
    left = max(31 - int(factor.shift), 0)
    product = high_product(value, int(factor.multiplier) << left)
    return shift_rounding(product, int(factor.shift) + left - 31)


def exponential(value: Exact, fraction: int = 26, point: int = 31) -> Exact:
    """From `fraction` bits, at most 0, to `point`: a series on the last quarter, then factors."""
    quarter = 1 << (fraction - 2)
    rest, quarters = value & (quarter - 1), ~value >> (fraction - 2)
    result: Any
    if isinstance(rest, Tensor):
        table = _series(np.arange(-quarter, 0) << (point - fraction), point)
        result = take(as_tensor(table, "last_quarter"), rest)
    else:
        result = _series((rest - quarter) << (point - fraction), point)
    for bit in range(min(point - fraction + 2, 7)):
        factor = _constant(math.exp(-(2.0**bit) / 4), point)
        result = np.where(quarters & (1 << bit), high_product(result, factor, point), result)
    if point - fraction > 5:
        result = np.where(value < -32 << fraction, 0, result)
    return cast(Exact, np.where(value == 0, (1 << point) - 1, result))


def _series(value: Integers, point: int) -> Integers:
    """The exponential from -1/4 to 0, about its middle."""
    x = value + (1 << (point - 3))
    square = high_product(x, x, point)
    tail = shift_rounding(high_product(square, square, point), 2) + high_product(square, x, point)
    series = x + shift_rounding(high_product(tail, _constant(1 / 3, point), point) + square, 1)
    centre = _constant(math.exp(-1 / 8), point)
    return np.minimum(centre + high_product(series, centre, point), (1 << point) - 1)


def reciprocal(half: Tensor, point: int, error_bits: Sequence[int]) -> Tensor:
    """`1 / half`, for a `half` from 0.5 to 1, with two fraction bits fewer than its `point`.

    The first estimate is within 1/17, and each of Newton's steps about squares that.
    """
    slope, offset = (_constant(real / 17, point - 2) for real in (32, 48))
    estimate = high_product(half, -slope, point) + offset
    for bits in error_bits:
        estimate = estimate.astype(unsigned(point))
        error = ((1 << (point - 2)) - high_product(half, estimate, point)).astype(signed(bits))
        estimate = estimate + (high_product(estimate, error, point) << 2)
    return estimate.astype(unsigned(point))


def _constant(real: float, point: int) -> int:
    return round(math.ldexp(real, point))
