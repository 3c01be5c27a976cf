"""Merges elementwise nodes, and removes nodes that nothing reads."""

import itertools
import math
from collections.abc import Sequence

from laksa_hls.lowering.graph.expressions import Element, Stream, accumulators_in, rewrite
from laksa_hls.lowering.graph.index import Index
from laksa_hls.lowering.graph.nodes import AnyNode, Compute, Graph


def fuse_elementwise(graph: Graph) -> None:
    """Moves each elementwise node into its one reader, if that is elementwise and reads in order.

    Readers go first, so the two sides of a diamond meet in one node before their source is tried.
    """
    readers: dict[Stream, list[AnyNode | None]] = {stream: [None] for stream in graph.outputs}
    kept: list[AnyNode] = []
    for node in reversed(graph.nodes):
        if not any(stream in readers for stream in node.outputs):
            continue
        if isinstance(node, Compute) and not accumulators_in(node.values):
            node.results = [result for result in node.results if result.stream in readers]
        first, *others = (one for stream in node.outputs for one in readers.get(stream, ()))
        owner: AnyNode = node
        if isinstance(node, Compute) and isinstance(first, Compute) and not others:
            owner = first if _fuse(node, first) else node
        if owner is node:
            kept.append(node)
        for stream in node.inputs:
            if owner not in readers.setdefault(stream, []):
                readers[stream].append(owner)
    graph.nodes = kept[::-1]


def _fuse(producer: Compute, consumer: Compute) -> bool:
    stream = producer.outputs[0]
    if producer.reduces or consumer.reduces or not consumer.in_order(stream):
        return False
    extents = _common_refinement(producer.extents, consumer.extents)
    if extents is None:
        return False
    for node in (producer, consumer):
        node.set_loops(extents, len(extents), _split(node.extents, extents))
    element = Element(stream, Index.row_major(extents))
    value = producer.values[0]
    consumer.set_expressions(rewrite(consumer.values, lambda old: value if old == element else old))
    return True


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
