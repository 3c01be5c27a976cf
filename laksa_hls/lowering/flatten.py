"""Replaces the body of each process by one flat loop, which runs one firing."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.control import MAX_ITERATIONS
from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.locations import error_at
from laksa_hls.lowering.processes.counters import lower_firing
from laksa_hls.lowering.processes.legality import check_flattenable
from laksa_hls.lowering.processes.steps import lay_out
from laksa_hls.lowering.processes.unrolling import unroll_lane_loops
from laksa_hls.lowering.stages import ORIGIN
from laksa_hls.targets import Target
from laksa_hls.transforms.lower_pad_streams import lower_pad_streams


def flatten_processes(module: ModuleOp, target: Target) -> None:
    """Lowers any pad idiom first. A process that is flat already keeps its loop."""
    lower_pad_streams(module)
    for op in module.ops:
        if isinstance(op, dfg.ProcessOp):
            flatten_process(op, target)
    for op in list(module.ops):
        if isinstance(op, memref.GlobalOp):
            Rewriter.erase_op(op)


def flatten_process(process: dfg.ProcessOp, target: Target) -> None:
    process.attributes.setdefault(ORIGIN, StringAttr(process.name))
    block = process.body.block
    if isinstance(block.last_op, laksa.FlatLoopOp):
        return
    check_flattenable(process)
    for op in list(block.ops):
        if isinstance(op, dfg.LoopOp):
            Rewriter.inline_block(op.body.block, InsertPoint.before(op))
            Rewriter.erase_op(op)
    unroll_lane_loops(process)

    source = list(block.ops)
    firing = lay_out(source)
    if firing.steps > MAX_ITERATIONS:
        message = f"a firing would take {firing.steps:,} steps; the limit is {MAX_ITERATIONS:,}"
        raise error_at(process, message)
    builder = Builder(process, target, firing.steps)
    lower_firing(builder, firing)
    for op in reversed(source):
        Rewriter.erase_op(op)
    builder.finish()
