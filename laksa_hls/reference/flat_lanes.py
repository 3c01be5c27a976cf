"""The arithmetic of the `laksa` dialect, on values of which some lanes may be undefined."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Integers, Lanes, lanes_of

Mask = NDArray[np.bool_]


class Signal(NamedTuple):
    """A value in some iterations: iterations x lanes. A single row stands for them all."""

    numbers: Integers
    undefined: Mask | None = None
    """Of the same shape; None if every lane is defined."""

    @property
    def mask(self) -> Mask:
        return np.zeros(self.numbers.shape, bool) if self.undefined is None else self.undefined

    def at(self, row: int) -> "Signal":
        if len(self.numbers) == 1:
            return self
        rows = slice(row, row + 1)
        return signal(self.numbers[rows], None if self.undefined is None else self.undefined[rows])


Function = Callable[[Sequence[Signal]], Signal]

_KINDS: dict[str, Callable[..., Any]] = {
    "cast": lambda a: a,
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "min": np.minimum,
    "max": np.maximum,
    "shl": lambda a, b: a << b,
    "shr": lambda a, b: a >> b,
    "div": lambda a, b: a // np.maximum(b, 1),
    "rem": lambda a, b: a % np.maximum(b, 1),
    "eq": lambda a, b: a == b,
    "ne": lambda a, b: a != b,
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "select": lambda condition, a, b: np.where(condition != 0, a, b),
    "sum": lambda *operands: sum(a * b for a, b in zip(operands[::2], operands[1::2], strict=True)),
    "mac": lambda a, b, addend, less=0: (a - less) * b + addend,
}


def signal(numbers: Integers, undefined: Mask | None) -> Signal:
    return Signal(numbers, undefined if undefined is not None and undefined.any() else None)


def dtype_for(*types: Lanes) -> type:
    return np.int64 if all(lanes.bits - lanes.signed < 64 for lanes in types) else object


def wrap(numbers: Integers, lanes: Lanes) -> Integers:
    """The low bits of `numbers`, as `lanes` reads them."""
    dtype = dtype_for(lanes)
    if dtype is object or numbers.dtype == object:
        wrapped: Integers = (numbers.astype(object) - lanes.low) % (1 << lanes.bits) + lanes.low
        return wrapped.astype(dtype, copy=False)
    spare = 64 - lanes.bits
    return numbers << spare >> spare if lanes.signed else numbers & lanes.high


def compute(op: laksa.ComputeOp) -> Function:
    kind, result = op.kind.data, lanes_of(op.result)
    # int64 may overflow here, but only in bits that the result drops anyway.
    dtype = dtype_for(result, *map(lanes_of, op.inputs))

    def function(operands: Sequence[Signal]) -> Signal:
        outcome = _KINDS[kind](*(operand.numbers.astype(dtype, copy=False) for operand in operands))
        outcome = wrap(outcome.astype(np.int64) if outcome.dtype == bool else outcome, result)
        shape = (len(outcome), result.width)
        if outcome.shape != shape:
            outcome = np.broadcast_to(outcome, shape)
        if all(operand.undefined is None for operand in operands):
            return Signal(outcome)
        return signal(outcome, np.broadcast_to(_undefined(kind, result, operands), shape))

    return function


def _undefined(kind: str, result: Lanes, operands: Sequence[Signal]) -> Mask:
    masks = [operand.mask for operand in operands]
    if kind == "select":
        return masks[0] | np.where(operands[0].numbers != 0, masks[1], masks[2])
    if kind == "mac":
        a, b, addend, *less = operands
        if less:
            a = Signal(a.numbers - less[0].numbers, a.mask | less[0].mask)
        return _undefined("mul", result, [a, b]) | addend.mask
    undefined: Mask = reduce(np.logical_or, masks)
    if kind in ("and", "mul") or (kind == "or" and result.bits == 1):
        for operand, mask in zip(operands, masks, strict=True):
            decides = operand.numbers & 1 == 1 if kind == "or" else operand.numbers == 0
            undefined = undefined & ~(decides & ~mask)
    return undefined


def shuffle(op: laksa.ShuffleOp) -> Function:
    picks, dtype = op.positions, dtype_for(lanes_of(op.result))

    def pick(arrays: Sequence[Integers]) -> Integers:
        if len(arrays) == 1:
            return arrays[0][:, picks]
        rows = max(map(len, arrays))
        whole = [array if len(array) == rows else array.repeat(rows, axis=0) for array in arrays]
        return np.concatenate(whole, axis=1)[:, picks]

    def function(operands: Sequence[Signal]) -> Signal:
        numbers = pick([operand.numbers.astype(dtype, copy=False) for operand in operands])
        if all(operand.undefined is None for operand in operands):
            return Signal(numbers)
        return signal(numbers, pick([operand.mask for operand in operands]))

    return function
