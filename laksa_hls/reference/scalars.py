"""The commonest operations on Python integers, which is many times faster than NumPy on scalars.

`integers.py` and `floats.py` define what they compute.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects import arith
from xdsl.dialects.builtin import Float32Type, IndexType, IntegerType
from xdsl.ir import Operation
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from laksa_hls.dialects.arith import constant_array
from laksa_hls.dialects.builtin import MAX_WIDTH, bit_width

Function: TypeAlias = Callable[..., int]

_ON_SIGNED: dict[str, Function] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": min,
    "maxsi": max,
    "absi": abs,
    "floordivsi": lambda a, b: a // b if b else 0,
    "ceildivsi": lambda a, b: -(-a // b) if b else 0,
    "shrsi": lambda a, b: a >> (MAX_WIDTH if b < 0 else b),
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
    "select": lambda condition, a, b: a if condition else b,
    "extsi": int,
    "trunci": int,
    "index_cast": int,
}
_ON_UNSIGNED: dict[str, Function] = {
    "divui": lambda a, b: a // b if b else 0,
    "remui": lambda a, b: a % b if b else a,
    "minui": min,
    "maxui": max,
    "shli": lambda a, b: a << min(b, MAX_WIDTH),
    "shrui": operator.rshift,
    "ult": operator.lt,
    "ule": operator.le,
    "ugt": operator.gt,
    "uge": operator.ge,
    "extui": int,
    "index_castui": int,
}
_ON_FLOATS: dict[str, Callable[[float, float], float]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
}
_AFFINE: dict[AffineBinaryOpKind, Function] = {
    AffineBinaryOpKind.Add: operator.add,
    AffineBinaryOpKind.Mul: operator.mul,
    AffineBinaryOpKind.Mod: operator.mod,
    AffineBinaryOpKind.FloorDiv: operator.floordiv,
    AffineBinaryOpKind.CeilDiv: lambda a, b: -(-a // b),
}


def scalar_function(op: Operation) -> Function | None:
    """`op`'s result as a function of its operands, if `op` is one of those above on scalars."""
    if not all(isinstance(type, IntegerType | IndexType | Float32Type) for type in op.result_types):
        return None
    if isinstance(op, arith.ConstantOp):
        number = int(constant_array(op))
        return lambda: number
    name = op.name.partition(".")[2]
    if name in _ON_FLOATS:
        return _on_bits(_ON_FLOATS[name])
    if isinstance(op, arith.CmpiOp):
        name = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    function = _ON_SIGNED.get(name) or _ON_UNSIGNED.get(name)
    if function is None:
        return None

    sign = 1 << bit_width(op.results[0].type) - 1
    mask = 2 * sign - 1
    if name in _ON_SIGNED:
        return lambda *operands: (function(*operands) + sign & mask) - sign
    unsigned = ((1 << bit_width(op.operands[0].type)) - 1).__and__
    return lambda *operands: (function(*map(unsigned, operands)) + sign & mask) - sign


def _on_bits(function: Callable[[float, float], float]) -> Function:
    """A double has over twice the digits of an `f32`, so rounding twice gives the same result."""
    storage = memoryview(bytearray(8))
    bits, floats = storage.cast("i"), storage.cast("f")

    def compute(a: int, b: int) -> int:
        bits[0], bits[1] = a, b
        floats[0] = function(floats[0], floats[1])
        return bits[0]

    return compute


def affine_function(map: AffineMap) -> Callable[[Sequence[int]], list[int]]:
    """The map's results as a function of its dimensions, followed by its symbols."""
    results = [_expression(result, map.num_dims) for result in map.results]
    return lambda operands: [result(operands) for result in results]


def _expression(expression: AffineExpr, dimensions: int) -> Callable[[Sequence[int]], int]:
    if isinstance(expression, AffineDimExpr):
        return operator.itemgetter(expression.position)
    if isinstance(expression, AffineSymExpr):
        return operator.itemgetter(dimensions + expression.position)
    if isinstance(expression, AffineBinaryOpExpr):
        combine = _AFFINE[expression.kind]
        lhs, rhs = (_expression(side, dimensions) for side in (expression.lhs, expression.rhs))
        return lambda operands: combine(lhs(operands), rhs(operands))
    number = expression.eval((), ())
    return lambda _: number
