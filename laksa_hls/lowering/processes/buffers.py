"""Decides where a process keeps each memref: in lanes, all at hand at once, or in a RAM."""

import math
from collections.abc import Iterator

from xdsl.dialects import memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType
from xdsl.ir import BlockArgument, Operation, SSAValue

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import shape_of
from laksa_hls.dialects.dfg_bodies import (
    INITIAL,
    TRIPS,
    Allocation,
    AnyLoop,
    Load,
    Store,
    View,
    carried_values,
)
from laksa_hls.dialects.lanes import Integers, unpack_array
from laksa_hls.dialects.traversal import operands_behind, reachable

MOST_REGISTER_ELEMENTS = 16
"""A memref of up to this many elements is kept in registers, which have no ports to share."""
_MOST_PICKED_BY_DATA = 4
"""With more, the multiplexer would lengthen a recurrence that a RAM's forwarding keeps short."""

IN_RAM = "laksa.in_ram"


def element_count(value: SSAValue) -> int:
    return math.prod(shape_of(value.type))


def root_of(value: SSAValue) -> SSAValue:
    """The value of which `value` is a view."""
    while isinstance(value.owner, View):
        value = value.owner.operands[0]
    return value


def users_of(buffer: SSAValue) -> Iterator[Operation]:
    """The operations that read or write `buffer`, through any view."""
    for use in buffer.uses:
        if isinstance(use.operation, View):
            yield from users_of(use.operation.results[0])
        elif not isinstance(use.operation, memref.DeallocOp):
            yield use.operation


def writers_of(buffer: SSAValue) -> list[Operation]:
    return [
        op
        for op in users_of(buffer)
        if isinstance(op, Store)
        or (isinstance(op, memref.CopyOp) and root_of(op.destination) is buffer)
    ]


def is_mutable(buffer: SSAValue) -> bool:
    """If not, a memref is a value like any tensor."""
    return isinstance(buffer.type, MemRefType) and bool(writers_of(buffer))


def initial_contents(buffer: SSAValue) -> Integers | None:
    """Of a memref that lasts from firing to firing."""
    op = buffer.owner
    contents = op.attributes.get(INITIAL) if isinstance(op, Allocation) else None
    return unpack_array(contents) if isinstance(contents, DenseIntOrFPElementsAttr) else None


def needs_ram(buffer: SSAValue) -> bool:
    if not isinstance(buffer.owner, Allocation):
        return False
    users, size = list(users_of(buffer)), element_count(buffer)
    if any(isinstance(op, dfg.AnyPushOp | memref.CopyOp) for op in users):
        return False
    if IN_RAM in buffer.owner.attributes or size > MOST_REGISTER_ELEMENTS:
        return True
    indices = (index for op in users if isinstance(op, Load | Store) for index in op.indices)
    behind = reachable(indices, operands_behind)
    return size > _MOST_PICKED_BY_DATA and any(is_data(one) or _counts_data(one) for one in behind)


def _counts_data(value: SSAValue) -> bool:
    loop = value.block.parent_op() if isinstance(value, BlockArgument) else None
    return loop is not None and TRIPS in loop.attributes


def is_data(value: SSAValue) -> bool:
    loop = value.block.parent_op() if isinstance(value, BlockArgument) else None
    is_carried = isinstance(loop, AnyLoop) and value in carried_values(loop)
    return is_carried or isinstance(value.owner, Load | dfg.AnyPullOp)
