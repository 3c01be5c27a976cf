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
    bounds = static_values(bound_operands(loop))
    assert bounds is not None, "every loop has been given constant bounds"
    if isinstance(loop, affine.ForOp):
        count = len(loop.lowerBoundOperands)
        start = max(_results(loop.lowerBoundMap.data, bounds[:count]))
        return range(start, min(_results(loop.upperBoundMap.data, bounds[count:])), step_of(loop))
    return range(bounds[0], bounds[1], step_of(loop))


def bound_operands(loop: Loop) -> tuple[SSAValue, ...]:
    if isinstance(loop, affine.ForOp):
        return (*loop.lowerBoundOperands, *loop.upperBoundOperands)
    return loop.lb, loop.ub


def step_of(loop: Loop) -> int:
    step = loop.step.value.data if isinstance(loop, affine.ForOp) else static_value(loop.step)
    if step is None:
        raise error_at(loop, "the step of a loop must be a constant")
    if step < 1:
        raise error_at(loop, f"the step of a loop must be positive, not {step}")
    return step


def _results(map: AffineMap, operands: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map.eval(operands[: map.num_dims], operands[map.num_dims :]))
