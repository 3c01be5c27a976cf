"""Gives loops constant bounds: one whose bounds vary runs its most trips, under a branch.

That keeps timing exact. A long loop whose bounds come from data, or one that moves tokens, instead
keeps them, and takes just its own trips.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects import affine, arith, scf
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.datapath.control import MAX_ITERATIONS
from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.affine import MaxOp
from laksa_hls.dialects.arith import predicate_of
from laksa_hls.dialects.counts import Count, pack_counts
from laksa_hls.dialects.dfg_bodies import II, TRIPS, UNROLL, Loop, initial_values, stated_trips
from laksa_hls.dialects.emitter import INDEX, Emitter
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.sums import Sum
from laksa_hls.dialects.traversal import (
    ancestors,
    captured_values,
    defining_op,
    reachable,
    terminator_of,
)
from laksa_hls.lowering.nests.intervals import Intervals
from laksa_hls.lowering.processes.bounds import (
    bound_operands,
    has_fixed_trips,
    static_values,
    step_of,
)
from laksa_hls.lowering.processes.buffers import is_data

_MOST_IDLE_TRIPS = 64


def make_bounds_constant(root: Operation) -> None:
    intervals = Intervals()
    loops = (op for op in root.walk() if isinstance(op, Loop))
    varying = [loop for loop in loops if not has_fixed_trips(loop)]
    trips = [max(0, -(-intervals.longest_span(loop) // step_of(loop))) for loop in varying]
    for loop, most in zip(varying, trips, strict=True):
        stated = stated_trips(loop)
        most = int(min(most, stated.most))
        if not _needs_fixed_trips(loop) and _takes_own_trips(loop, most):
            bound = most if most <= MAX_ITERATIONS else math.inf
            loop.attributes[TRIPS] = pack_counts([Count(min(stated.fewest, most), bound)])
            _as_scf(loop)
        elif most > MAX_ITERATIONS:
            raise error_at(
                loop,
                "this loop's bounds depend on data, and nothing limits its trips",
                hint="to unroll it or to give it stages, cap the bound with arith.minsi",
            )
        else:
            loop.attributes.pop(TRIPS, None)
            _guard(loop, most)


def _needs_fixed_trips(loop: Loop) -> bool:
    has_stages = any(laksa.STAGE in op.attributes for op in loop.body.ops)
    is_inside = any(II in outer.attributes for outer in ancestors(loop.parent_op()))
    return has_stages or is_inside or UNROLL in loop.attributes


def _takes_own_trips(loop: Loop, most: int) -> bool:
    def sources(value: SSAValue) -> Sequence[SSAValue]:
        owner = defining_op(value)
        if isinstance(value, BlockArgument):
            return bound_operands(owner) if isinstance(owner, Loop) else ()
        return captured_values(owner) if owner else ()

    def depends_on_data(value: SSAValue) -> bool:
        inner = value.owner.walk() if isinstance(value.owner, Operation) else ()
        results = (result for op in inner for result in op.results)
        return is_data(value) or isinstance(value.owner, scf.WhileOp) or any(map(is_data, results))

    moves_tokens = any(isinstance(op, dfg.AnyPullOp | dfg.AnyPushOp) for op in loop.walk())
    is_worth = moves_tokens or most > _MOST_IDLE_TRIPS or TRIPS in loop.attributes
    behind = reachable(bound_operands(loop), sources)
    return most > MAX_ITERATIONS or (most > 0 and is_worth and any(map(depends_on_data, behind)))


def _as_scf(loop: Loop) -> None:
    if isinstance(loop, affine.ForOp):
        writer, end = Emitter(loop), terminator_of(loop.body.block)
        bounds = *_bounds(writer, loop), writer.constant(step_of(loop))
        Rewriter.replace_op(end, scf.YieldOp(*end.operands))
        new = writer.add(scf.ForOp(*bounds, initial_values(loop), loop.detach_region(loop.body)))
        new.attributes = dict(loop.attributes)
        Rewriter.replace_op(loop, [], new.results)


class Bounds(NamedTuple):
    start: SSAValue
    stop: SSAValue
    step: int
    position: SSAValue
    branch: scf.IfOp


def bounds_within(loop: Loop) -> Bounds | None:
    """The bounds that `loop` had, if it is just as `make_bounds_constant` left it."""
    if not isinstance(loop, scf.ForOp) or static_values((loop.lb, loop.step)) != (0, 1):
        return None
    trip, *carried = loop.body.block.args
    match [op for op in loop.body.ops if not isinstance(op, arith.IndexCastOp)]:
        case [affine.ApplyOp() as position, arith.CmpiOp() as runs, scf.IfOp() as branch, end] if (
            position.map.data.num_dims == 2 == len(position.operands)
        ):
            start, step = position.operands[0], position.map.data.eval((0, 1), ())[0]
        case _:
            return None
    otherwise = [list(op.operands) for op in branch.false_region.walk()]
    is_guard = (
        branch.cond is runs.result and predicate_of(runs) == "slt" and runs.lhs is position.result
    )
    passes_on = otherwise == [carried] and list(end.operands) == list(branch.results)
    is_stepped = step > 0 and position.map.data.results == (_position(step),)
    is_counted = position.operands[1] is trip and trip.has_one_use()
    is_outside = not any(loop.is_ancestor(value.owner) for value in (start, runs.rhs))
    if is_guard and passes_on and is_stepped and is_counted and is_outside:
        return Bounds(start, runs.rhs, step, position.result, branch)
    return None


def restore_bounds(loop: scf.ForOp) -> None:
    """Undoes `make_bounds_constant`, where the loop is known to run no more trips than it has."""
    if (bounds := bounds_within(loop)) is None:
        return
    index, body = loop.body.block.args[0], bounds.branch.true_region.block
    loop.operands = [*bounds[:2], Emitter(loop).constant(bounds.step), *loop.iter_args]
    index.name_hint = bounds.position.name_hint
    Rewriter.replace_op(cast(Operation, bounds.position.owner), [], [index])
    end = terminator_of(body)
    Rewriter.inline_block(body, InsertPoint.before(bounds.branch))
    Rewriter.replace_op(bounds.branch, [], end.operands)
    Rewriter.erase_op(end)


def _position(step: int) -> AffineExpr:
    return AffineExpr.dimension(0) + AffineExpr.dimension(1) * step


def _guard(loop: Loop, trips: int) -> None:
    writer = Emitter(loop)
    start, stop = _bounds(writer, loop)
    fixed = writer.loop(Sum(), Sum(trips), 1, initial_values(loop))
    fixed.attributes = dict(loop.attributes)
    trip, *carried = fixed.body.block.args
    index, *arguments = loop.body.block.args
    trip.name_hint = f"{index.name_hint}_trip" if index.name_hint else None

    body = writer.within(fixed.body.block)
    position = body.affine_apply(_position(step_of(loop)), [start, trip])
    position.name_hint = index.name_hint
    runs = body.result(arith.CmpiOp(position, stop, "slt"), "in_bounds")
    for new, old in zip(carried, arguments, strict=True):
        new.name_hint = old.name_hint
    yielded = terminator_of(loop.body.block)
    Rewriter.replace_op(yielded, scf.YieldOp(*yielded.operands))
    then = Block()
    Rewriter.inline_block(
        loop.body.block, InsertPoint.at_end(then), [body.cast(position, index.type), *carried]
    )
    otherwise = Region(Block([scf.YieldOp(*carried)]))
    branch = body.add(scf.IfOp(runs, loop.result_types, Region(then), otherwise))
    terminator_of(fixed.body.block).operands = branch.results
    Rewriter.replace_op(loop, [], fixed.results)


def _bounds(writer: Emitter, loop: Loop) -> tuple[SSAValue, SSAValue]:
    if isinstance(loop, scf.ForOp):
        return writer.cast(loop.lb, INDEX), writer.cast(loop.ub, INDEX)
    start = writer.create(MaxOp, loop.lowerBoundOperands, INDEX, map=loop.lowerBoundMap)
    stop = writer.create(affine.MinOp, loop.upperBoundOperands, INDEX, map=loop.upperBoundMap)
    return start, stop
