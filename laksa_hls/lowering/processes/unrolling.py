"""Unrolls the loops that run over the lanes of a token, so that the lanes work in parallel."""

from xdsl.dialects import arith, memref, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg
from laksa_hls.dialects.dfg_bodies import Load, Loop, Store, accessed, initial_values
from laksa_hls.dialects.locations import located
from laksa_hls.lowering.processes.bounds import induction_range
from laksa_hls.lowering.processes.buffers import element_count, needs_ram, root_of

MOST_UNROLLED_OPERATIONS = 2048


def unroll_lane_loops(process: dfg.ProcessOp) -> None:
    """Also removes every loop of fewer than two trips."""
    for op in list(process.walk(region_first=True)):
        if isinstance(op, Loop):
            indices = induction_range(op)
            if len(indices) < 2 or _runs_over_lanes(op, len(indices)):
                _unroll(op, indices)


def _runs_over_lanes(loop: Loop, trips: int) -> bool:
    ops = list(loop.body.walk())
    if trips * len(ops) > MOST_UNROLLED_OPERATIONS or any(map(_takes_a_step, ops)):
        return False
    derived: set[SSAValue] = {loop.body.block.args[0]}
    for op in ops:
        if isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp | Load | Store | tensor.InsertOp):
            if derived.intersection(op.indices) and trips <= _lanes(op):
                return True
        elif derived.intersection(op.operands):
            derived.update(op.results)
    return False


def _takes_a_step(op: Operation) -> bool:
    """Whether copies of `op` could not run at the same time."""
    if isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp):
        return not op.indices
    if isinstance(op, Load | Store):
        return needs_ram(root_of(accessed(op)))
    return isinstance(op, Loop)


def _lanes(op: dfg.AnyPullOp | dfg.AnyPushOp | Load | Store | tensor.InsertOp) -> int:
    if isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp):
        return dfg.port_type(op.port).lanes
    source = root_of(accessed(op))
    is_table = isinstance(source.owner, arith.ConstantOp | memref.GetGlobalOp)
    return 0 if is_table else element_count(source)


def _unroll(loop: Loop, indices: range) -> None:
    index, *arguments = loop.body.block.args
    assert isinstance(index.type, IndexType | IntegerType)
    *ops, terminator = loop.body.block.ops
    carried = list(initial_values(loop))
    for number in indices:
        position = located(arith.ConstantOp(IntegerAttr(number, index.type)), loop)
        values: dict[SSAValue, SSAValue] = dict(zip(arguments, carried, strict=True))
        values[index] = position.result
        Rewriter.insert_op([position, *(op.clone(values) for op in ops)], InsertPoint.before(loop))
        carried = [values.get(value, value) for value in terminator.operands]
    Rewriter.replace_op(loop, [], carried)
