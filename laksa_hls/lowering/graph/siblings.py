"""Merges nodes that go through the same motions, so that they share a window or their counters."""

from collections.abc import Hashable, Mapping

from laksa_hls.lowering.graph.expressions import Stream, streamed
from laksa_hls.lowering.graph.nodes import AnyNode, Compute, Concat, Graph


def merge_siblings(graph: Graph) -> None:
    firsts: dict[Hashable, AnyNode] = {}
    makers: dict[Stream, AnyNode] = {}
    kept: list[AnyNode] = []
    for node in graph.nodes:
        first = firsts.setdefault(_motions(node, makers), node)
        makers |= dict.fromkeys(node.outputs, first)
        if first is node:
            kept.append(node)
            continue
        first.merged += (node.name, *node.merged)
        if isinstance(first, Compute) and isinstance(node, Compute):
            first.results += node.results
        elif isinstance(first, Concat) and isinstance(node, Concat):
            first.parts |= node.parts
    graph.nodes = kept


def _motions(node: AnyNode, makers: Mapping[Stream, AnyNode]) -> Hashable:
    """A reduction's window over its streams, or a concatenation's turns among other nodes."""
    if isinstance(node, Compute) and node.reduces and node.is_associative:
        reads = (frozenset(streamed(roots)) for roots in (node.values, node.initials))
        return node.extents, node.parallel, *reads
    if isinstance(node, Concat):
        return node.rows, *((makers.get(part, part), part.size) for part in node.inputs)
    return node
