"""The loops of one pass over a stream, and the values that come round them."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Region, SSAValue

from laksa_hls.dialects.counts import Count, pack_counts
from laksa_hls.dialects.dfg_bodies import TRIPS
from laksa_hls.dialects.emitter import INDEX, Condition
from laksa_hls.frontend.tracing.graph.code import Code, named


@dataclass(eq=False)
class Variable:
    values: list[SSAValue]
    """Ahead of its outermost loop, and at the start of a trip of each."""
    next: SSAValue
    """After a trip; once the loops are closed, after them all."""

    @property
    def now(self) -> SSAValue:
        return self.values[-1]


class Nest:
    def __init__(self, top: Code, depth: int, *, is_counted: bool, is_gated: bool = False) -> None:
        """If it `is_gated`, its one loop may go round without a new trip."""
        self._codes = [top, *(top.inner() for _ in range(depth))]
        self.indices = [code.argument(INDEX) for code in self._codes[1:] if is_counted]
        self.top, self.body = top, self._codes[-1]
        self.trip = top.inner() if is_gated else self.body
        self._variables: list[Variable] = []

    def variable(self, initial: SSAValue, name: str | None, level: int = 0) -> Variable:
        """It starts anew with each loop at `level`."""
        arguments = [named(code.argument(initial.type), name) for code in self._codes[level + 1 :]]
        self._variables.append(Variable([initial, *arguments], arguments[-1]))
        return self._variables[-1]

    def flag(self, initial: bool, name: str) -> Variable:
        return self.variable(self.top.truth(initial), name)

    def gate(self, condition: Condition) -> None:
        """Puts the trip into the loop's body."""
        changed = [one for one in self._variables if one.next is not one.now]
        sides = (
            (self.trip, [one.next for one in changed]),
            (self.top.inner(), [one.now for one in changed]),
        )
        for variable, result in zip(changed, self.body.branch(condition, *sides), strict=True):
            variable.next = named(result, variable.now.name_hint)

    def close_counted(self, stops: Sequence[tuple[SSAValue, Count]]) -> None:
        """With the trips of each loop, and what is known of them."""
        for level in reversed(range(len(stops))):
            outer, code = self._codes[level : level + 2]
            inward, (stop, trips) = len(stops) - level, stops[level]
            own = [one for one in self._variables if len(one.values) > inward]
            code.append(scf.YieldOp(*(one.next for one in own)))
            initial = [one.values[-inward - 1] for one in own]
            bounds = self.top.index(0), stop, self.top.index(1)
            loop = outer.append(scf.ForOp(*bounds, initial, Region(code.block)))
            if trips.exact is None:
                loop.attributes[TRIPS] = pack_counts([trips])
            for variable, result in zip(own, loop.results, strict=True):
                variable.next = result

    def close_while(self, more: Condition, trips: Count) -> None:
        own, again = self._variables, self.top.inner()
        self.body.append(scf.ConditionOp(self.body.truth(more), *(one.next for one in own)))
        again.append(scf.YieldOp(*[again.argument(one.now.type) for one in own]))
        initial, regions = [one.values[0] for one in own], (self.body.block, again.block)
        loop = scf.WhileOp(initial, [one.type for one in initial], *map(Region, regions))
        self.top.append(loop).attributes[TRIPS] = pack_counts([trips])
        for variable, result in zip(own, loop.results, strict=True):
            variable.next = result
