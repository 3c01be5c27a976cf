"""LiteRT's fixed-point arithmetic, in exact operators that arrays and traced tensors share."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from laksa_hls.dialects.builtin import Integers
from laksa_hls.errors import InputError
from laksa_hls.frontend.tracing.quantization import fixed_point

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


def exponential(value: Integers) -> Integers:
    """From 26 fraction bits, at most 0, to 31: a series on the last quarter, and then factors."""
    quarter = 1 << 24
    rest = (value & (quarter - 1)) - quarter
    x = (rest << 5) + (1 << 28)
    square = high_product(x, x)
    tail = shift_rounding(high_product(square, square), 2) + high_product(square, x)
    series = x + shift_rounding(high_product(tail, _fraction(1 / 3)) + square, 1)
    centre = _fraction(math.exp(-1 / 8))
    result = centre + high_product(series, centre)
    for bit in range(7):
        factor = _fraction(math.exp(-(2.0**bit) / 4))
        result = np.where((rest - value) & (quarter << bit), high_product(result, factor), result)
    return np.where(value == 0, (1 << 31) - 1, result)


def _fraction(real: float) -> int:
    return round(real * 2**31)
