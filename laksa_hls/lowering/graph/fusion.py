"""Merges elementwise nodes, and removes nodes that nothing reads."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

from laksa_hls.dialects.indices import Index
from laksa_hls.dialects.traversal import in_order, reachable
from laksa_hls.lowering.graph.expressions import (
    Element,
    Expression,
    Stream,
    accumulators_in,
    reindex,
    rewrite,
    streamed,
)
from laksa_hls.lowering.graph.nodes import AnyNode, Compute, Graph


class _Moment(NamedTuple):
    """Roughly when a stream flows. Nodes of one moment lose nothing by waiting for each other."""

    depth: int = 0
    """The most windows, reductions and the like on a way from an input."""
    inputs: frozenset[Stream] = frozenset()
    """Those behind it that may themselves wait for an output."""


@dataclass(eq=False)
class _Group:
    members: list[AnyNode]
    moment: _Moment
    extents: Sequence[int] | None
    """Of a nest that suits all members, if they are elementwise."""
    readers: set[AnyNode]


def fuse_elementwise(graph: Graph) -> None:
    """An elementwise node joins its only reader, if that is elementwise and reads in order.

    It also joins those of its own moment that read its results in order, or read what it reads.
    Readers go first, so the two sides of a diamond meet in one node before their source is tried.
    """
    _drop_unread(graph)
    readers, moments, groups = graph.readers(), _moments(graph), _Groups()
    sharing: dict[Hashable, list[AnyNode]] = defaultdict(list)
    for node in reversed(graph.nodes):
        reads = [(reader, stream) for stream in node.outputs for reader in readers[stream]]
        onward = list(dict.fromkeys(reader for reader, _ in reads if reader))
        extents = _moving(node) if _is_elementwise(node) else None
        groups.of[node] = _Group([node], moments[node], extents, set(onward))
        if not _is_elementwise(node):
            continue
        if all(_reads_in_order(*read) for read in reads) and groups.are_one(onward):
            groups.join(onward[0], node)
        for other in onward:
            groups.join_if_abreast(other, node)
        for read in _reads(node):
            for other in sharing[read]:
                groups.join_if_abreast(other, node)
            sharing[read].append(node)

    places = {node: place for place, node in enumerate(graph.nodes)}
    merged = sorted(
        (sorted(group.members, key=places.__getitem__) for group in set(groups.of.values())),
        key=lambda members: places[members[-1]],
    )
    for members in (members for members in merged if members[1:]):
        own = set(members)
        given = {s for node in members for s in node.outputs if not own.issuperset(readers[s])}
        _merge(list(filter(_is_elementwise, members)), groups.of[members[0]].extents or (), given)
    makers = {stream: members[-1] for members in merged for stream in members[-1].outputs}
    graph.nodes = in_order(
        (members[-1] for members in merged),
        lambda node: [makers[stream] for stream in node.inputs if stream in makers],
    )


class _Groups:
    def __init__(self) -> None:
        self.of: dict[AnyNode, _Group] = {}

    def are_one(self, nodes: Sequence[AnyNode]) -> bool:
        return len({self.of[node] for node in nodes}) == 1

    def join_if_abreast(self, host: AnyNode, guest: AnyNode) -> None:
        a, b = self.of[host], self.of[guest]
        if a is not b and a.moment == b.moment and not (self._detour(a, b) or self._detour(b, a)):
            self.join(host, guest)

    def join(self, host: AnyNode, guest: AnyNode) -> None:
        a, b = self.of[host], self.of[guest]
        if a.extents is None or b.extents is None:
            return
        if (extents := _common_refinement(a.extents, b.extents)) is None:
            return
        smaller, larger = sorted((a, b), key=lambda group: len(group.members))
        self.of |= dict.fromkeys(smaller.members, larger)
        larger.members += smaller.members
        larger.readers = {node for node in a.readers | b.readers if self.of[node] is not larger}
        larger.moment, larger.extents = a.moment, extents

    def _detour(self, start: _Group, end: _Group) -> bool:
        """Whether a way leads through a third group, which would then be in a circle."""

        def onward(group: _Group) -> set[_Group]:
            readers = (self.of[node] for node in group.readers)
            return {reader for reader in readers if reader.moment == end.moment}

        return end in reachable(onward(start) - {end}, onward)


def _drop_unread(graph: Graph) -> None:
    read, kept = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if read.isdisjoint(node.outputs):
            continue
        if isinstance(node, Compute) and not accumulators_in(node.values):
            node.results = [result for result in node.results if result.stream in read]
        read.update(node.inputs)
        kept.append(node)
    graph.nodes = kept[::-1]


def _moments(graph: Graph) -> dict[AnyNode, _Moment]:
    flows = {s: _Moment(0, frozenset([s] if graph.is_open else [])) for s in graph.inputs}
    moments = {}
    for node in graph.nodes:
        depths = (flows[s].depth + (not _reads_in_order(node, s)) for s in node.inputs)
        inputs = frozenset().union(*(flows[stream].inputs for stream in node.inputs))
        moments[node] = _Moment(max(depths, default=0), inputs)
        flows |= dict.fromkeys(node.outputs, moments[node])
    return moments


def _is_elementwise(node: AnyNode | None) -> TypeGuard[Compute]:
    return isinstance(node, Compute) and not node.reduces


def _reads_in_order(node: AnyNode | None, stream: Stream) -> bool:
    if not _is_elementwise(node) or stream.size != math.prod(node.extents):
        return False
    own = [element for element, source in streamed(node.values).items() if source is stream]
    return own == [Element(stream, Index.row_major(node.extents))]


def _reads(node: Compute) -> Iterator[Hashable]:
    """The same for two nodes that need the same element at the same time."""
    extents = _moving(node)
    for element, stream in streamed(node.values).items():
        if _reads_in_order(node, stream):
            yield stream
        else:
            yield *extents, *reindex([element], _split(node.extents, extents))


def _merge(members: Sequence[Compute], extents: Sequence[int], given: set[Stream]) -> None:
    """The last member becomes all of them. Each is rewritten once, however long the chain."""
    whole: dict[Expression, Expression] = {}
    results = []
    for node in members:
        node.set_loops(extents, len(extents), _split(node.extents, extents))
        node.set_expressions(rewrite(node.values, lambda leaf: whole.get(leaf, leaf)))
        whole.update((Element(r.stream, Index.row_major(extents)), r.value) for r in node.results)
        results += [result for result in node.results if result.stream in given]
    members[-1].results = results
    members[-1].merged += tuple(name for node in members[:-1] for name in (node.name, *node.merged))


def _moving(node: Compute) -> list[int]:
    return [extent for extent in node.extents if extent > 1]


def _common_refinement(a: Sequence[int], b: Sequence[int]) -> list[int] | None:
    """Loops into which those of either nest can be split."""
    cuts = sorted({math.prod(nest[:at]) for nest in (a, b) for at in range(len(nest) + 1)})
    pairs = list(itertools.pairwise(cuts))
    return None if any(high % low for low, high in pairs) else [high // low for low, high in pairs]


def _split(coarse: Sequence[int], fine: Sequence[int]) -> list[Index]:
    loops, start = [], 0
    for extent in coarse:
        stop = next(at for at in range(start, len(fine) + 1) if math.prod(fine[start:at]) == extent)
        loops.append(Index.row_major(fine[start:stop], [*map(Index.loop, range(start, stop))]))
        start = stop
    return loops
