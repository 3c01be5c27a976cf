"""The upstream operations that a process's body may hold, sorted by what they do."""

import math
import re

import numpy as np
from xdsl.dialects import affine, arith, memref, scf, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import SymbolTable

from laksa_hls.dialects.affine import MaxOp
from laksa_hls.dialects.builtin import Integers, dense_array, shape_of
from laksa_hls.dialects.counts import Count, unpack_counts
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.traversal import ancestors, children, terminator_of
from laksa_hls.names import axis_names

II = "laksa.ii"
"""Asks that a loop start a trip every so many cycles."""
UNROLL = "laksa.unroll"
"""Asks that so many trips of a loop, or all, run side by side."""
SIDE_BY_SIDE = "laksa.side_by_side"
"""Marks an access that was unrolled or vectorized, and so belongs in one step with its copies."""
INITIAL = "laksa.initial"
"""Of a memref that lasts from firing to firing: its elements at the start, in a flat list."""
TRIPS = "laksa.trips"
"""Promises the fewest and the most trips of a loop whose bounds depend on data."""

Loop = affine.ForOp | scf.ForOp
AnyLoop = Loop | scf.WhileOp
Branch = affine.IfOp | scf.IfOp
Yield = affine.YieldOp | scf.YieldOp | scf.ConditionOp
Allocation = memref.AllocOp | memref.AllocaOp
Load = affine.LoadOp | memref.LoadOp | tensor.ExtractOp
Store = affine.StoreOp | memref.StoreOp
View = (
    memref.CastOp
    | memref.CollapseShapeOp
    | memref.ExpandShapeOp
    | tensor.CastOp
    | tensor.CollapseShapeOp
    | tensor.ExpandShapeOp
)
"""Gives another shape to the same elements, in the same order."""

Reshaping = tensor.PadOp | tensor.ExtractSliceOp | tensor.InsertSliceOp | tensor.ConcatOp
"""Moves a tensor's elements. Only a planned node can."""

Supported = (
    AnyLoop
    | Branch
    | Yield
    | Allocation
    | Load
    | Store
    | View
    | arith.ConstantOp
    | affine.ApplyOp
    | affine.MinOp
    | MaxOp
    | memref.CopyOp
    | memref.DeallocOp
    | memref.GetGlobalOp
    | memref.SubviewOp
    | tensor.EmptyOp
    | tensor.FromElementsOp
    | tensor.InsertOp
    | tensor.SplatOp
)
"""Everything but arithmetic and the dfg dialect's own operations."""


def accessed(op: Load | Store | tensor.InsertOp) -> SSAValue:
    """The memref or tensor of which `op` reads or changes one element."""
    return op.operands[0 if isinstance(op, Load) else 1]


def initial_values(loop: AnyLoop) -> tuple[SSAValue, ...]:
    if isinstance(loop, scf.WhileOp):
        return tuple(loop.arguments)
    return tuple(loop.inits if isinstance(loop, affine.ForOp) else loop.iter_args)


def is_tested_last(loop: scf.WhileOp) -> bool:
    """Whether all that follows its test is to carry on the first values that the test passes."""
    after = loop.after_region.block
    first = after.first_op
    return isinstance(first, Yield) and tuple(first.operands) == after.args[: len(loop.arguments)]


def body_of(loop: AnyLoop) -> Block:
    """A while loop must be tested last, here and in the next three."""
    return loop.regions[0].block


def carried_values(loop: AnyLoop) -> tuple[SSAValue, ...]:
    return body_of(loop).args[isinstance(loop, Loop) :]


def outcomes_of(loop: AnyLoop) -> tuple[SSAValue, ...]:
    """What a trip leaves for each result. The first of them are carried on."""
    return tuple(terminator_of(body_of(loop)).operands[isinstance(loop, scf.WhileOp) :])


def condition_of(loop: scf.WhileOp) -> SSAValue:
    return terminator_of(body_of(loop)).operands[0]


def stated_trips(loop: AnyLoop) -> Count:
    """Those of a while loop are how often it comes to its test."""
    return next(iter(unpack_counts(loop.attributes.get(TRIPS))), Count(0, math.inf))


def index_name(loop: AnyLoop) -> str:
    """The source's if it says anything, or else by its place among the loops in and around it."""
    name = loop.body.block.args[0].name_hint if isinstance(loop, Loop) else "trip"
    if name and not re.fullmatch(r"(arg|d)\d+", name):
        return name
    around = sum(isinstance(outer, Loop) for outer in ancestors(loop.parent_op()))
    return axis_names(around + _depth(loop))[around]


def _depth(op: Operation) -> int:
    return isinstance(op, Loop) + max(map(_depth, children(op)), default=0)


def global_of(op: memref.GetGlobalOp) -> memref.GlobalOp:
    table = SymbolTable.lookup_symbol(op, op.name_)
    if not isinstance(table, memref.GlobalOp) or table.type != op.memref.type:
        raise error_at(op, f"there is no memref.global {op.name_} of type {op.memref.type}")
    return table


def global_contents(op: memref.GetGlobalOp) -> Integers:
    """At the start. A mutable global with no initial value holds zeros."""
    table = global_of(op)
    if isinstance(table.initial_value, DenseIntOrFPElementsAttr):
        return dense_array(table.initial_value)
    if table.constant is not None:
        raise error_at(op, f"{op.name_} is constant, and so needs a value")
    return np.zeros(shape_of(op.memref.type), np.int64)
