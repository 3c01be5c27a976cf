"""Ranges of integers, and the range of each kind of exact operation's result."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from laksa_hls.dialects.builtin import MAX_WIDTH
from laksa_hls.dialects.lanes import Integers, Lanes


class Range(NamedTuple):
    """Both ends are included."""

    low: int
    high: int

    @staticmethod
    def of(values: Integers) -> "Range":
        return Range(int(values.min()), int(values.max()))

    @staticmethod
    def around(*numbers: int) -> "Range":
        return Range(min(numbers), max(numbers))

    @staticmethod
    def spanning(*ranges: "Range") -> "Range":
        return Range(min(span.low for span in ranges), max(span.high for span in ranges))

    @property
    def bits(self) -> int:
        return self.lanes().bits

    @property
    def is_wide(self) -> bool:
        """Whether no integer type of the source holds it."""
        return self.bits > MAX_WIDTH

    @property
    def fits_int64(self) -> bool:
        return self.low >= -(1 << 63) and self.high < 1 << 63

    def lanes(self, width: int = 1) -> Lanes:
        return Lanes.holding(self.low, self.high, width)

    def holds(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"


def result_range(kind: str, operands: Sequence[Range]) -> Range:
    a, b = operands[0], operands[-1]
    match kind:
        case "cast":
            return a
        case "select":
            return Range.spanning(*operands[1:])
        case "add":
            return Range(a.low + b.low, a.high + b.high)
        case "sub":
            return Range(a.low - b.high, a.high - b.low)
        case "min":
            return Range(min(a.low, b.low), min(a.high, b.high))
        case "max":
            return Range(max(a.low, b.low), max(a.high, b.high))
        case "mul":
            return corners(operator.mul, a, b)
        case "sum":
            terms = list(map(partial(corners, operator.mul), operands[::2], operands[1::2]))
            return Range(*map(sum, zip(*terms, strict=True)))
        case "shl":
            return corners(operator.lshift, a, b)
        case "shr":
            return corners(operator.rshift, a, b)
        case "div":
            return corners(lambda x, y: x // max(y, 1), a, b)
        case "rem":
            return Range(0, min(a.high, max(b.high - 1, 0)))
        case "and" if a.low >= 0 or b.low >= 0:
            return Range(0, min(side.high for side in (a, b) if side.low >= 0))
        case "xor" if b == (-1, -1):
            return Range(~a.high, ~a.low)
        case "and" | "or" | "xor":
            lanes = Range.spanning(a, b).lanes()
            return Range(lanes.low, lanes.high)
        case "lt":
            return Range(int(a.high < b.low), int(a.low < b.high))
        case "le":
            return Range(int(a.high <= b.low), int(a.low <= b.high))
    overlap = a.low <= b.high and b.low <= a.high
    return Range(0, 1) if overlap else Range(int(kind == "ne"), int(kind == "ne"))


def corners(function: Callable[[int, int], int], a: Range, b: Range) -> Range:
    """The range of a function that is monotonic in each argument."""
    return Range.around(*(function(x, y) for x in a for y in b))
