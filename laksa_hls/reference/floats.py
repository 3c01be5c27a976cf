"""What each operation on `f32` computes, on whole arrays at once.

An `f32` is held as its 32 bits, sign-extended like an `i32`. Results that MLIR leaves undefined are
defined here as docs/operations.md lists them.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import f32
from xdsl.ir import Operation

from laksa_hls.dialects.arith import predicate_of
from laksa_hls.dialects.builtin import (
    Integers,
    bit_width,
    element_type_of,
    float_bits,
    float_values,
    sign_extend,
    zero_extend,
)

Floats: TypeAlias = NDArray[np.float32]


def evaluate_float_op(op: Operation, operands: Sequence[Integers]) -> Integers:
    """The result of one of `FLOAT_OPS`. The operands broadcast against each other."""
    name = op.name.partition(".")[2]
    if name == "sitofp":
        return float_bits(np.asarray(operands[0]).astype(np.float32))
    if name == "uitofp":
        unsigned = np.asarray(zero_extend(operands[0], bit_width(op.operands[0].type)))
        return float_bits(unsigned.astype(np.uint64).astype(np.float32))
    assert element_type_of(op.operands[0].type) == f32, "importing folds or refuses other floats"
    values = [float_values(operand, f32) for operand in operands]
    with np.errstate(all="ignore"):
        if name == "cmpf":
            return np.asarray(-_compare(predicate_of(op), *values).astype(np.int64))
        if name in ("fptosi", "fptoui"):
            return _to_integer(values[0], bit_width(op.results[0].type), signed=name == "fptosi")
        return float_bits(_ARITHMETIC[name](*values))


def _compare(predicate: str, a: Floats, b: Floats) -> NDArray[np.bool_]:
    unordered = np.asarray(np.isnan(a) | np.isnan(b))
    always = np.ones_like(unordered)
    whole = {"true": always, "false": ~always, "uno": unordered, "ord": ~unordered}
    if predicate in whole:
        return whole[predicate]
    return np.where(unordered, predicate.startswith("u"), _RELATIONS[predicate[1:]](a, b))


def _to_integer(values: Floats, width: int, *, signed: bool) -> Integers:
    low, limit = (-(1 << width - 1), 1 << width - 1) if signed else (0, 1 << width)
    whole = np.trunc(np.where(np.isnan(values), 0, values).astype(np.float64))
    too_large = whole >= float(limit)
    dtype = np.int64 if signed else np.uint64
    inside = np.where(too_large, 0, np.maximum(whole, float(low))).astype(dtype)
    return sign_extend(np.where(too_large, dtype(limit - 1), inside).astype(np.int64), width)


def _maximum(a: Floats, b: Floats) -> Any:
    """Unlike NumPy's, it puts -0 below +0."""
    return np.where(np.isnan(a) | (a > b) | ((a == b) & np.signbit(b)), a, b)


def _minimum(a: Floats, b: Floats) -> Any:
    return np.where(np.isnan(a) | (a < b) | ((a == b) & np.signbit(a)), a, b)


def _ignoring_nan(choose: Callable[[Floats, Floats], Any]) -> Callable[[Floats, Floats], Any]:
    return lambda a, b: np.where(np.isnan(a), b, np.where(np.isnan(b), a, choose(a, b)))


_RELATIONS: dict[str, Callable[..., Any]] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "negf": np.negative,
    "absf": np.abs,
    "sqrt": np.sqrt,
    "maximumf": _maximum,
    "minimumf": _minimum,
    "maxnumf": _ignoring_nan(_maximum),
    "minnumf": _ignoring_nan(_minimum),
}
