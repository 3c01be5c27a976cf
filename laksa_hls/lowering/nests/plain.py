"""The order in which a process's body is made plain."""

from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects.dfg import LoopOp, ProcessOp
from laksa_hls.lowering.nests.rectangles import make_bounds_constant
from laksa_hls.lowering.nests.recurrences import shorten_recurrences
from laksa_hls.lowering.nests.requests import take_given_stages, unroll_as_asked
from laksa_hls.lowering.nests.state import declare_globals, run_set_up
from laksa_hls.lowering.nests.structured import lower_structured_ops
from laksa_hls.lowering.nests.views import fold_subviews
from laksa_hls.lowering.nests.whiles import put_tests_last
from laksa_hls.lowering.processes.legality import check_flattenable


def make_plain(process: ProcessOp) -> None:
    """Leaves one firing: loops with plain bounds, and loads and stores on whole memrefs."""
    check_flattenable(process)
    # The user's schedule is checked against the loops as they were written.
    take_given_stages(process)
    put_tests_last(process)
    declare_globals(process)
    lower_structured_ops(process)
    fold_subviews(process)
    check_flattenable(process)
    make_bounds_constant(process)
    run_set_up(process)
    unroll_as_asked(process)
    for loop in [op for op in process.body.block.ops if isinstance(op, LoopOp)]:
        Rewriter.inline_block(loop.body.block, InsertPoint.before(loop))
        Rewriter.erase_op(loop)
    shorten_recurrences(process)
