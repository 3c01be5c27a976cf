"""Offsets and sizes as weighted sums of index values, and what is known about them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects import affine, arith, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, I64, DenseArrayBase
from xdsl.ir import BlockArgument, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from laksa_hls.dialects.arith import constant_number


@dataclass(frozen=True, eq=False)
class Sum:
    offset: int = 0
    terms: tuple[tuple[SSAValue, int], ...] = ()

    @staticmethod
    def of(value: SSAValue) -> "Sum":
        """Looks through constants, and through any `affine.apply` that is linear."""
        if (number := constant_number(value)) is not None:
            return Sum(number)
        results = _results(value.owner) if isinstance(value.owner, affine.ApplyOp) else []
        return results[0] if results else Sum(0, ((value, 1),))

    @property
    def number(self) -> int | None:
        return None if self.terms else self.offset

    def __add__(self, other: "Sum | int") -> "Sum":
        other = Sum(other) if isinstance(other, int) else other
        factors = dict(self.terms)
        for value, factor in other.terms:
            factors[value] = factors.get(value, 0) + factor
        return Sum(self.offset + other.offset, tuple(one for one in factors.items() if one[1]))

    def __sub__(self, other: "Sum | int") -> "Sum":
        return self + other * -1

    def __mul__(self, scale: int) -> "Sum":
        terms = tuple((value, factor * scale) for value, factor in self.terms if scale)
        return Sum(self.offset * scale, terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and (self - other).number == 0

    def __hash__(self) -> int:
        return hash((self.offset, frozenset(self.terms)))

    @property
    def greatest(self) -> float:
        """No value is above this, which may be infinite."""
        return self.offset + sum(factor * _range(value)[factor > 0] for value, factor in self.terms)

    @property
    def least(self) -> float:
        return -(self * -1).greatest

    @property
    def divisor(self) -> int:
        """A number that divides every value. 0 if the sum is always 0."""
        return math.gcd(self.offset, *(factor * _divisor(value) for value, factor in self.terms))


def linear(expression: AffineExpr, dims: Sequence[Sum], symbols: Sequence[Sum] = ()) -> Sum | None:
    """The expression's value, unless it divides something that varies."""
    if isinstance(expression, AffineConstantExpr):
        return Sum(expression.value)
    if isinstance(expression, AffineDimExpr | AffineSymExpr):
        return (dims if isinstance(expression, AffineDimExpr) else symbols)[expression.position]
    assert isinstance(expression, AffineBinaryOpExpr)
    left, right = (linear(side, dims, symbols) for side in (expression.lhs, expression.rhs))
    if left is None or right is None:
        return None
    if expression.kind == AffineBinaryOpKind.Add:
        return left + right
    if expression.kind == AffineBinaryOpKind.Mul:
        left, right = (right, left) if right.terms else (left, right)
        return None if right.terms else left * right.offset
    if left.terms or right.terms or right.offset < 1:
        return None
    division = AffineBinaryOpExpr(expression.kind, AffineDimExpr(0), AffineDimExpr(1))
    return Sum(division.eval((left.offset, right.offset), ()))


def merged(static: DenseArrayBase[I64] | Sequence[int], dynamic: Iterable[SSAValue]) -> list[Sum]:
    """A list that MLIR keeps in two parts: numbers, and operands for the gaps between them."""
    numbers = static.get_values() if isinstance(static, DenseArrayBase) else static
    rest = iter(dynamic)
    return [Sum.of(next(rest)) if one == DYNAMIC_INDEX else Sum(int(one)) for one in numbers]


def _results(op: affine.ApplyOp | affine.MinOp) -> list[Sum]:
    """Empty unless all are linear."""
    operands, map = [Sum.of(operand) for operand in op.operands], op.map.data
    results = [linear(one, operands, operands[map.num_dims :]) for one in map.results]
    return [] if None in results else [one for one in results if one is not None]


def _choices(value: SSAValue) -> list[Sum]:
    """The sums of which `value` is the least."""
    if isinstance(value.owner, arith.MinSIOp):
        return [Sum.of(operand) for operand in value.owner.operands]
    return _results(value.owner) if isinstance(value.owner, affine.MinOp) else []


def _loop_of(value: SSAValue) -> scf.ForOp | None:
    is_first = isinstance(value, BlockArgument) and value.index == 0
    loop = value.owner.parent_op() if is_first else None
    return loop if isinstance(loop, scf.ForOp) else None


def _range(value: SSAValue) -> tuple[float, float]:
    if choices := _choices(value):
        return min(one.least for one in choices), min(one.greatest for one in choices)
    if loop := _loop_of(value):
        last = Sum.of(loop.ub).greatest - 1
        aligned = last if math.isinf(last) else last - last % (_divisor(value) or 1)
        return Sum.of(loop.lb).least, aligned
    return -math.inf, math.inf


def _divisor(value: SSAValue) -> int:
    loop = _loop_of(value)
    parts = [Sum.of(loop.lb), Sum.of(loop.step)] if loop else _choices(value)
    return math.gcd(*(part.divisor for part in parts)) if parts else 1
