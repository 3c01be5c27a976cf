"""The best and the worst speed of a design whose control depends on data.

Two parties that a channel joins are never slower than if each token went from hand to hand. They
then take their own cycles in turn, and only those of the tokens at once. Summed over a tree of the
channels, that bounds the worst case.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx as nx

from laksa_hls.analysis.timing import Speed
from laksa_hls.planning.design import Channel, Design, Process, Transfer
from laksa_hls.planning.timing_model import lag_of
from laksa_hls.planning.waits import bundles, most_tokens, tokens_at
from laksa_hls.ports import shell_cycles
from laksa_hls.report import Case, Timing

PREFETCH_CYCLES = 2
_CROSSING_CYCLES = 2
"""From a push to the use of its token, at most."""


class Island(NamedTuple):
    """Processes whose timing is exact, with their speed if nothing around them waits."""

    processes: Sequence[Process]
    speed: Speed


def cases_of(design: Design, islands: Sequence[Island], cut: Sequence[Channel]) -> Timing:
    homes = {process: island for island in islands for process in island.processes}
    varying = [process for process in design.processes if process not in homes]
    outputs = [one.writer for one in design.channels if not isinstance(one.reader, Transfer)]
    best = Case(
        latency=max(_soonest(end) for end in outputs if isinstance(end, Transfer)),
        interval=max(process.pipeline.cycle_count.fewest for process in design.processes),
    )
    busy = sum(process.pipeline.cycle_count.most for process in varying)
    busy += sum(island.speed.interval for island in islands)
    if math.isinf(busy):
        return Timing(case="best", best=best)
    filling = sum(process.pipeline.stages + process.pipeline.ii for process in varying)
    filling += sum(max(0, island.speed.latency - island.speed.interval) for island in islands)
    filling += (PREFETCH_CYCLES + _CROSSING_CYCLES) * (len(varying) + len(islands)) + 1
    shared, is_tree = _shared_cycles(cut, homes)
    interval = max(best.interval, int(busy) - shared)
    shells = [
        shell_cycles(port, channel.token.width, design.ports)
        for port, channel in zip(design.ports, design.channels, strict=False)
    ]
    latency = interval + filling + sum(shell.latency for shell in shells)
    interval = interval + max(shell.interval for shell in shells) if is_tree else latency
    worst = Case(latency=max(latency, best.latency), interval=interval)
    return Timing(case="worst", best=best, worst=worst)


def _soonest(end: Transfer) -> int:
    """The least latency of an output: its writer comes to its last certain token no sooner."""
    pipeline = end.process.pipeline
    steps = pipeline.control.active(end.op).span.stop if pipeline.control.is_certain(end.op) else 0
    if pipeline.loop.varies:
        visits = zip(pipeline.loop.frame_visits[:steps], pipeline.paces, strict=False)
        cycles = [count.fewest * pace for count, pace in visits]
        before = sum(cycles) - pipeline.paces[steps - 1] if steps else 0
    else:
        before = pipeline.offsets[steps - 1] if steps else 0
    return before + pipeline.issue + lag_of(end) + _CROSSING_CYCLES


def _shared_cycles(cut: Sequence[Channel], homes: Mapping[Process, Island]) -> tuple[int, bool]:
    """Those that the tree with the fewest has, and whether the channels are no more than a tree."""
    graph: nx.MultiGraph[Process] = nx.MultiGraph()
    for channel, *_ in bundles(cut):
        if len(ends := [end for end in channel.ends if isinstance(end, Transfer)]) == 2:
            a, b = (homes[p].processes[0] if p in homes else p for p, _ in ends)
            pace = min(min(end.process.pipeline.paces) for end in ends)
            graph.add_edge(a, b, weight=most_tokens(channel) * pace, ends=ends)
    total, spent = 0, set[Process]()
    for *_, edge in nx.minimum_spanning_edges(graph):
        # With fewer tokens, fewer cycles are shared. Then some process must have fewer of its own.
        sure = [
            end.process for end in edge["ends"] if _is_certain(end) and end.process not in spent
        ]
        if any(tokens_at(end).exact for end in edge["ends"]):
            total += edge["weight"]
        elif sure:
            total += edge["weight"]
            spent.add(sure[-1])
    return int(total), not graph or nx.is_forest(graph)


def _is_certain(end: Transfer) -> bool:
    return end.process.pipeline.control.is_certain(end.op)
