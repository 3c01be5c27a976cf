"""Removes what a finished loop does not need: dead operations, and high bits that nobody reads."""

from collections import defaultdict

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from laksa_hls.datapath.arithmetic import lanes_holding
from laksa_hls.dialects import laksa
from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.dialects.lanes import Lanes, LanesType, lanes_of
from laksa_hls.dialects.traversal import reachable

# The low bits of these results depend on only the low bits of the operands at these positions.
_LOW_BITS_SUFFICE = {
    **dict.fromkeys(("add", "sub", "and", "or", "xor", "cast"), (0, 1)),
    "shl": (0,),
    "sum": (0, 2, 4),
    "select": (1, 2),
}


def narrow(process: ProcessOp) -> None:
    loop = laksa.flat_loop(process)
    _remove_dead(process)
    needed: dict[SSAValue, int] = defaultdict(int)
    for op in reversed(list(loop.ops)):
        bits = min(needed[op.results[0]], lanes_of(op.results[0]).bits) if op.results else 0
        if isinstance(op, laksa.ComputeOp) and bits < lanes_of(op.result).bits:
            _retype(op, lanes_of(op.result)._replace(bits=bits))
        for index, operand in enumerate(op.operands):
            if isinstance(operand.type, LanesType):
                needed[operand] = max(needed[operand], _bits_read(op, index, bits))
    for op in list(loop.ops):
        if isinstance(op, laksa.ShuffleOp):
            _retype(op, lanes_holding(op.inputs, lanes_of(op.result).width))
        elif isinstance(op, laksa.ComputeOp) and op.kind.data == "cast" and not op.registered:
            _absorb(op)


def _remove_dead(process: ProcessOp) -> None:
    loop = laksa.flat_loop(process)
    roots = [op for op in loop.ops if isinstance(op, laksa.Issuing | laksa.UntilOp)]
    live = {loop, *reachable(list[Operation](roots), _needs)}
    for op in reversed([*process.body.block.ops, *loop.ops]):
        if op not in live:
            Rewriter.erase_op(op)


def _needs(op: Operation) -> list[Operation]:
    """What makes its operands. A register or memory that is read needs its writers."""
    if isinstance(op, laksa.RegisterOp | laksa.MemoryOp):
        return [use.operation for use in op.handle.uses if isinstance(use.operation, laksa.Update)]
    return [value.owner for value in op.operands if isinstance(value.owner, Operation)]


def _bits_read(op: Operation, index: int, result_bits: int) -> int:
    if isinstance(op, laksa.ShuffleOp):
        return result_bits
    if isinstance(op, laksa.ComputeOp):
        if index in _LOW_BITS_SUFFICE.get(op.kind.data, ()):
            return result_bits
        amount = op.operands[-1].owner
        if op.kind.data == "shr" and index == 0 and isinstance(amount, laksa.ConstantOp):
            return result_bits + int(amount.values.max())
    return lanes_of(op.operands[index]).bits


def _absorb(cast_op: laksa.ComputeOp) -> None:
    """Every operation wraps to its result's type, so the one before a cast can do its work."""
    source, lanes = cast_op.inputs[0], lanes_of(cast_op.result)
    producer = source.owner
    same_size = lanes_of(source)._replace(signed=lanes.signed) == lanes
    if isinstance(producer, laksa.ComputeOp) and source.has_one_use() and same_size:
        source = _retype(producer, lanes)
    if lanes_of(source) == lanes:
        hints = source.name_hint, cast_op.result.name_hint
        source.name_hint = next(filter(None, hints[::-1] if source.has_one_use() else hints), None)
        Rewriter.replace_op(cast_op, [], [source])


def _retype(op: Operation, lanes: Lanes) -> SSAValue:
    result = op.results[0]
    if lanes_of(result) == lanes:
        return result
    return Rewriter.replace_value_with_new_type(result, LanesType(lanes))
