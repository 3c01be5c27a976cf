"""What each kind of `laksa.compute` gives on known numbers."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from laksa_hls.dialects.lanes import Integers, Lanes
from laksa_hls.dialects.ranges import Range as Range
from laksa_hls.dialects.ranges import result_range as result_range

_FUNCTIONS: dict[str, Callable[..., Integers]] = {
    "cast": lambda value: value,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "min": np.minimum,
    "max": np.maximum,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "div": np.floor_divide,
    "rem": np.remainder,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "select": np.where,
    "sum": lambda *operands: reduce(np.add, map(np.multiply, operands[::2], operands[1::2])),
}


def compute(kind: str, operands: Sequence[Integers]) -> Integers:
    ranges = [Range.of(operand) for operand in operands]
    small = all(bounds.fits_int64 for bounds in (*ranges, result_range(kind, ranges)))
    dtype = np.int64 if small else object
    result = _FUNCTIONS[kind](*(operand.astype(dtype, copy=False) for operand in operands))
    return result.astype(np.int64, copy=False) if small else compact(result)


def wrap(values: Integers, lanes: Lanes) -> Integers:
    if lanes.holds(*Range.of(values)):
        return values
    if lanes.bits > 62:
        values = values.astype(object)
    mask = (1 << lanes.bits) - 1
    return compact((((values & mask) - lanes.low) & mask) + lanes.low)


def compact(values: Integers) -> Integers:
    return values.astype(np.int64, copy=False) if Range.of(values).fits_int64 else values
