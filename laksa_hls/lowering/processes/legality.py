"""Refuses the processes that have no flat loop, before any of one is built."""

from collections.abc import Sequence

from xdsl.dialects import memref, scf, tensor
from xdsl.dialects.builtin import MemRefType, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import bit_width, shape_of
from laksa_hls.dialects.dfg_bodies import Allocation, Branch, Loop, View, global_of, initial_values
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.traversal import terminator_of
from laksa_hls.lowering.processes.buffers import element_count, writers_of


def check_flattenable(process: Operation) -> None:
    for op in process.walk():
        _check_types(op)
        _check_memrefs(op)


def _check_types(op: Operation) -> None:
    """The verifiers of these operations let any types pass."""
    if isinstance(op, Loop | Branch):
        for region in op.regions if op.results else ():
            last = region.block.last_op if region.blocks else None
            if last is None or last.operand_types != op.result_types:
                raise error_at(last or op, f"{op.name} must yield a value for each of its results")
    if isinstance(op, Loop) and len(terminator_of(op.body.block).operands) != len(
        initial_values(op)
    ):
        raise error_at(op, f"{op.name} must yield a value for each of its results")
    if isinstance(op, dfg.PullFrameOp | dfg.PushFrameOp):
        message = f"{op.name} must be its port's only use, and stand in no loop or branch"
        raise error_at(op, message)
    if isinstance(op, scf.WhileOp):
        _check_while(op)
    if isinstance(op, UnrealizedConversionCastOp) and (
        len(op.results) != 1 or _layouts(op.operand_types) != _layouts(op.result_types)
    ):
        raise error_at(op, "this cast may change only the sign of a value's type")
    if isinstance(op, tensor.FromElementsOp) and len(op.elements) != element_count(op.result):
        raise error_at(op, f"{op.result.type} does not have {len(op.elements)} elements")
    if isinstance(op, View) and element_count(op.operands[0]) != element_count(op.results[0]):
        raise error_at(op, f"{op.name} must keep the number of elements")


def _check_while(loop: scf.WhileOp) -> None:
    before, after = (region.block for region in loop.regions)
    test, end = before.last_op, after.last_op
    if not isinstance(test, scf.ConditionOp) or not isinstance(end, scf.YieldOp):
        raise error_at(loop, "the regions of scf.while end in scf.condition and in scf.yield")
    if not test.operand_types[1:] == after.arg_types == loop.result_types:
        raise error_at(test, "scf.condition must pass a value for each result of its loop")
    if not end.operand_types == before.arg_types == loop.operand_types:
        raise error_at(end, "scf.while must yield a value for each that it starts with")
    if any(isinstance(type, MemRefType) for type in loop.operand_types):
        raise error_at(loop, "scf.while cannot choose between memrefs; use tensors")


def _layouts(types: Sequence[Attribute]) -> list[tuple[tuple[int, ...], int]]:
    return [(shape_of(type), bit_width(type)) for type in types]


def _check_memrefs(op: Operation) -> None:
    makes_memrefs = Allocation | View | memref.SubviewOp | dfg.PullAsMemRefOp | memref.GetGlobalOp
    gives_memref = any(isinstance(type, MemRefType) for type in op.result_types)
    if gives_memref and not isinstance(op, makes_memrefs):
        raise error_at(op, f"{op.name} cannot choose between memrefs; use tensors")
    if isinstance(op, Allocation) and "fill_with" in op.attributes:
        raise error_at(op, "fill_with has a meaning only in the pad idiom, which needs a subview")
    if isinstance(op, memref.GetGlobalOp) and global_of(op).constant:
        for writer in reversed(writers_of(op.memref)):
            raise error_at(writer, f"{op.name_} is constant, and cannot be written")
