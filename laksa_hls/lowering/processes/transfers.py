"""Merges all the pulls from a port into one read, and all the pushes to one into one write.

The lanes of a port are FIFOs of their own in the source, but share one channel in hardware. That
changes nothing as long as a process finishes with every lane of a token before it starts the next.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple, cast

import numpy as np
from xdsl.ir import BlockArgument, SSAValue

from laksa_hls.analysis.dependences import Domain
from laksa_hls.analysis.periodic import Periodic, apply
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.control import Control
from laksa_hls.datapath.values import TRUE, Value, number
from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.locations import error_at
from laksa_hls.frontend.connections import describe_stream
from laksa_hls.lowering.processes.elements import Draft, pick_lane
from laksa_hls.lowering.processes.marks import marks_of
from laksa_hls.lowering.processes.moments import Moment, any_moment
from laksa_hls.lowering.processes.steps import Transfer
from laksa_hls.lowering.processes.storage import signed_range, zeros
from laksa_hls.lowering.processes.wiring import move_ahead


class _Site(NamedTuple):
    op: Transfer
    moment: Moment
    lane: Value | None
    """None for a whole token."""
    value: Value


class Transfers:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._sites: dict[SSAValue, list[_Site]] = defaultdict(list)
        self._tokens: dict[SSAValue, Value] = {}

    def pull(self, op: dfg.AnyPullOp, moment: Moment, lane: Value | None) -> Value:
        if op.port not in self._tokens:
            # The guard is known only once every pull has been seen.
            self._tokens[op.port] = self._builder.read(op.port)
        token = self._tokens[op.port]
        value = token if lane is None else pick_lane(self._builder, token, lane)
        self._sites[op.port].append(_Site(op, moment, lane, value))
        return value

    def push(self, op: dfg.AnyPushOp, moment: Moment, lane: Value | None, value: Value) -> None:
        self._sites[op.port].append(_Site(op, moment, lane, value))

    def pulls_depend_on_data(self) -> bool:
        """Then counters cannot run the loop."""
        builder, ports = self._builder, self._builder.process.input_ports
        moments = [[site.moment for site in self._sites[port]] for port in ports]
        if not any(moment.conditions for own in moments for moment in own):
            return False
        guards = [builder.ssa(any_moment(builder, own)) for own in moments]
        return not all(map(Control(builder.loop).knows, guards))

    def finish(self) -> None:
        process = self._builder.process
        for port in process.body.block.args:
            is_input = port in process.input_ports
            if not self._sites[port]:
                verb = "pulled from" if is_input else "pushed to"
                raise error_at(process, f"{describe_stream(port)} is never {verb}")
            self._builder.location = self._sites[port][0].op.location
            (self._finish_read if is_input else self._finish_write)(port, self._sites[port])

    def _finish_read(self, port: BlockArgument, sites: list[_Site]) -> None:
        leader = 0
        if any(site.lane is not None for site in sites):
            leader, _ = self._edge_lane(port, sites)
        read = cast(laksa.ReadOp, self._builder.ssa(self._tokens[port]).owner)
        read.operands[1] = self._builder.ssa_as(self._guard(sites, leader), laksa.CONDITION)
        move_ahead(read.guard, read)

    def _finish_write(self, port: BlockArgument, sites: list[_Site]) -> None:
        builder, kind = self._builder, dfg.port_type(port)
        bits, straggler, register = kind.element.bitwidth, 0, None
        token = sites[0].value if sites[0].lane is None else zeros(kind.lanes)
        if any(site.lane is not None for site in sites):
            straggler, is_at_once = self._edge_lane(port, sites)
            if not is_at_once:
                register = builder.register(
                    f"{port.name_hint}_lanes", kind.lanes, signed_range(bits)
                )
                token = builder.get(register)
        is_fresh = register is None and len({site.moment for site in sites}) == 1
        if len(sites) > 1 or sites[0].lane is not None:
            draft = Draft(builder, builder.wrap(token, bits, signed=True))
            for site in sites:
                value = builder.wrap(site.value, bits, signed=True)
                guard = TRUE if is_fresh else site.moment.guard(builder)
                if site.lane is None:
                    draft.replace_whole(value, guard)
                else:
                    draft.replace_lane(site.lane, value, guard)
            token = draft.whole
        if register is not None:
            builder.set(register, token)
        guard = self._guard(sites, straggler)
        builder.marks = max((marks_of(site.op) for site in sites), key=len)
        builder.write(port, token, *self._offer(guard, sites))
        builder.marks = {}

    def _guard(self, sites: Sequence[_Site], lane: int) -> Value:
        """Holds whenever one of `sites` moves `lane`."""
        builder, moments = self._builder, []
        for site in sites:
            match = () if site.lane is None else ((builder.compute("eq", site.lane, lane), True),)
            moments.append(site.moment._replace(conditions=site.moment.conditions + match))
        return any_moment(builder, moments)

    def _offer(self, guard: Value, sites: Sequence[_Site]) -> tuple[Value, Value]:
        """When a write needs a slot, which data must not decide, and whether it then uses it."""
        builder = self._builder
        wanted = builder.ssa(guard)
        tests = {test: builder.ssa(test) for site in sites for test, _ in site.moment.conditions}
        knows = Control(builder.loop).knows
        if knows(wanted):
            return guard, TRUE
        moments = [
            Moment(step, tuple(one for one in conditions if knows(tests[one[0]])))
            for step, conditions in (site.moment for site in sites)
        ]
        return any_moment(builder, moments), guard

    def _site_guards(self, sites: Sequence[_Site]) -> list[Value]:
        return [site.moment.guard(self._builder) for site in sites]

    def _edge_lane(self, port: BlockArgument, sites: Sequence[_Site]) -> tuple[int, bool]:
        """The lane that takes each token in or sends it off, and whether all lanes move at once."""
        builder = self._builder
        guards = [builder.ssa(guard) for guard in self._site_guards(sites)]
        lanes = [None if site.lane is None else builder.ssa(site.lane) for site in sites]
        control = Control(builder.loop)
        if builder.loop.varies or not all(map(control.knows, guards)):
            _check_at_once(port, sites)
            return 0, True
        moves: list[list[Domain]] = [[] for _ in range(dfg.port_type(port).lanes)]
        for site, guard, lane in zip(sites, guards, lanes, strict=True):
            if lane is not None and not control.knows(lane):
                raise error_at(site.op, f"the lane of this {site.op.name} depends on data")
            active = control.domain(guard)
            chosen = None if lane is None else control.trace(lane)[0]
            for position, found in enumerate(moves):
                if chosen is None or chosen.bounds == (position, position):
                    found.append(active)
                elif chosen.bounds[0] <= position <= chosen.bounds[1]:
                    is_chosen = apply(np.less, apply(np.abs, chosen - position), 1)
                    found.append(active & Domain(is_chosen))

        counts = [sum(map(len, found)) for found in moves]
        for position, count in enumerate(counts):
            if count != counts[0]:
                raise error_at(
                    sites[0].op,
                    f"the lanes of {describe_stream(port)} have unbalanced rates: a firing moves "
                    f"{counts[0]} elements in lane 0, but {count} in lane {position}",
                )
        if not counts[0]:
            return 0, True
        earlier, later = partial(apply, np.minimum), partial(apply, np.maximum)
        masks = (reduce(later, (move.mask for move in found)) for found in moves)
        times = [Domain(mask).iterations for mask in masks]
        if all(len(lane_times) == counts[0] for lane_times in times):
            first, last = reduce(earlier, times), reduce(later, times)
            # The lane that takes a token in, or sends it off, must be the same for every token.
            edge = first if isinstance(port.type, dfg.OutputType) else last
            edges = [position for position, moments in enumerate(times) if moments.equals(edge)]
            next_starts = first.take(Periodic.linear(counts[0] - 1, 1))
            rests = next_starts - last.take(Periodic.linear(counts[0] - 1))
            if edges and (counts[0] == 1 or rests.bounds[0] > 0):
                return edges[0], first.equals(last)
        raise error_at(
            sites[0].op,
            f"the lanes of {describe_stream(port)} do not move token by token",
            hint="move every lane once, always in the same order, before moving any again",
        )


def _check_at_once(port: BlockArgument, sites: Sequence[_Site]) -> None:
    count = dfg.port_type(port).lanes
    for moment in dict.fromkeys(site.moment for site in sites):
        own = [site for site in sites if site.moment == moment]
        lanes = [number(site.lane) for site in own if site.lane is not None]
        if lanes and (len(own) != count or set(lanes) != set(range(count))):
            raise error_at(
                own[0].op,
                f"the lanes of {describe_stream(port)} must move together, "
                "since data decides when they move",
                hint="move the whole token, with pull_as_tensor or push_tensor",
            )
