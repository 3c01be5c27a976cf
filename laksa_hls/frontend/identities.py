"""Functions of floats, written with those that have a core."""

from collections.abc import Callable
from math import inf
from typing import Any, cast

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
    f32,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue

from laksa_hls.dialects.arith import PREDICATES, admit_shaped_operands
from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.emitter import Emitter

MOST_MULTIPLIED_POWER = 4
"""Up to this exponent, products stay within 3 ulp."""


class _Formula:
    """Writes operations on scalars or on whole tensors, as `op` is."""

    def __init__(self, op: Operation) -> None:
        self._emit, self._type = Emitter(op), op.results[0].type

    def apply(
        self, kind: type[Operation], *operands: SSAValue, to: Attribute = f32, **more: Attribute
    ) -> SSAValue:
        op = kind.create(operands=operands, result_types=[self._shaped(to)], properties=more)
        return self._emit.result(admit_shaped_operands(op))

    def constant(self, number: float, type: Attribute = f32) -> SSAValue:
        if not isinstance(shaped := self._shaped(type), TensorType):
            return self._emit.constant(number, type)
        value = DenseIntOrFPElementsAttr.from_list(cast(Any, shaped), [number])
        return self._emit.result(arith.ConstantOp(value))

    def unless(self, x: SSAValue, number: float, then: SSAValue, usual: SSAValue) -> SSAValue:
        """`usual`, but `then` where `x` is `number`."""
        predicate = IntegerAttr(PREDICATES[arith.CmpfOp.name].index("oeq"), i64)
        equal = self.apply(arith.CmpfOp, x, self.constant(number), to=i1, predicate=predicate)
        return self.apply(arith.SelectOp, equal, then, usual)

    def _shaped(self, element: Attribute) -> Attribute:
        is_tensor = isinstance(self._type, TensorType)
        return TensorType(element, shape_of(self._type)) if is_tensor else element


def _log1p(write: _Formula, x: SSAValue) -> SSAValue:
    """The quotient makes up for what the sum has lost of `x`."""
    total = write.apply(arith.AddfOp, x, one := write.constant(1.0))
    ratio = write.apply(arith.DivfOp, x, write.apply(arith.SubfOp, total, one))
    usual = write.apply(arith.MulfOp, write.apply(math.LogOp, total), ratio)
    return write.unless(total, 1.0, x, write.unless(total, inf, x, usual))


def _expm1(write: _Formula, x: SSAValue) -> SSAValue:
    """The quotient makes up for the rounding of the power."""
    power = write.apply(math.ExpOp, x)
    rest = write.apply(arith.SubfOp, power, write.constant(1.0))
    ratio = write.apply(arith.DivfOp, x, write.apply(math.LogOp, power))
    usual = write.unless(rest, -1.0, rest, write.apply(arith.MulfOp, rest, ratio))
    return write.unless(power, 1.0, x, write.unless(power, inf, power, usual))


def _copysign(write: _Formula, size: SSAValue, sign: SSAValue) -> SSAValue:
    parts = [
        write.apply(
            arith.AndIOp, write.apply(arith.BitcastOp, x, to=i32), write.constant(mask, i32), to=i32
        )
        for x, mask in ((size, (1 << 31) - 1), (sign, -1 << 31))
    ]
    return write.apply(arith.BitcastOp, write.apply(arith.OrIOp, *parts, to=i32))


def _power(write: _Formula, x: SSAValue, exponent: SSAValue) -> SSAValue | None:
    if (count := _number(exponent)) not in range(1, MOST_MULTIPLIED_POWER + 1):
        return None
    if count == 1:
        return x
    square = write.apply(arith.MulfOp, x, x)
    return square if count == 2 else write.apply(arith.MulfOp, square, x if count == 3 else square)


def _integer_power(write: _Formula, x: SSAValue, exponent: SSAValue) -> SSAValue:
    return _power(write, x, exponent) or write.apply(
        math.PowFOp, x, write.apply(arith.SIToFPOp, exponent)
    )


def _number(value: SSAValue) -> float | None:
    attribute = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    if isinstance(attribute, DenseIntOrFPElementsAttr) and len(attribute) and attribute.is_splat():
        return cast(float, next(iter(attribute.iter_values())))
    return attribute.value.data if isinstance(attribute, IntegerAttr | FloatAttr) else None


_IDENTITIES: dict[str, Callable[..., SSAValue | None]] = {
    "math.log1p": _log1p,
    "math.expm1": _expm1,
    "math.copysign": _copysign,
    "math.fpowi": _integer_power,
    "math.powf": _power,
}


def by_identity(op: Operation) -> SSAValue | None:
    """What takes the place of `op`, if it is such a function of `f32`."""
    if op.name not in _IDENTITIES:
        return None
    type = op.results[0].type
    if element_type_of(type) != f32 or (type != f32 and not isinstance(type, TensorType)):
        return None
    return _IDENTITIES[op.name](_Formula(op), *op.operands)
