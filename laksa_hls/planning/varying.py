"""Sizes the channels of a design whose control depends on data, to be safe for every input."""

import math
from collections.abc import Callable, Collection

import networkx as nx

from laksa_hls.analysis.timing import Speed
from laksa_hls.dialects.locations import location_of
from laksa_hls.errors import InputError, warn
from laksa_hls.limits import MAX_DEPTH
from laksa_hls.planning.cases import PREFETCH_CYCLES, Island, cases_of
from laksa_hls.planning.depths import MIN_DEPTH
from laksa_hls.planning.design import Channel, Design, Process, Transfer
from laksa_hls.planning.timing_model import Model, lag_of, partial_model
from laksa_hls.planning.waits import (
    bundles,
    is_exact,
    most_tokens,
    must_hold_a_frame,
    uncertain_meshes,
)
from laksa_hls.report import Timing

Sizer = Callable[[Model], tuple[dict[Channel, int], Speed]]


def depends_on_data(design: Design) -> bool:
    return not all(is_exact(end) for channel in design.channels for end in channel.ends)


def size_varying(
    design: Design, size_exact: Sizer, given: Collection[Channel]
) -> tuple[dict[Channel, int], set[Channel], Timing]:
    """The depths, the channels that may deadlock with less, and the speed.

    For those with a `given` depth, the user answers where nothing bounds them.
    """
    meshes = uncertain_meshes(design.channels)
    loose = {one for mesh in meshes for one in mesh}
    loose |= {one for one in design.channels if not all(map(is_exact, one.ends))}
    _refuse_feedback(design, loose)
    depths, islands = dict[Channel, int](), []
    for processes in _islands(design, loose):
        own, speed = size_exact(partial_model(processes, loose))
        islands.append(Island(processes, speed))
        depths |= own
    critical = set(depths)
    cut = [channel for channel in design.channels if channel in loose]
    timing = cases_of(design, islands, cut)
    cycles = (timing.worst or timing.best).interval
    depths |= {
        one: _for_full_rate(one, bundle, cycles) for bundle in bundles(cut) for one in bundle
    }
    for channel in (one for mesh in meshes for one in must_hold_a_frame(mesh)):
        if (tokens := most_tokens(channel)) < MAX_DEPTH:
            depths[channel] += int(tokens)
            critical.add(channel)
        else:
            _report_unbounded(channel, has_depth=channel in given)
    return depths, critical, timing


def _islands(design: Design, loose: Collection[Channel]) -> list[list[Process]]:
    graph: nx.Graph[Process] = nx.Graph()
    graph.add_nodes_from(process for process in design.processes if process.pipeline.is_exact)
    for channel in (one for one in design.channels if one not in loose):
        if isinstance(channel.writer, Transfer) and isinstance(channel.reader, Transfer):
            graph.add_edge(channel.writer.process, channel.reader.process)
    return [
        [process for process in design.processes if process in island]
        for island in nx.connected_components(graph)
    ]


def _for_full_rate(channel: Channel, bundle: Collection[Channel], frame_cycles: int) -> int:
    """A slot for each cycle of the way there and back, unless a frame has too few tokens.

    A token waits for the last of those that are taken with it, such as its marks.
    """
    cycles = max(lag_of(one.writer) for one in bundle) + lag_of(channel.reader)
    if isinstance(reader := channel.reader, Transfer) and reader.process.pipeline.loop.varies:
        cycles += reader.process.pipeline.issue + PREFETCH_CYCLES
    frames = 1 + math.ceil(cycles / frame_cycles)
    slots = int(min(cycles, most_tokens(channel) * frames))
    return max(MIN_DEPTH, slots) + len(channel.initial_tokens)


def _refuse_feedback(design: Design, loose: Collection[Channel]) -> None:
    for channel in (one for one in design.channels if one in loose):
        places = [
            design.processes.index(e.process) for e in channel.ends if isinstance(e, Transfer)
        ]
        if len(channel.initial_tokens) or (places[1:] and places[1] <= places[0]):
            raise InputError(
                f"channel `{channel.name}` cannot be bounded: it has feedback or initial tokens, "
                "and data decides when tokens move around it",
                location_of(channel.op) if channel.op else None,
                hint="keep what comes round as state in one process",
            )


def _report_unbounded(channel: Channel, *, has_depth: bool) -> None:
    place = location_of(channel.op) if channel.op else None
    cause = (
        f"channel `{channel.name}` cannot be bounded: its reader may wait for another way, and "
        "nothing limits the tokens of a frame"
    )
    if not has_depth:
        hint = "bound the writer's loops with laksa.trips, or give the channel a depth"
        raise InputError(cause, place, hint=hint)
    warn(f"{cause}; its depth is not shown to be safe", place)
