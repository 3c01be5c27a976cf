"""Replaces the pad idiom, which is written with a frame buffer, by loops that need none."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg
from laksa_hls.dialects.locations import located
from laksa_hls.transforms.pad_idiom import Pad, find_pads
from laksa_hls.transforms.pad_loops import build_pad_loops


@dataclass(frozen=True)
class LowerPadStreams(ModulePass):
    name = "lower-pad-streams"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_pad_streams(op)


def lower_pad_streams(module: ModuleOp) -> None:
    """Lowers every pad, or raises before it has changed anything."""
    for pad in find_pads(module):
        _record_frame_shape(pad.chain.pull.port, pad.frame_shape)
        _record_frame_shape(pad.chain.push.port, pad.padded_shape)
        _replace_by_loops(pad)


def _record_frame_shape(port: SSAValue, shape: tuple[int, ...]) -> None:
    if isinstance(port, BlockArgument):
        process = port.block.parent_op()
        if isinstance(process, dfg.ProcessOp):
            process.set_frame_shape(port, shape)


def _replace_by_loops(pad: Pad) -> None:
    chain = pad.chain
    loops = Block()
    build_pad_loops(
        loops, chain.pull.port, [chain.push.port], pad.extents, pad.low, pad.high, pad.fill
    )
    for op in loops.walk(region_first=True):
        located(op, _origin(op, pad))
    Rewriter.inline_block(loops, InsertPoint.before(chain.push))
    for op in reversed(chain.ops):
        Rewriter.erase_op(op)


def _origin(op: Operation, pad: Pad) -> Operation:
    if isinstance(op, dfg.AnyPullOp):
        return pad.chain.pull
    return pad.chain.push if isinstance(op, dfg.AnyPushOp) else pad.chain.window
