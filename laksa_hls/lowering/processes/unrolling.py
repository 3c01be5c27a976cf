"""Unrolls the loops that run over the lanes of a token, so that the lanes work in parallel."""

from collections.abc import Sequence

from xdsl.dialects import arith, memref, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.dfg_bodies import (
    II,
    Allocation,
    AnyLoop,
    Load,
    Loop,
    Store,
    accessed,
    initial_values,
)
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.lowering.processes.bounds import has_fixed_trips, induction_range
from laksa_hls.lowering.processes.buffers import element_count, needs_ram, root_of

MOST_UNROLLED_OPERATIONS = 2048


def unroll_lane_loops(process: dfg.ProcessOp, *, of_memrefs: bool) -> list[Operation]:
    """With `of_memrefs`, those over small memrefs too. Removes every loop of under two trips."""
    unrolled: list[Operation] = []
    for op in list(process.walk(region_first=True)):
        if isinstance(op, Loop) and has_fixed_trips(op):
            indices = induction_range(op)
            if len(indices) < 2 or (
                not _is_pipelined(op) and _runs_over_lanes(op, len(indices), of_memrefs)
            ):
                unroll(op, indices, initial_values(op))
                unrolled.append(op)
    return unrolled


def _is_pipelined(loop: Loop) -> bool:
    return II in loop.attributes or any(laksa.SOURCE in op.attributes for op in loop.body.ops)


def _runs_over_lanes(loop: Loop, trips: int, of_memrefs: bool) -> bool:
    ops = list(loop.body.walk())
    if trips * len(ops) > MOST_UNROLLED_OPERATIONS or any(map(_takes_a_step, ops)):
        return False
    derived: set[SSAValue] = {loop.body.block.args[0]}
    for op in ops:
        if isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp | Load | Store | tensor.InsertOp):
            root = root_of(accessed(op)) if isinstance(op, Load | Store) else None
            counts = of_memrefs or not (root and isinstance(root.owner, Allocation))
            if counts and derived.intersection(op.indices) and trips <= _lanes(op):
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
    return isinstance(op, AnyLoop)


def _lanes(op: dfg.AnyPullOp | dfg.AnyPushOp | Load | Store | tensor.InsertOp) -> int:
    if isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp):
        return dfg.port_type(op.port).lanes
    source = root_of(accessed(op))
    is_table = isinstance(source.owner, arith.ConstantOp | memref.GetGlobalOp)
    return 0 if is_table else element_count(source)


def unroll(loop: Loop, indices: range, initial: Sequence[SSAValue]) -> None:
    """Replaces `loop` by a copy of its body for each of `indices`."""
    kind, carried = loop.body.block.args[0].type, list(initial)
    assert isinstance(kind, IndexType | IntegerType)
    for number in indices:
        position = Emitter(loop).result(arith.ConstantOp(IntegerAttr(number, kind)))
        carried = copy_body(loop, [position, *carried], loop)
    Rewriter.replace_op(loop, [], carried)


def copy_body(loop: Loop, arguments: Sequence[SSAValue], before: Operation) -> list[SSAValue]:
    """Gives what the copy yields."""
    *ops, terminator = loop.body.block.ops
    values: dict[SSAValue, SSAValue] = dict(zip(loop.body.block.args, arguments, strict=True))
    Rewriter.insert_op([op.clone(values) for op in ops], InsertPoint.before(before))
    return [values.get(value, value) for value in terminator.operands]
