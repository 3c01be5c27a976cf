"""Divides a process's firing into runs of operations that are planned, and runs as written."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple, cast

from xdsl.dialects import arith, memref, tensor
from xdsl.dialects.builtin import IndexType, MemRefType, TensorType
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg
from laksa_hls.dialects.arith import SCALAR_OPS
from laksa_hls.dialects.bounds import check_output_map
from laksa_hls.dialects.builtin import element_type_of
from laksa_hls.dialects.dfg_bodies import II, UNROLL, Allocation, Loop, Reshaping, View, global_of
from laksa_hls.dialects.kernel_nests import is_planned
from laksa_hls.dialects.traversal import captured_values, children
from laksa_hls.errors import InputError
from laksa_hls.lowering.processes.bounds import bound_operands, induction_range, static_values
from laksa_hls.lowering.processes.buffers import root_of


class Part(NamedTuple):
    is_planned: bool
    ops: list[Operation]


def firing_of(process: dfg.ProcessOp) -> Block:
    loops = (op for op in process.body.block.ops if isinstance(op, dfg.LoopOp))
    return next(loops, process).body.block


def fire_for_each_trip(process: dfg.ProcessOp) -> int:
    """Where a firing only repeats the same linalg, makes one trip a firing. Gives the trips."""
    ops = list(firing_of(process).ops)
    loop, *others = [op for op in ops if isinstance(op, Allocation) or not is_free(op)] or [process]
    if others or not isinstance(loop, Loop) or loop.results or {II, UNROLL} & set(loop.attributes):
        return 1
    body = loop.body.block
    is_static = static_values(bound_operands(loop)) is not None and not body.args[0].uses
    if not is_static or not induction_range(loop) or not any(map(wants_planning, loop.walk())):
        return 1
    trips = len(induction_range(loop))
    for op in list(body.ops)[:-1]:
        Rewriter.insert_op(body.detach_op(op), InsertPoint.before(loop))
    Rewriter.erase_op(loop)
    return trips * fire_for_each_trip(process)


def is_free(op: Operation) -> bool:
    """Whether it only gives a name to something, so that each part can have its own copy."""
    if isinstance(op, memref.GetGlobalOp):
        return global_of(op).constant is not None
    return isinstance(op, arith.ConstantOp | tensor.EmptyOp | Allocation | View | memref.DeallocOp)


def used_roots(ops: Sequence[Operation]) -> list[SSAValue]:
    """What they take from the process around them, with views seen through."""
    return list(dict.fromkeys(root_of(value) for op in ops for value in captured_values(op)))


def parts_of(process: dfg.ProcessOp, *, eager: bool = False) -> list[Part]:
    """In order. What could be either goes with its neighbours; if `eager`, it is planned."""
    firing = firing_of(process)
    ops = [op for op in firing.ops if not is_free(op)]
    if is_planned(process) or any("fill_with" in op.attributes for op in process.walk()):
        return [Part(False, ops)]
    ops = _with_transfers_near_their_values(ops)
    written = _bound_together(ops, firing) | {op for op in ops if not _can_be_planned(op)}
    sides = {op: op not in written for op in ops if op in written or wants_planning(op)}
    side = next(iter(sides.values()), eager)
    for op in (op for op in ops if not isinstance(op, dfg.AnyPullOp)):
        side = sides.setdefault(op, side)
    for op in reversed(ops):
        side = sides.setdefault(op, side)
    return [Part(side, list(run)) for side, run in groupby(ops, sides.__getitem__)]


def _with_transfers_near_their_values(ops: list[Operation]) -> list[Operation]:
    """A port's only pull moves down to its first use, and its only push up to its last."""
    ops = list(ops)
    for op in [op for op in ops if _is_sole_transfer(op)]:
        del ops[place := ops.index(op)]
        root = root_of(op.results[0] if isinstance(op, dfg.AnyPullOp) else op.operands[0])
        near = [n for n, other in enumerate(ops) if root in (*other.results, *used_roots([other]))]
        if isinstance(op, dfg.AnyPullOp):
            ops.insert(min(near, default=place), op)
        else:
            ops.insert(max((n + 1 for n in near if n < place), default=place), op)
    return ops


def _is_sole_transfer(op: Operation) -> bool:
    if not isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp) or op.indices:
        return False
    return sum(not isinstance(use.operation, dfg.LoopOp) for use in op.port.uses) == 1


def _bound_together(ops: Sequence[Operation], firing: Block) -> set[Operation]:
    """What no channel can carry keeps its users, and all between them, in one written part."""
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place, op in enumerate(ops):
        for root in (*op.results, *used_roots([op])):
            if isinstance(root.owner, memref.GetGlobalOp) and not is_free(root.owner):
                places[global_of(root.owner)].append(place)
            elif isinstance(root.type, dfg.PortType):
                places[root] += [place] * (not _is_sole_transfer(op))
            elif not _can_travel(root, firing):
                places[root].append(place)
    return {op for found in places.values() if found for op in ops[found[0] : found[-1] + 1]}


def _can_travel(root: SSAValue, firing: Block) -> bool:
    """State stays in its process, and so do indices and parts of memrefs."""
    owner = cast(Operation, root.owner)
    if is_free(owner) and not isinstance(owner, Allocation):
        return True
    is_index = isinstance(element_type_of(root.type), IndexType)
    return owner.parent is firing and not is_index and not isinstance(owner, memref.SubviewOp)


def wants_planning(op: Operation) -> bool:
    return isinstance(op, GenericOp | Reshaping | dfg.PullFrameOp | dfg.PushFrameOp)


def _can_be_planned(op: Operation) -> bool:
    if isinstance(op, GenericOp):
        return _is_a_function_of_its_operands(op) and not {II, UNROLL} & set(op.attributes)
    is_arithmetic = op.name in SCALAR_OPS or isinstance(op, tensor.SplatOp)
    return is_arithmetic or isinstance(op, Reshaping | memref.CopyOp) or _is_sole_transfer(op)


def _is_a_function_of_its_operands(op: GenericOp) -> bool:
    """Not so if it looks up data, or on memrefs reads what it has itself written elsewhere."""
    if any(op.regions for op in children(op)):
        return False
    for root in used_roots(children(op)):
        is_table = isinstance(root.type, TensorType) and isinstance(root.owner, arith.ConstantOp)
        if isinstance(root.type, MemRefType | TensorType) and not is_table:
            return False
    accesses = list(zip(op.operands, op.indexing_maps, strict=True))
    inputs, outputs = accesses[: len(op.inputs)], accesses[len(op.inputs) :]
    for output, map in outputs:
        try:
            check_output_map(op, map.data, output)
        except InputError:
            return False
        is_elementwise = len(map.data.used_dims()) == map.data.num_dims
        others = [access for access in inputs if not is_elementwise or access != (output, map)]
        aliases = sum(root_of(other) is root_of(output) for other, _ in others + outputs)
        if aliases > 1 and isinstance(output.type, MemRefType):
            return False
    return True
