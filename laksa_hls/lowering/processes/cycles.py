"""Finds the values that come round a written loop, and about how long the way takes.

Delays are in LUTs. They only rank one form of a computation against another.
"""

import math
from collections.abc import Hashable, Iterable
from typing import TypeAlias

import networkx as nx
from xdsl.dialects import affine, arith
from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.ir import Block, Operation, SSAValue

from laksa_hls.dialects.affine import without_symbols
from laksa_hls.dialects.builtin import is_float
from laksa_hls.dialects.dfg_bodies import (
    AnyLoop,
    Branch,
    Load,
    Loop,
    Store,
    accessed,
    carried_values,
    outcomes_of,
)
from laksa_hls.dialects.sums import Sum, linear
from laksa_hls.dialects.traversal import blocks_of, captured_values, terminator_of
from laksa_hls.lowering.processes.bounds import step_of
from laksa_hls.lowering.processes.buffers import root_of

STAGE = 6
"""What fits a cycle."""
EARLY = -1e6
"""When a value arrives that does not depend on its reader's results."""

_TRIP = 2 * STAGE
"""How much earlier a value is there if it is a trip older."""
_MOST_TRIPS = 3
_WIRES = ("extsi", "extui", "trunci", "bitcast", "index_cast", "index_castui", "constant")
_WIRES_BY_A_CONSTANT = ("shli", "shrsi", "shrui", "andi", "ori", "xori")
_DELAYS = {"xori": 0.5, "andi": 1, "ori": 1, "select": 1, "addi": 2, "subi": 2, "cmpi": 2}
_DELAYS |= dict.fromkeys(("minsi", "minui", "maxsi", "maxui", "shli", "shrsi", "shrui"), 3)

_State: TypeAlias = Hashable
"""A loop's argument, or an element of a memref, or all of one whose indices are not linear."""


def delay_of(op: Operation) -> float:
    name = op.name.partition(".")[2]
    constants = [isinstance(value.owner, arith.ConstantOp) for value in op.operands]
    if name in _WIRES or (name in _WIRES_BY_A_CONSTANT and constants[-1]):
        return 0
    if name == "select" and all(constants[1:]):
        return 0
    return 1 if isinstance(op, Branch) else _DELAYS.get(name, STAGE)


def is_quick(op: Operation) -> bool:
    """Whether it is surely just logic, with no register of its own."""
    return delay_of(op) < STAGE or isinstance(op, UnrealizedConversionCastOp)


def straight_ops(block: Block) -> list[Operation]:
    """Those that run in one pass through it: with its branches, but without its loops' bodies."""
    ops: list[Operation] = []
    for op in block.ops:
        if isinstance(op, Branch):
            ops += (inner for side in blocks_of(op) for inner in straight_ops(side))
        ops.append(op)
    return ops


class Cycles:
    """Of a loop's body, or of a firing. It goes on describing them as operations are replaced."""

    def __init__(self, block: Block) -> None:
        self._ops, self._loop = straight_ops(block), block.parent_op()
        self._own = set[object](self._ops)
        loop = self._loop if isinstance(self._loop, AnyLoop) else None
        carried = carried_values(loop) if loop else ()
        self._arrivals: dict[SSAValue, dict[_State, float]] = {
            state: {state: 0} for state in carried
        }
        updates: list[tuple[_State, SSAValue]] = []
        updates += zip(carried, outcomes_of(loop) if loop else (), strict=False)
        updates += [(self._element(op), op.value) for op in self._ops if isinstance(op, Store)]
        self._stored = {state for state, _ in updates}
        self.note(self._ops)
        flow: nx.DiGraph[_State] = nx.DiGraph()
        flow.add_nodes_from(self._stored)
        flow.add_edges_from((old, new) for new, value in updates for old in self._from(value))
        self._trips = dict(nx.all_pairs_shortest_path_length(flow))
        self._feeds: dict[SSAValue, set[_State]] = {}
        for state, value in updates:
            self._feeds.setdefault(value, set()).add(state)
        for op in reversed(self._ops):
            fed = set[_State]().union(*(self._feeds.get(result, ()) for result in op.results))
            for value in _inputs(op) if fed else ():
                self._feeds.setdefault(value, set()).update(fed)
        self.longest = max((self.arrival(value, value) for _, value in updates), default=EARLY)
        """The delay of the slowest way round."""

    def note(self, ops: Iterable[Operation]) -> None:
        """Takes in new operations, each after its operands."""
        for op in ops:
            arrivals = self._loaded(op) if isinstance(op, Load) else {}
            is_core = any(map(is_float, op.result_types)) and not isinstance(op, Load | Branch)
            delay = STAGE if is_core else delay_of(op)
            for value in _inputs(op):
                for state, time in self._from(value).items():
                    arrivals[state] = max(time + delay, arrivals.get(state, 0))
            self._arrivals |= dict.fromkeys(op.results, arrivals)

    def arrival(self, value: SSAValue, reader: SSAValue) -> float:
        """How long after the start of a trip `value` is there, on a cycle through `reader`."""
        trips = [self._trips[state] for state in self._feeds.get(reader, ())]
        times = (
            time - _TRIP * min((own.get(state, math.inf) for own in trips), default=math.inf)
            for state, time in self._from(value).items()
        )
        return max([EARLY, *times])

    def _loaded(self, op: Load) -> dict[_State, float]:
        """From the stores of the last few trips."""
        places = {self._element(op, ago): -_TRIP * (ago - 1) for ago in range(_MOST_TRIPS, 0, -1)}
        return {state: time for state, time in places.items() if state in self._stored}

    def _element(self, op: Load | Store, trips_on: int = 0) -> _State:
        """The one that it would reach so many trips later."""
        dims = list(map(Sum.of, op.indices))
        indices = list[Sum | None](dims)
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            indices = [linear(result, dims) for result in without_symbols(op.map.data)]
        place = []
        for index in indices:
            if index is None or any(value.owner in self._own for value, _ in index.terms):
                return root_of(accessed(op))
            if isinstance(loop := self._loop, Loop):
                index += (
                    dict(index.terms).get(loop.body.block.args[0], 0) * step_of(loop) * trips_on
                )
            place.append(index)
        return root_of(accessed(op)), *place

    def _from(self, value: SSAValue) -> dict[_State, float]:
        return self._arrivals.get(value, {})


def _inputs(op: Operation) -> list[SSAValue]:
    if isinstance(op, Branch):
        sides = (terminator_of(block) for block in blocks_of(op))
        return [*op.operands, *(value for side in sides for value in side.operands)]
    return captured_values(op) if op.regions else list(op.operands)
