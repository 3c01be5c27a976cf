"""Chooses what steps through a firing: counters if they can, since they keep timing exact."""

from collections.abc import Sequence

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.lowering.processes.counters import lower_counted_firing
from laksa_hls.lowering.processes.operations import Operations
from laksa_hls.lowering.processes.states import lower_varying_firing, takes_varying_trips
from laksa_hls.targets import Target


def lower_firing(
    process: ProcessOp, target: Target, ops: Sequence[Operation], *, is_trial: bool = False
) -> Operations:
    """Lowers `ops` into `process`, all but what waits for `Operations.finish`."""
    if not takes_varying_trips(ops):
        given = set(process.body.block.ops)
        operations = lower_counted_firing(process, target, ops, is_trial=is_trial)
        if is_trial or not operations.transfers.pulls_depend_on_data():
            return operations
        operations.builder.loop.erase()
        for op in [op for op in process.body.block.ops if op not in given]:
            Rewriter.erase_op(op)
    return lower_varying_firing(process, target, ops, is_trial=is_trial)
