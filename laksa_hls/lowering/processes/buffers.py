"""Decides where a process keeps each memref: in lanes, all at hand at once, or in a RAM."""

import math
from collections.abc import Iterator

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import shape_of
from laksa_hls.dialects.dfg_bodies import Allocation, Store, View

MOST_REGISTER_ELEMENTS = 16
"""A memref of up to this many elements is kept in registers, which have no ports to share."""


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


def needs_ram(buffer: SSAValue) -> bool:
    return (
        isinstance(buffer.owner, Allocation)
        and element_count(buffer) > MOST_REGISTER_ELEMENTS
        and not any(isinstance(op, dfg.AnyPushOp | memref.CopyOp) for op in users_of(buffer))
    )
