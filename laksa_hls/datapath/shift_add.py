"""Multiplies lanes by a constant matrix, with a graph of adders in place of multipliers.

Each level of the graph is emitted as a few wide operations, so the IR stays small however many
adders there are.
"""

from collections import defaultdict

import numpy as np

from laksa_hls.datapath.adder_graphs import Weights, adder_graph
from laksa_hls.datapath.adders import gather
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import Value, constant
from laksa_hls.dialects.lanes import Integers

_DEEPEST_SHARED = 2


def constant_dot(
    builder: Builder, inputs: Value, picks: Integers, weights: Integers, offsets: Integers | int = 0
) -> Value:
    """Lane m is `offsets[m]` and the sum over k of `inputs[picks[k, m]] * weights[k, m]`."""
    starts = np.broadcast_to(np.array(offsets, object), picks.shape[1])
    problem = (_merged(picks, weights), inputs.width, inputs.range, tuple(starts.tolist()))
    # Sharing leaves a sum's terms at different depths, which can add a level.
    depths = range(0 if builder.is_eager else _DEEPEST_SHARED, _DEEPEST_SHARED + 1)
    graphs = (adder_graph(*problem, builder.adder_inputs, depth) for depth in depths)
    nodes, sums = min(graphs, key=lambda graph: (graph.depth, len(graph.nodes)))
    lanes = {lane: (inputs, lane) for lane in range(inputs.width)}
    lanes |= {inputs.width + at: (constant(int(start)), 0) for at, start in enumerate(starts)}
    forms: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        if node.terms:
            forms[node.depth, len(node.terms), *node.range.lanes()].append(index)
    for _, members in sorted(forms.items()):
        sides = list(zip(*(nodes[index].terms for index in members), strict=True))
        total = builder.add_up(
            [gather(builder, [lanes[use.node] for use in side]) for side in sides],
            [constant(np.array([use.factor for use in side], object)) for side in sides],
            Range.spanning(*(nodes[index].range for index in members)),
        )
        builder.named(total, "partial")
        lanes |= {index: (total, lane) for lane, index in enumerate(members)}
    span = Range.around(*(end << use.shift for use in sums for end in nodes[use.node].range))
    totals = gather(builder, [lanes[use.node] for use in sums])
    shifts = constant(np.array([use.shift for use in sums]))
    return builder.assume(builder.compute("shl", totals, shifts), span)


def _merged(picks: Integers, weights: Integers) -> Weights:
    merged: dict[tuple[int, int], int] = defaultdict(int)
    for row_picks, row_weights in zip(picks.tolist(), weights.tolist(), strict=True):
        for output, (lane, weight) in enumerate(zip(row_picks, row_weights, strict=True)):
            merged[lane, output] += weight
    return tuple((*place, weight) for place, weight in merged.items() if weight)
