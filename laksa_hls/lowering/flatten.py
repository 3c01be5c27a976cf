"""Replaces the body of each process by one flat loop, which runs one firing."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg, laksa
from laksa_hls.lowering.nests.plain import make_plain
from laksa_hls.lowering.processes.counters import lower_firing
from laksa_hls.lowering.processes.unrolling import unroll_lane_loops
from laksa_hls.lowering.stages import ORIGIN
from laksa_hls.targets import Target
from laksa_hls.transforms.lower_pad_streams import lower_pad_streams


def flatten_processes(module: ModuleOp, target: Target, *, replicate: bool = True) -> None:
    """Lowers any pad idiom first. A process that is flat already keeps its loop."""
    lower_pad_streams(module)
    for op in module.ops:
        if isinstance(op, dfg.ProcessOp):
            flatten_process(op, target, replicate=replicate)
    for op in list(module.ops):
        if isinstance(op, memref.GlobalOp):
            Rewriter.erase_op(op)


def flatten_process(process: dfg.ProcessOp, target: Target, *, replicate: bool = True) -> None:
    process.attributes.setdefault(ORIGIN, StringAttr(process.name))
    block = process.body.block
    if isinstance(block.last_op, laksa.FlatLoopOp):
        return
    make_plain(process)
    for op in list(block.ops):
        if isinstance(op, dfg.LoopOp):
            Rewriter.inline_block(op.body.block, InsertPoint.before(op))
            Rewriter.erase_op(op)
    unroll_lane_loops(process)

    source = list(block.ops)
    operations = lower_firing(process, target, source)
    operations.finish(replicate=replicate)
    for op in reversed(source):
        Rewriter.erase_op(op)
    operations.builder.finish()
