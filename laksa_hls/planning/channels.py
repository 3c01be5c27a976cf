"""Gives every channel of a design its depth, and predicts the design's speed."""

import re
from collections.abc import Mapping

from laksa_hls.analysis.dependences import Domain
from laksa_hls.analysis.periodic import Periodic
from laksa_hls.analysis.timing import MAX_SIMULATED_ITERATIONS, Actor, End, Fifo, Speed, simulate
from laksa_hls.dialects.locations import location_of
from laksa_hls.errors import InputError, suggestion, warn
from laksa_hls.planning.depths import size_channels
from laksa_hls.planning.design import Channel, Design, Process, Transfer
from laksa_hls.ports import Port

_SETTLING_FRAMES = 12
_BETWEEN_PROCESSES = re.compile(r"\w+_(out(_\d+)?|to_\w+)")
"""Names of the compiler's own channels, which come and go with the plan."""


def plan_channels(design: Design, pins: Mapping[str, int], interval: int | None) -> Speed:
    """Keeps the depths that the source or `pins` give, unless they deadlock or miss `interval`."""
    actors, fifos = timing_model(design)
    needed, speed = size_channels(actors)
    names = [channel.name for channel in design.channels]
    renamed = {channel.former_name: channel.name for channel in design.channels}
    pins = {name if name in names else renamed.get(name, name): pins[name] for name in pins}
    for name in sorted(set(pins) - set(names)):
        if not _BETWEEN_PROCESSES.fullmatch(name):
            raise InputError(f"there is no channel `{name}`", hint=suggestion(name, names))
        place = location_of(design.processes[0].pipeline.process)
        warn(f"this design has no channel `{name}`, so its depth is not used", place)
    for channel, fifo in fifos.items():
        pinned = pins.get(channel.name) or (channel.op.depth if channel.op else None)
        channel.depth = pinned or needed[fifo]
        if channel.op:
            channel.op.depth = channel.depth
    shallow = [channel for channel, fifo in fifos.items() if channel.depth < needed[fifo]]
    if not shallow:
        return speed

    depths = {fifo: channel.depth for channel, fifo in fifos.items()}
    worst = max(shallow, key=lambda channel: needed[fifos[channel]] - channel.depth)
    if sum(actor.iterations for actor in actors) > MAX_SIMULATED_ITERATIONS:
        raise _too_shallow(worst, needed[fifos[worst]], "may slow or deadlock the kernel")
    if (slowed := simulate(actors, depths, _SETTLING_FRAMES)) is None:
        trial = dict(needed)
        for channel in shallow:
            trial[fifos[channel]] = channel.depth
            if simulate(actors, trial, _SETTLING_FRAMES) is None:
                raise _too_shallow(channel, needed[fifos[channel]], "deadlocks the kernel")
    assert slowed is not None
    if interval is not None and slowed.interval > max(interval, speed.interval):
        effect = f"slows the kernel to {slowed.interval:,} cycles a frame"
        raise _too_shallow(worst, needed[fifos[worst]], effect)
    return slowed


def _too_shallow(channel: Channel, needed: int, effect: str) -> InputError:
    return InputError(
        f"a depth of {channel.depth} for channel `{channel.name}` {effect}; it needs {needed}",
        location_of(channel.op) if channel.op else None,
        hint="give no depth, and the compiler chooses one",
    )


def timing_model(design: Design) -> tuple[list[Actor], dict[Channel, Fifo]]:
    actors: dict[Process | Port, Actor] = {}
    for port in (port for port in design.ports if port.direction == "in"):
        actors[port] = Actor(port.name, Periodic.linear(port.beats + 1), is_input=True)
    for process in design.processes:
        pipeline = process.pipeline
        actors[process] = Actor(process.name, pipeline.offsets, pipeline.issue)
    for port in (port for port in design.ports if port.direction == "out"):
        actors[port] = Actor(port.name, Periodic.linear(port.beats + 1), is_output=True)

    def end(side: Transfer | Port, *, is_early: bool = False) -> End:
        if isinstance(side, Port):
            return End(actors[side], Domain.whole(side.beats), 1 - is_early)
        pipeline = side.process.pipeline
        lag = pipeline.cycles[side.op] - pipeline.issue + 1 - is_early
        return End(actors[side.process], pipeline.control.active(side.op), lag)

    fifos = {
        channel: Fifo(
            channel.token.total_bits,
            end(channel.writer, is_early=channel.falls_through),
            end(channel.reader),
        )
        for channel in design.channels
    }
    return list(actors.values()), fifos
