"""Values and loop bounds that are known at compile time."""

import operator

from xdsl.dialects import affine, arith
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from laksa_hls.dialects.arith import constant_array
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.dfg_bodies import Loop
from laksa_hls.dialects.locations import error_at

_FOLDS = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.index_cast": operator.pos,
}


def static_value(value: SSAValue) -> int | None:
    """The number that a scalar always is, if plain index arithmetic on constants shows it."""
    op = value.owner
    if not isinstance(op, Operation) or not isinstance(value.type, IndexType | IntegerType):
        return None
    if isinstance(op, arith.ConstantOp):
        return int(constant_array(op))
    if not isinstance(op, affine.ApplyOp) and op.name not in _FOLDS:
        return None
    operands = static_values(tuple(op.operands))
    if operands is None:
        return None
    if isinstance(op, affine.ApplyOp):
        return _results(op.map.data, operands)[0]
    half = 1 << bit_width(value.type) - 1
    return int(_FOLDS[op.name](*operands) + half) % (2 * half) - half  # type: ignore[operator]


def static_values(values: tuple[SSAValue, ...]) -> tuple[int, ...] | None:
    numbers = []
    for value in values:
        if (number := static_value(value)) is None:
            return None
        numbers.append(number)
    return tuple(numbers)


def induction_range(loop: Loop) -> range:
    """The values that the loop's index takes."""

    def known(*values: SSAValue) -> tuple[int, ...]:
        if (numbers := static_values(values)) is None:
            raise error_at(loop, "the bounds and the step of a loop in a process must be constants")
        return numbers

    if isinstance(loop, affine.ForOp):
        start = max(_results(loop.lowerBoundMap.data, known(*loop.lowerBoundOperands)))
        stop = min(_results(loop.upperBoundMap.data, known(*loop.upperBoundOperands)))
        step = loop.step.value.data
    else:
        start, stop, step = known(loop.lb, loop.ub, loop.step)
    if step < 1:
        raise error_at(loop, f"the step of a loop must be positive, not {step}")
    return range(start, stop, step)


def _results(map: AffineMap, operands: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map.eval(operands[: map.num_dims], operands[map.num_dims :]))
