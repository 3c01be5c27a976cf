"""What a user asks of a loop: `laksa.unroll`, `laksa.ii`, and the stages of `laksa.pipeline`."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, UnitAttr, i64
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr

from laksa_hls.dialects import laksa
from laksa_hls.dialects.dfg_bodies import (
    II,
    SIDE_BY_SIDE,
    UNROLL,
    AnyLoop,
    Load,
    Loop,
    Store,
    initial_values,
)
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.sums import Sum
from laksa_hls.dialects.traversal import ancestors, terminator_of
from laksa_hls.lowering.processes.bounds import has_fixed_trips, induction_range
from laksa_hls.lowering.processes.unrolling import copy_body, unroll
from laksa_hls.transforms.pipelining import markers
from laksa_hls.transforms.pipelining.verifier import verify_schedule

_MOST_UNROLLED_OPERATIONS = 20_000
_MOST_CYCLES = 4096
"""Of an II, or of the stages of a loop."""


def take_given_stages(root: Operation) -> None:
    """Leaves each operation of a marked loop with what its hardware needs to know."""
    for number, loop in enumerate(markers.marked_loops(root)):
        schedule = markers.read_schedule(loop)
        verify_schedule(loop, schedule)
        if UNROLL in loop.attributes or any(isinstance(op, AnyLoop) for op in loop.body.walk()):
            message = (
                "a loop that keeps its stages in hardware can hold no loop, and is not unrolled"
            )
            raise error_at(loop, message, hint="run it through --passes pipeline-loops")
        ii = loop.attributes.get(II, laksa.integer(1))
        markers.remove_markers(loop)
        loop.attributes[II] = ii
        if has_fixed_trips(loop) and len(induction_range(loop)) < 2:
            continue  # no trip overlaps another, and the loop will be gone
        for position, (op, stage) in enumerate(schedule):
            if stage > _MOST_CYCLES:
                raise error_at(op, f"the stage is {stage:,}; the limit is {_MOST_CYCLES:,}")
            for inner in op.walk():
                inner.attributes[laksa.SOURCE] = DenseArrayBase.from_list(i64, [number, position])
                inner.attributes[laksa.STAGE] = laksa.integer(stage)


def unroll_as_asked(root: Operation) -> None:
    """A loop with an II has the loops in it unrolled, since each of its trips is one iteration."""
    for op in list(root.walk(region_first=True)):
        for name in (name for name in (II, UNROLL) if name in op.attributes):
            _check_request(op, name)
    for op in list(root.walk(region_first=True)):
        is_unrolled = any(II in outer.attributes for outer in ancestors(op.parent_op()))
        if isinstance(op, scf.WhileOp) and is_unrolled:
            raise error_at(op, f"a while loop cannot be unrolled, as the {II} around it asks")
        if isinstance(op, Loop) and has_fixed_trips(op):
            indices, asked = induction_range(op), op.attributes.pop(UNROLL, None)
            factor = (
                asked.value.data if isinstance(asked, IntegerAttr) else len(indices) if asked else 1
            )
            if is_unrolled:
                factor = len(indices)
            if factor > 1 and indices:
                _unroll_by(op, indices, min(factor, len(indices)))


def _check_request(op: Operation, name: str) -> None:
    value = op.attributes[name]
    is_count = isinstance(value, IntegerAttr) and 1 <= value.value.data <= _MOST_CYCLES
    if not (is_count or (name == UNROLL and isinstance(value, UnitAttr))):
        raise error_at(op, f"{name} must be a number from 1 to {_MOST_CYCLES:,}, not {value}")


def _unroll_by(loop: Loop, indices: range, factor: int) -> None:
    if (size := factor * len(list(loop.body.walk()))) > _MOST_UNROLLED_OPERATIONS:
        message = f"unrolling makes {size:,} operations; the limit is {_MOST_UNROLLED_OPERATIONS:,}"
        raise error_at(loop, message)
    whole = len(indices) // factor * factor
    carried = list(initial_values(loop))
    if factor < len(indices):
        emit, index = Emitter(loop), loop.body.block.args[0]
        firsts = indices[:whole:factor]
        wide = emit.loop(Sum(firsts.start), Sum(firsts.stop), firsts.step, carried)
        wide.attributes = dict(loop.attributes)
        for new, old in zip(wide.body.block.args, loop.body.block.args, strict=True):
            new.name_hint = old.name_hint
        first, *inside = wide.body.block.args
        body, values = emit.within(wide.body.block), list[SSAValue](inside)
        terminator = terminator_of(wide.body.block)
        for copy in range(factor):
            position = body.affine_apply(AffineExpr.dimension(0) + copy * indices.step, [first])
            values = copy_body(loop, [body.cast(position, index.type), *values], terminator)
        terminator.operands = values
        carried, indices = list(wide.results), indices[whole:]
    else:
        for op in (op for op in loop.body.walk() if isinstance(op, Load | Store)):
            op.attributes[SIDE_BY_SIDE] = UnitAttr()
    unroll(loop, indices, carried)
