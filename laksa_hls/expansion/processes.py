"""Replaces each process by one with a flat loop, which runs one firing."""

from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IntAttr, ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.kernel_nests import is_planned
from laksa_hls.expansion.bindings import Bindings, Source
from laksa_hls.expansion.tiles import expand_nest
from laksa_hls.lowering.nests.plain import make_plain
from laksa_hls.lowering.nests.rectangles import restore_bounds
from laksa_hls.lowering.processes.firings import lower_firing
from laksa_hls.lowering.processes.unrolling import unroll_lane_loops
from laksa_hls.lowering.stages import ORIGIN
from laksa_hls.targets import Target
from laksa_hls.transforms.lower_pad_streams import lower_pad_streams

_ORIGINAL = "laksa.original"
"""Follows an operation through cloning and unrolling."""


def expand_processes(
    module: ModuleOp, target: Target, dsps: int, *, save_memory: bool = False
) -> dict[str, Source]:
    """Gives, by symbol, what each came from. A process that is flat already keeps its loop.

    Written processes share `dsps`, and make further products of LUTs. With `save_memory`, no RAM is
    copied for speed, and no loop over a small memref is unrolled unasked.
    """
    lower_pad_streams(module)
    sources: dict[str, Source] = {}
    for process in [op for op in module.ops if isinstance(op, dfg.ProcessOp)]:
        process.attributes.setdefault(ORIGIN, StringAttr(process.name))
        flat = process
        if not isinstance(process.body.block.last_op, laksa.FlatLoopOp):
            sources[process.symbol] = Source(process, bindings := Bindings())
            if is_planned(process):
                flat = expand_nest(process, target, bindings)
                Rewriter.insert_op(flat, InsertPoint.before(process))
            else:
                rest = target.model_copy(update={"dsp": max(0, dsps)})
                flat = _expand_written(process, rest, bindings, save_memory=save_memory)
            module.body.block.detach_op(process)
        dsps -= laksa.dsps(flat)
    # The sources keep their globals, in a module of their own.
    tables = [
        module.body.block.detach_op(op)
        for op in list(module.ops)
        if isinstance(op, memref.GlobalOp)
    ]
    ModuleOp([*tables, *(source.process for source in sources.values())])
    return sources


def _expand_written(
    process: dfg.ProcessOp, target: Target, bindings: Bindings, *, save_memory: bool
) -> dfg.ProcessOp:
    make_plain(process)
    Rewriter.insert_op(flat := process.clone(), InsertPoint.before(process))
    originals = list(process.body.walk())
    for number, op in enumerate(flat.body.walk()):
        op.attributes[_ORIGINAL] = IntAttr(number)

    def original(copy: object) -> Operation:
        return originals[cast(IntAttr, cast(Operation, copy).attributes[_ORIGINAL]).data]

    bindings.unrolled = set(map(original, unroll_lane_loops(flat, of_memrefs=not save_memory)))
    source = list(flat.body.block.ops)
    operations = lower_firing(flat, target, source)
    operations.finish(replicate=not save_memory)
    bindings.sections = {original(loop): op for loop, op in operations.sections.items()}
    for loop in set(map(original, operations.triangular)):
        restore_bounds(cast(scf.ForOp, loop))
    bindings.on_dsps = set(map(original, operations.on_dsps))
    bindings.rams = {
        original(ram.buffer.owner): ram.banking for ram in operations.rams if ram.banking
    }
    for op in reversed(source):
        Rewriter.erase_op(op)
    bindings.trips = operations.builder.finish().trip_count
    return flat
