"""Makes a plain stream of a node's results, if its tiles are blocks or are ragged."""

import math
from dataclasses import replace

import numpy as np
from xdsl.ir import Operation

from laksa_hls.dialects.indices import Index
from laksa_hls.lowering.compute import Tiled
from laksa_hls.lowering.gather import Gather, gather_in
from laksa_hls.lowering.graph.expressions import Element, Pitch, Stream
from laksa_hls.lowering.pitches import cropping_stages
from laksa_hls.lowering.repeats import Repeats
from laksa_hls.lowering.routing import regroup
from laksa_hls.lowering.stages import Link, Stage
from laksa_hls.lowering.tiling import Footprint, Tiling


def result_pitch(tiled: Tiled, stream: Stream) -> Pitch | None:
    node, padded = tiled.node.unpadded or tiled.node, tiled.tiling.of_results.extents
    loop = next((at for at, extent in enumerate(padded) if extent > node.extents[at]), None)
    if loop is None:
        return None
    return Pitch(stream, math.prod(node.extents[loop : node.parallel]), math.prod(padded[loop:]))


def finishing_stages(tiled: Tiled, stream: Stream, op: Operation) -> list[Stage]:
    tiling, node = tiled.tiling, tiled.node
    if pitch := result_pitch(tiled, stream):
        return cropping_stages(pitch, tiling.lanes, tiling.steps, op)
    if not tiling.is_block:
        return []
    gather = row_gather(stream, tiling)
    name, origin = f"{node.name}_rows", f"{node.origin}, from blocks back to rows"
    rows = replace(gather.stage(node), name=name, origin=origin, aliases=(), note="")
    split = regroup(Link.of(stream, tiling.lanes), tiling.run, gather.iterations, op)
    return [*split, replace(rows, outputs=[gather.source])]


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
