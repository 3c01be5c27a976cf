"""Makes one three-input adder of an addition and the addition that feeds it."""

import numpy as np
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Lanes, LanesType, lanes_of, pack_array

_Term = tuple[SSAValue, int]
_LONGEST_SHIFT = 30


def fuse_adders(loop: laksa.FlatLoopOp) -> None:
    """Control keeps its plain form, and a recurrence the quicker adder."""
    ops = list(loop.ops)
    data, carried, kept = set[object](), set[object](), set[object]()
    for op in ops:
        for group, seeds in ((data, laksa.Access), (carried, laksa.GetOp | laksa.LoadOp)):
            if isinstance(op, seeds) or any(value.owner in group for value in op.operands):
                group.add(op)
    for op in reversed(ops):
        if isinstance(op, laksa.Update) or op in kept:
            kept.update(value.owner for value in op.operands)
    for op in ops:
        if _is_adder(op) and op in data and not (op in carried and op in kept):
            _fuse(op, data)


def _is_adder(op: object) -> bool:
    """Single bits are better counted in plain LUTs."""
    if not laksa.is_kind(op, "add", "sub") or op.registered or laksa.STAGE in op.attributes:
        return False
    return lanes_of(op.result).bits > 3


def _fuse(op: Operation, data: set[object]) -> None:
    lanes, outer = lanes_of(op.results[0]), _terms(op)
    for at, (value, factor) in enumerate(outer):
        inner = value.owner
        is_own = value.has_one_use() and lanes_of(value).width == lanes.width
        if is_own and inner in data and _is_adder(inner) and isinstance(inner, Operation):
            terms = [outer[1 - at], *((part, factor * own) for part, own in _terms(inner))]
            if sum(laksa.is_constant(part) for part, _ in terms) < 2:
                operands = [v for part, own in terms for v in (part, _constant(own, op))]
                attributes = {**op.attributes, "kind": StringAttr("sum")}
                fused = laksa.ComputeOp.create(
                    operands=operands, result_types=op.result_types, attributes=attributes
                )
                fused.location = op.location
                data.add(fused)
                Rewriter.replace_op(op, fused)
                return


def _terms(op: Operation) -> list[_Term]:
    first, second = op.operands
    return [_unshifted(first, 1), _unshifted(second, -1 if laksa.is_kind(op, "sub") else 1)]


def _unshifted(value: SSAValue, sign: int) -> _Term:
    if laksa.is_kind(op := value.owner, "shl") and value.has_one_use() and not op.registered:
        amount = op.inputs[1].owner
        if isinstance(amount, laksa.ConstantOp) and len(amount.values) == 1:
            shift = int(amount.values[0])
            return (op.inputs[0], sign << shift) if shift < _LONGEST_SHIFT else (value, sign)
    return value, sign


def _constant(number: int, user: Operation) -> SSAValue:
    lanes = Lanes.holding(number, number)
    attributes = {"value": pack_array(np.array([number]), lanes)}
    op = laksa.ConstantOp.create(result_types=[LanesType(lanes)], attributes=attributes)
    op.location = user.location
    Rewriter.insert_op(op, InsertPoint.before(user))
    return op.result
