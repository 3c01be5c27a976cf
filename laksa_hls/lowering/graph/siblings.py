"""Merges reductions that slide the same window over the same streams, so that they share it."""

from collections.abc import Hashable

from laksa_hls.lowering.graph.expressions import streamed
from laksa_hls.lowering.graph.nodes import AnyNode, Compute, Graph


def merge_siblings(graph: Graph) -> None:
    firsts: dict[Hashable, Compute] = {}
    kept: list[AnyNode] = []
    for node in graph.nodes:
        if isinstance(node, Compute) and node.reduces and node.is_associative:
            reads = (frozenset(streamed(roots)) for roots in (node.values, node.initials))
            first = firsts.setdefault((node.extents, node.parallel, *reads), node)
            if first is not node:
                first.results += node.results
                continue
        kept.append(node)
    graph.nodes = kept
