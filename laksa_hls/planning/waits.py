"""Which channels must hold a whole frame, where data decides when tokens move.

A process waits either for the writer of an empty channel, or for the reader of a full one. Only a
circle of such waits is a deadlock, and a channel that holds a frame is never full in time for one.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import networkx as nx

from laksa_hls.dialects import laksa
from laksa_hls.dialects.counts import Count
from laksa_hls.planning.design import Channel, Process, Transfer
from laksa_hls.ports import Port

Party = Process | str
"""A port goes by its name, and its marks with it."""


def party_at(end: Transfer | Port) -> Party:
    return end.process if isinstance(end, Transfer) else end.marks_of or end.name


def is_exact(end: Transfer | Port) -> bool:
    return end.process.pipeline.is_exact if isinstance(end, Transfer) else not end.varies


def tokens_at(end: Transfer) -> Count:
    return end.process.pipeline.control.tokens(end.op)


def most_tokens(channel: Channel) -> float:
    """In a frame. Whatever is written is read, so either end bounds it."""
    return min(tokens_at(end).most for end in channel.ends if isinstance(end, Transfer))


def bundles(channels: Sequence[Channel]) -> list[list[Channel]]:
    """Channels whose tokens always move together act as one."""

    def moment(end: Transfer | Port) -> Hashable:
        if isinstance(end, Port):
            return party_at(end)
        return end.process, *end.op.operands[1 + isinstance(end.op, laksa.WriteOp) :]

    found: dict[Hashable, list[Channel]] = defaultdict(list)
    for channel in channels:
        found[*map(moment, channel.ends)].append(channel)
    return list(found.values())


def uncertain_meshes(channels: Sequence[Channel]) -> list[list[Channel]]:
    """Each has the channels of ways that part and meet again, with data steering some process."""
    graph: nx.Graph[Party | Channel] = nx.Graph()
    members = {bundle[0]: bundle for bundle in bundles(channels)}
    graph.add_edges_from((one, party_at(end)) for one in members for end in one.ends)
    meshes = (
        [channel for first in members if first in block for channel in members[first]]
        for block in nx.biconnected_components(graph)
        if len(block) > 2
    )
    return [mesh for mesh in meshes if not all(is_exact(end) for one in mesh for end in one.ends)]


def must_hold_a_frame(mesh: Sequence[Channel]) -> list[Channel]:
    """The largest are the first to be let off."""
    waits: nx.MultiDiGraph[Party] = nx.MultiDiGraph()
    groups = sorted(
        bundles(mesh),
        key=lambda bundle: -most_tokens(bundle[0]) * sum(one.token.total_bits for one in bundle),
    )
    ways = [(party_at(bundle[0].writer), party_at(bundle[0].reader)) for bundle in groups]
    waits.add_edges_from((reader, writer) for writer, reader in ways)
    whole = []
    for bundle, (writer, reader) in zip(groups, ways, strict=True):
        waits.remove_edge(reader, writer)
        if nx.has_path(waits, reader, writer):
            whole += bundle
        else:
            waits.add_edge(writer, reader)
        waits.add_edge(reader, writer)
    return whole
