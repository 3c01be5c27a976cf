"""Finds how few iterations apart two accesses to a register or memory can touch the same word."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from laksa_hls.datapath.control import Control
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Integers, StateType

HORIZON = 16
"""Accesses that are further apart than this are taken to be just this far apart."""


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
    for users in accesses(loop).values():
        for (i, earlier), (j, later) in itertools.permutations(enumerate(users), 2):
            if isinstance(earlier, laksa.Update) or isinstance(later, laksa.Update):
                yield Hazard(earlier, later, _distance(control, earlier, later, least=int(i > j)))


def _distance(
    control: Control | None, earlier: laksa.Access, later: laksa.Access, least: int
) -> int:
    first, second = _words(control, earlier), _words(control, later)
    if first is None or second is None:
        return least
    for distance in range(least, HORIZON):
        same = np.roll(first, distance, axis=0) == second
        # A frame starts with undefined state, so a load need not see the last frame's stores.
        if same[0 if isinstance(later, laksa.Update) else distance :].any():
            return distance
    return HORIZON


def _words(control: Control | None, op: laksa.Access) -> Integers | None:
    """The addresses in each iteration, or -1 for none, if counters decide them."""
    if not (isinstance(op, laksa.LoadOp | laksa.StoreOp) and control and control.knows(op.address)):
        return None
    addresses = control.trace(op.address)
    if isinstance(op, laksa.StoreOp) and control.knows(op.guard):
        return np.where(control.trace(op.guard), addresses, -1)
    return addresses
