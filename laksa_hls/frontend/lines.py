"""Replaces a rescaling, however it rounds, by the narrowest `(x * slope + offset) >> shift` that
gives the same result for every input.

A result has few bits, so few inputs tell two rescalings apart, and all of those are tried. What is
left needs far less than a 31-bit multiplier and two roundings.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from laksa_hls.dialects.builtin import Integers
from laksa_hls.frontend.tracing.elementwise import where
from laksa_hls.frontend.tracing.tensor import Tensor, as_tensor

Value = Any
"""A traced tensor, or an array."""
Clamp = tuple[Any, Any, int]
"""The least result and the greatest, perhaps of each channel; and the one that stands for 0."""

_ROOM = 1 << 61
"""Products and offsets stay below this, so that their sum fits 64 bits."""
_BITS_FOR_ONE_OFFSET = 4
"""A second offset costs a comparison and a choice, which a few more bits may save."""


@dataclass(frozen=True)
class Line:
    """`(sum(input * slope) + offset) >> shift`. Each array holds one number, or one a channel."""

    slopes: Sequence[Integers]
    offset: Integers
    negative_offset: Integers
    """For sums below `origin`, since LiteRT rounds a half away from zero."""
    origin: Integers
    shift: int

    def __call__(self, *inputs: Value) -> Tensor:
        slopes = [as_tensor(slope, "multiplier") for slope in self.slopes]
        total: Tensor = _weighted_sum(inputs, slopes)
        offset = as_tensor(self.offset, "offset")
        if not np.array_equal(self.offset, self.negative_offset):
            is_negative = total < as_tensor(self.origin, "origin")
            offset = where(is_negative, as_tensor(self.negative_offset, "negative_offset"), offset)
        return (total + offset) >> self.shift


@dataclass(frozen=True)
class Term:
    """An input, which counts for about `(sample - zero) * slope`."""

    samples: Integers
    zero: ArrayLike
    slope: ArrayLike


def fit_line(
    terms: Sequence[Term], results: Integers, clamp: Clamp, most_shift: int = 62
) -> Line | None:
    """A line that, once clamped, gives `results`. Axis 0 has the samples, and 1 any channels."""
    reach = sum(float(np.abs(t.samples).max()) * abs(np.asarray(t.slope)).max() for t in terms)
    reach += sum(abs(np.asarray(t.zero) * np.asarray(t.slope)).max() for t in terms) + 512
    low, high, zero_point = clamp
    with_two: Line | None = None
    for shift in range(min(most_shift + 1, int(_ROOM // reach).bit_length())):
        if with_two and shift > with_two.shift + _BITS_FOR_ONE_OFFSET:
            break
        slopes = [
            np.rint(np.ldexp(np.asarray(term.slope), shift)).astype(np.int64) for term in terms
        ]
        total = _weighted_sum([term.samples for term in terms], slopes)
        origin = _weighted_sum([term.zero for term in terms], slopes)
        lack = (results << shift) - total
        least = np.where(results > low, lack, -_ROOM)
        most = np.where(results < high, lack + (1 << shift) - 1, _ROOM)
        usual = (zero_point << shift) + (1 << shift >> 1) - origin

        if (offset := _between(usual, least, most, np.True_)) is not None:
            return Line(slopes, offset, offset, origin, shift)
        offset = _between(usual, least, most, total >= origin)
        negative_offset = _between(usual, least, most, total < origin)
        if offset is not None and negative_offset is not None:
            with_two = with_two or Line(slopes, offset, negative_offset, origin, shift)
    return with_two


def _weighted_sum(values: Sequence[Value], slopes: Sequence[Value]) -> Value:
    return reduce(add, (value * slope for value, slope in zip(values, slopes, strict=True)))


def _between(usual: Integers, least: Integers, most: Integers, among: ArrayLike) -> Integers | None:
    chosen = np.asarray(among, bool)
    low = least.max(axis=0, where=chosen, initial=-_ROOM)
    high = most.min(axis=0, where=chosen, initial=_ROOM)
    return np.asarray(np.clip(usual, low, high)) if np.all(low <= high) else None


class Staircase:
    """A function that never falls, known by where it steps. It may differ between channels.

    The zero point is added to what `function` gives.
    """

    def __init__(
        self, function: Callable[[Integers], Integers], span: tuple[int, int], clamp: Clamp
    ) -> None:
        self._centred, self._span, self._clamp = function, span, clamp
        shape = np.shape(function(np.array(span[0])))
        levels = np.arange(clamp[0] + 1, clamp[1] + 1).reshape(-1, *[1] * len(shape))
        below = np.full((len(levels), *shape), span[0] - 1)
        for bit in reversed(range((span[1] - span[0] + 1).bit_length())):
            trial = np.minimum(below + (1 << bit), span[1])
            below = np.where(self._at(trial) < levels, trial, below)
        self.steps: Integers = below + 1
        """The least input that reaches each level above the lowest."""

    def line(self, zero: ArrayLike, slope: ArrayLike) -> Line | None:
        """Both rise on either side of `zero`, so they are equal if they are so round each step."""
        ends = [
            np.broadcast_to(end, (1, *self.steps.shape[1:]))
            for end in (*self._span, zero, np.asarray(zero) - 1)
        ]
        samples = np.clip(np.concatenate([self.steps, self.steps - 1, *ends]), *self._span)
        return fit_line([Term(samples, zero, slope)], self._at(samples), self._clamp)

    def _at(self, inputs: Integers) -> Integers:
        low, high, zero_point = self._clamp
        return np.clip(self._centred(inputs) + zero_point, low, high)
