"""Questions about a loop, whether it is an `scf.for` or an `affine.for`."""

import operator
from collections.abc import Sequence

from xdsl.dialects import affine, arith
from xdsl.dialects.builtin import IndexType
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineMap

from laksa_hls.dialects.affine import MaxOp
from laksa_hls.dialects.arith import constant_number
from laksa_hls.dialects.dfg_bodies import Loop

_FOLDED = {"arith.addi": operator.add, "arith.subi": operator.sub, "arith.muli": operator.mul}
_DEEPEST_FOLD = 6


def yielded_for(loop: Loop, carried: BlockArgument) -> SSAValue:
    """What one of the loop's `iter_args` becomes in the next iteration."""
    terminator = loop.body.block.last_op
    assert terminator is not None
    return terminator.operands[carried.index - 1]


def captured_values(op: Operation) -> list[SSAValue]:
    """The operands of `op`, and the values from outside it that its regions use."""
    used = dict.fromkeys(value for inner in op.walk() for value in inner.operands)
    return [value for value in used if not op.is_ancestor(value.owner)]


def constant_step(loop: Loop) -> int | None:
    return loop.step.value.data if isinstance(loop, affine.ForOp) else known_number(loop.step)


def known_number(value: SSAValue, depth: int = _DEEPEST_FOLD) -> int | None:
    """The value of a constant, or of a little index arithmetic on constants."""
    op = value.owner
    if isinstance(op, arith.ConstantOp):
        return constant_number(value)
    if not isinstance(op, Operation) or not isinstance(value.type, IndexType) or depth == 0:
        return None
    if isinstance(op, affine.ApplyOp | affine.MinOp | MaxOp):
        results = known_results(op.map.data, op.operands, depth - 1)
        return None if results is None else (max if isinstance(op, MaxOp) else min)(results)
    if op.name in _FOLDED:
        lhs, rhs = (known_number(operand, depth - 1) for operand in op.operands)
        return None if lhs is None or rhs is None else int(_FOLDED[op.name](lhs, rhs))
    return None


def known_results(
    map: AffineMap, operands: Sequence[SSAValue], depth: int = _DEEPEST_FOLD
) -> Sequence[int] | None:
    known = (known_number(operand, depth) for operand in operands)
    numbers = [number for number in known if number is not None]
    if len(numbers) < len(operands):
        return None
    try:
        return map.eval(numbers[: map.num_dims], numbers[map.num_dims :])
    except ZeroDivisionError:
        return None
