"""Steps through a firing whose control depends on data, with a register for each step.

Every loop is tested at the end of a trip. One that has no trips, or stands in a branch that is not
taken, takes one trip without effects. So which step is next follows from the present one alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple, cast

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation

from laksa_hls.datapath.adders import weighted_sum
from laksa_hls.datapath.builder import Builder, State
from laksa_hls.datapath.division import divide
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import FALSE, TRUE, Value, constant
from laksa_hls.dialects import laksa
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.counts import ONCE, Count, pack_counts
from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.dialects.dfg_bodies import AnyLoop, Loop, condition_of, index_name, stated_trips
from laksa_hls.lowering.processes.bounds import has_fixed_trips, step_of
from laksa_hls.lowering.processes.operations import Operations
from laksa_hls.lowering.processes.scope import Scope
from laksa_hls.lowering.processes.steps import Layout, Repeat, Run, lay_out_apart
from laksa_hls.lowering.processes.trips import Carried, request_ii
from laksa_hls.targets import Target

_FLAG = Range(0, 1)


def lower_varying_firing(
    process: ProcessOp, target: Target, ops: Sequence[Operation], *, is_trial: bool = False
) -> Operations:
    """As `lower_firing`, with an iteration of the flat loop for each step that data has it take."""
    firing = lay_out_apart(ops)
    builder = Builder(process, target, firing.steps)
    builder.loop.visits = pack_counts([ONCE] * firing.steps)
    scope = Scope(builder)
    operations = Operations(builder, scope, firing, is_trial=is_trial)
    machine = _Machine(builder, scope, operations, firing.steps)
    machine.finish(machine.layout(firing, ONCE, ONCE))
    return operations


class _Index(NamedTuple):
    """The trips of a `for` loop so far, and the number that the last has."""

    register: State
    trip: Value
    last: Value


class _Machine:
    def __init__(self, builder: Builder, scope: Scope, operations: Operations, steps: int) -> None:
        self._builder, self._scope, self._operations = builder, scope, operations
        self._registers = [self._flag(f"in_step{step}", step == 0) for step in range(steps)]
        for step, register in enumerate(self._registers):
            register.op.attributes[laksa.STEP] = laksa.integer(step)
        self._active = [builder.get(one) for one in self._registers] if steps > 1 else [TRUE]
        self._ways_in: dict[int, list[Value]] = defaultdict(list)
        self._visits: list[Count] = []
        """Of each step so far, in one firing."""

    def _flag(self, name: str, initial: bool) -> State:
        return self._builder.register(name, 1, _FLAG, np.array([int(initial)]))

    def finish(self, end: Value) -> None:
        builder = self._builder
        builder.location = builder.process.location
        self._ways_in[0].append(end)
        for step, register in enumerate(self._registers):
            builder.set(register, builder.any_of(*self._ways_in[step]))
        builder.emit(laksa.UntilOp, [builder.ssa_as(end, laksa.CONDITION)])
        builder.loop.visits = pack_counts(self._visits)

    def layout(self, layout: Layout, visits: Count, entries: Count) -> Value:
        """Gives what holds in its last step. A loop that spans all of it is begun `entries` times
        from elsewhere."""
        done = FALSE
        for part in layout.parts:
            if not part.steps:
                self._operations.lower(cast(Run, part), TRUE)
                continue
            self._ways_in[len(self._visits)].append(done)
            if isinstance(part, Run):
                self._operations.lower(part, done := self._active[len(self._visits)])
                self._visits.append(visits)
            else:
                done = self._repeat(part, visits, entries if part.steps == layout.steps else visits)
        return done

    def _repeat(self, repeat: Repeat, visits: Count, entries: Count) -> Value:
        builder, loop, start = self._builder, repeat.loop, len(self._visits)
        builder.location = loop.location
        if not any(repeat.body.repeats()):
            request_ii(repeat, self._section(repeat, start, entries))
        index = self._index(repeat, loop) if isinstance(loop, Loop) else None
        first = cache(partial(self._flag, "in_first_trip", True))
        carried = Carried(
            builder, self._scope, loop, lambda: builder.get(first()), lambda: None, restarts=True
        )
        trip_end = self.layout(repeat.body, visits * self._trips(repeat), entries)

        builder.location = loop.location
        runs = self._operations.has_trips.get(loop, TRUE)
        going = builder.all_of(self._operations.condition_in(trip_end, repeat.path), runs)
        if index:
            more = builder.compute("ne", index.trip, index.last)
        else:
            condition = self._scope.value(condition_of(cast(scf.WhileOp, loop)), trip_end)
            more = builder.wrap(condition, 1, signed=False)
        more = builder.all_of(going, more)
        end = builder.all_of(trip_end, builder.invert(more))
        if index:
            onward = builder.compute("add", index.trip, 1)
            builder.set(index.register, builder.select(end, constant(0), onward), trip_end)
        if first.cache_info().currsize:
            builder.set(first(), end, trip_end)
        self._ways_in[start].append(builder.all_of(trip_end, more))
        carried.finish(trip_end, lambda: end, runs)
        return end

    def _section(
        self, repeat: Repeat, start: int, entries: Count
    ) -> laksa.FlatLoopOp | laksa.SectionOp:
        if repeat.steps == len(self._active):
            return self._builder.loop
        during = self._builder.any_of(*self._active[start : start + repeat.steps])
        section = self._operations.sections[repeat.loop] = self._builder.section(during)
        section.entries = pack_counts([entries])
        return section

    def _trips(self, repeat: Repeat) -> Count:
        """With the one that has no effects."""
        trips = Count.exactly(len(repeat.indices)) if repeat.indices else stated_trips(repeat.loop)
        return Count(1 if repeat.path else max(1, trips.fewest), max(1, trips.most))

    def _index(self, repeat: Repeat, loop: Loop) -> _Index:
        builder, scope, step = self._builder, self._scope, step_of(loop)
        last: Value = constant(len(repeat.indices) - 1)
        start: Value = constant(repeat.indices.start)
        if not has_fixed_trips(loop):
            bounds, trips = loop.operands[:2], stated_trips(loop)

            def signed(value: Value) -> Value:
                return builder.wrap(value, bit_width(bounds[0].type), signed=True)

            def last_trip(low: Value, high: Value) -> Value:
                gap = builder.compute("sub", builder.compute("sub", signed(high), signed(low)), 1)
                most = min(max(0, gap.range.high), trips.most * step - 1)
                gap = builder.assume(gap, Range(0, max(0, int(most))))
                return divide(builder.in_fabric, gap, constant(step))[0]

            def has_trips(low: Value, high: Value) -> Value:
                return builder.compute("lt", signed(low), signed(high))

            start = signed(scope.value(bounds[0], None))
            last = scope.derived(f"last_{index_name(loop)}", last_trip, bounds)
            self._operations.has_trips[loop] = (
                TRUE if trips.fewest else scope.derived("has_trips", has_trips, bounds)
            )
        register = builder.register(index_name(loop), 1, last.range, np.zeros(1, np.int64))
        trip = builder.get(register)
        if (index := loop.body.block.args[0]).uses:
            scope.bind(index, builder.compute("add", weighted_sum(builder, [(trip, step)]), start))
        return _Index(register, trip, last)


def takes_varying_trips(ops: Sequence[Operation]) -> bool:
    loops = (inner for op in ops for inner in op.walk() if isinstance(inner, AnyLoop))
    return not all(map(has_fixed_trips, loops))
