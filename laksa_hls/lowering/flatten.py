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


def flatten_processes(module: ModuleOp, target: Target, *, frugal: bool = False) -> None:
    """Lowers any pad idiom first. A process that is flat already keeps its loop.

    Products beyond the target's DSPs are made of LUTs. If `frugal`, no RAM is copied for speed, and
    no loop over a small memref is unrolled unasked.
    """
    lower_pad_streams(module)
    for op in module.ops:
        if isinstance(op, dfg.ProcessOp):
            flatten_process(op, target, frugal=frugal)
            target = target.model_copy(update={"dsp": max(0, target.dsp - laksa.dsps(op))})
    for op in list(module.ops):
        if isinstance(op, memref.GlobalOp):
            Rewriter.erase_op(op)


def flatten_process(process: dfg.ProcessOp, target: Target, *, frugal: bool = False) -> None:
    process.attributes.setdefault(ORIGIN, StringAttr(process.name))
    block = process.body.block
    if isinstance(block.last_op, laksa.FlatLoopOp):
        return
    make_plain(process)
    for op in list(block.ops):
        if isinstance(op, dfg.LoopOp):
            Rewriter.inline_block(op.body.block, InsertPoint.before(op))
            Rewriter.erase_op(op)
    unroll_lane_loops(process, of_memrefs=not frugal)

    source = list(block.ops)
    operations = lower_firing(process, target, source)
    operations.finish(replicate=not frugal)
    for op in reversed(source):
        Rewriter.erase_op(op)
    operations.builder.finish()
