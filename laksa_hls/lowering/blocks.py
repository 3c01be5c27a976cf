"""Puts the results of a node whose tiles are blocks back in row-major order."""

from dataclasses import replace

import numpy as np

from laksa_hls.dialects.indices import Index
from laksa_hls.lowering.gather import Gather, gather_in
from laksa_hls.lowering.graph.expressions import Element, Stream
from laksa_hls.lowering.graph.nodes import Node
from laksa_hls.lowering.repeats import Repeats
from laksa_hls.lowering.stages import Stage
from laksa_hls.lowering.tiling import Footprint, Tiling


def row_gather(stream: Stream, tiling: Tiling) -> Gather:
    """It takes a row of a block at a time."""
    run, columns = tiling.run, tiling.extents[tiling.parallel - 1]
    rows = tiling.lanes // run
    counts = [stream.size // (rows * columns), rows, columns // run]
    strides = enumerate([rows * columns, run, tiling.lanes])
    address = Index(tuple((loop, stride) for loop, stride in strides if counts[loop] > 1))
    lanes, names = np.arange(run)[None], ["band", "row", "block"]
    element, footprint = Element(stream, address), Footprint(counts, [address], lanes, lanes, names)
    return gather_in(run, element, footprint, Repeats(element, footprint))


def row_stage(node: Node, gather: Gather) -> Stage:
    name, origin = f"{node.name}_rows", f"{node.origin}, from blocks back to rows"
    return replace(
        gather.stage(node), name=name, origin=origin, outputs=[gather.source], aliases=(), note=""
    )
