"""Finds how few iterations apart two accesses to a register or memory can touch the same word."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast

from xdsl.ir import SSAValue

from laksa_hls.datapath.control import Control
from laksa_hls.datapath.touches import Touches, least_distance
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import StateType


class Hazard(NamedTuple):
    earlier: laksa.Access
    later: laksa.Access
    distance: int


def accesses(loop: laksa.FlatLoopOp) -> dict[SSAValue, list[laksa.Access]]:
    """Those of each register and memory, in program order."""
    found = defaultdict(list)
    for op in loop.ops:
        if isinstance(op, laksa.Access) and isinstance(op.operands[0].type, StateType):
            found[op.operands[0]].append(op)
    return found


def hazards(loop: laksa.FlatLoopOp, control: Control | None) -> Iterator[Hazard]:
    """Without `control`, any two addresses may be the same."""
    for state, users in accesses(loop).items():
        if not any(isinstance(op, laksa.Update) for op in users):
            continue
        memory = state.owner if isinstance(state.owner, laksa.MemoryOp) else None
        touches = {op: _touches(control, op) for op in users} if control and memory else {}
        for (i, earlier), (j, later) in itertools.permutations(enumerate(users), 2):
            if isinstance(earlier, laksa.Update) or isinstance(later, laksa.Update):
                least = int(i > j)
                if isinstance(later, laksa.LoadOp) and later.forwarded and i > j:
                    least += later.forwarded.value.data
                distance: int | None = least
                if memory and touches:
                    # Where a frame starts undefined, a load need not see the last frame's stores.
                    wraps = isinstance(later, laksa.Update) or memory.initial is not None
                    period = loop.trip_count if wraps else None
                    distance = least_distance(touches[earlier], touches[later], least, period)
                if distance is not None:
                    yield Hazard(earlier, later, distance)


def _touches(control: Control, op: laksa.Access) -> Touches:
    access = cast(laksa.LoadOp | laksa.StoreOp, op)
    return Touches.of(control, access.guard, access.address)
