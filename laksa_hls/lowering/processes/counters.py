"""Gives every step of a firing its condition on counters, and carries values around loops."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation

from laksa_hls.datapath.adders import weighted_sum
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.control import MAX_ITERATIONS
from laksa_hls.datapath.nest import Nest
from laksa_hls.datapath.values import FALSE, TRUE, Value, number
from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.dialects.dfg_bodies import Loop, body_of, index_name
from laksa_hls.dialects.locations import error_at
from laksa_hls.lowering.processes.cycles import STAGE, Cycles
from laksa_hls.lowering.processes.operations import Operations
from laksa_hls.lowering.processes.scope import Scope
from laksa_hls.lowering.processes.steps import Layout, Repeat, Run, lay_out
from laksa_hls.lowering.processes.trips import Carried, request_ii
from laksa_hls.targets import Target


def lower_counted_firing(
    process: ProcessOp, target: Target, ops: Sequence[Operation], *, is_trial: bool = False
) -> Operations:
    firing = lay_out(ops)
    if firing.steps > MAX_ITERATIONS:
        message = f"a firing would take {firing.steps:,} steps; the limit is {MAX_ITERATIONS:,}"
        raise error_at(process, message)
    builder = Builder(process, target, firing.steps)
    scope = Scope(builder)
    operations = Operations(builder, scope, firing, is_trial=is_trial)
    innermost = [repeat for repeat, _ in firing.repeats() if not any(repeat.body.repeats())]
    walk = _Walk(builder, scope, operations, innermost if innermost[1:] else [])
    walk.layout(firing, walk.nest(firing.only_loop, firing, TRUE), 0)
    return operations


class _Walk:
    """Loops that each span all of the one around them share a `Nest`.

    The nest's last dimension counts the steps of the innermost body. A loop that takes only some of
    those steps starts a nest of its own.
    """

    def __init__(
        self, builder: Builder, scope: Scope, operations: Operations, sections: Sequence[Repeat]
    ) -> None:
        self._sections = sections
        self._builder = builder
        self._scope = scope
        self._operations = operations

    def nest(self, outermost: Repeat | None, around: Layout, enable: Value) -> Nest:
        loops = list(_chain(outermost))
        indices = [body_of(repeat.loop).args[0] for repeat in loops]
        extents = [len(repeat.indices) for repeat in loops]
        steps = (loops[-1].body if loops else around).steps
        names = [index_name(repeat.loop) for repeat in loops]
        nest = Nest(self._builder, [*extents, steps], [*names, "step"], enable)
        # Asking from the inside out lets each counter's carry come from those that exist.
        for depth in reversed(range(len(nest.extents))):
            if depth == len(loops) or indices[depth].uses:
                nest.index(depth)
        return nest

    def layout(self, layout: Layout, nest: Nest, depth: int) -> None:
        for part in layout.parts:
            if isinstance(part, Run):
                self._operations.lower(part, self._during(part, layout, nest, depth))
            elif part is layout.only_loop:
                self._regular(part, nest, depth)
            else:
                self._builder.location = part.loop.location
                self._apart(part, layout, self._during(part, layout, nest, depth))

    def _apart(self, repeat: Repeat, around: Layout, during: Value, end: Value = FALSE) -> None:
        """With counters of its own. If its trips vary, `end` holds in its last step."""
        if repeat.varies or repeat.laps is not None:
            self._irregular(repeat, during, end)
        else:
            self._regular(repeat, self.nest(repeat, around, during), 0)

    def _during(self, part: Run | Repeat, layout: Layout, nest: Nest, depth: int) -> Value:
        if layout.only_loop is not None:
            return self._edge(nest, depth, last=part.start > 0)
        builder, step = self._builder, nest.index(depth)
        if part.steps == 1:
            return builder.all_of(nest.enable, builder.compute("eq", step, part.start))
        return builder.all_of(
            nest.enable, builder.within(step, part.start, part.start + part.steps)
        )

    def _edge(self, nest: Nest, depth: int, *, last: bool) -> Value:
        """The first or the last step of the loops from `depth` inwards."""
        edge = (nest.last if last else nest.first)(depth, len(nest.extents))
        return self._builder.all_of(nest.enable, edge)

    def _regular(self, repeat: Repeat, nest: Nest, depth: int) -> None:
        trips = _Trips(
            nest.enable,
            partial(nest.index, depth),
            partial(nest.first, depth, depth + 1),
            partial(self._edge, nest, depth, last=False),
            partial(self._edge, nest, depth + 1, last=True),
            partial(self._edge, nest, depth, last=True),
        )
        self._repeat(repeat, trips, partial(self.layout, repeat.body, nest, depth + 1))

    def _irregular(self, repeat: Repeat, during: Value, end: Value) -> None:
        """Counters cannot wait for each other in a circle, so a table says where each part ends."""
        builder, name, body = self._builder, index_name(repeat.loop), repeat.body
        if repeat.laps is None:
            nest = self.nest(body.only_loop, body, during)
            trip_end, lower = self._edge(nest, 0, last=True), partial(self.layout, body, nest, 0)
        else:
            left = builder.countdown(f"{name}_steps_left", repeat.laps, during)
            lap_end = builder.all_of(during, builder.compute("eq", left, 0))
            part = builder.counter(f"{name}_part", len(body.owners), lap_end)
            trip_end = builder.all_of(lap_end, builder.compute("eq", part, part.range.high))
            lower = partial(self._in_laps, repeat, part, during, lap_end)
        index = builder.counter(name, len(repeat.indices), trip_end, end)
        first_trip = builder.compute("eq", index, 0)
        if number(end) == 0:
            end = builder.all_of(trip_end, builder.compute("eq", index, index.range.high))
        if repeat.varies:
            self._operations.triangular.append(repeat.loop)
        signals = index, first_trip, builder.all_of(during, first_trip), trip_end, end
        self._repeat(repeat, _Trips(during, *(partial(_given, value) for value in signals)), lower)

    def _in_laps(self, repeat: Repeat, part: Value, during: Value, lap_end: Value) -> None:
        builder, body = self._builder, repeat.body
        assert repeat.laps is not None
        owners, longest = body.owners, int(repeat.laps.max())
        for own in body.parts:
            at = next(
                at for at, owner in enumerate(owners) if own.start < owner.start + owner.steps
            )
            is_here = builder.compute("eq", part, at)
            here, end = builder.all_of(during, is_here), builder.all_of(lap_end, is_here)
            if isinstance(own, Repeat):
                builder.location = own.loop.location
                self._apart(own, body, here, end if own.varies else FALSE)
            elif own is owners[at] or body.parts.index(own) > body.parts.index(owners[at]):
                self._operations.lower(own, end)
            else:
                step = builder.counter("step", longest, during, lap_end)
                self._operations.lower(own, builder.all_of(here, builder.compute("eq", step, 0)))

    def _repeat(self, repeat: Repeat, trips: "_Trips", lower_body: Callable[[], None]) -> None:
        builder, scope, loop = self._builder, self._scope, repeat.loop
        builder.location = loop.location
        assert isinstance(loop, Loop)
        if repeat in self._sections:
            self._operations.sections[loop] = builder.section(trips.during)
        request_ii(repeat, self._operations.sections.get(loop, builder.loop))
        index, *arguments = loop.body.block.args
        if index.uses:
            scaled = weighted_sum(builder, [(trips.trip(), repeat.indices.step)])
            scope.bind(index, builder.compute("add", scaled, repeat.indices.start))
        is_tight = (
            bool(arguments) and not repeat.varies and Cycles(loop.body.block).longest >= STAGE
        )
        start = trips.start if repeat.body.steps == 1 else lambda: None
        carried = Carried(builder, scope, loop, trips.first, start, restarts=is_tight)
        lower_body()
        if arguments:
            carried.finish(trips.trip_end(), trips.end)


class _Trips(NamedTuple):
    """Where a loop is. Only what is asked for gets built."""

    during: Value
    trip: Callable[[], Value]
    first: Callable[[], Value]
    """Holds throughout the first trip."""
    start: Callable[[], Value]
    """Holds in the first step, if a trip has just one."""
    trip_end: Callable[[], Value]
    end: Callable[[], Value]


def _given(value: Value) -> Value:
    return value


def _chain(repeat: Repeat | None) -> Iterator[Repeat]:
    while repeat is not None:
        yield repeat
        repeat = repeat.body.only_loop
