"""Stages that only move tokens: forks, changes of lane count, pads and concatenation."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from xdsl.ir import Operation

from laksa_hls.datapath.values import Value
from laksa_hls.dialects.dfg import LoopOp, ProcessOp
from laksa_hls.lowering.graph.nodes import Concat, Pad
from laksa_hls.lowering.stages import MAX_TOKEN_BITS, Link, Stage, StageBuilder, flat
from laksa_hls.lowering.tiling import divisors
from laksa_hls.targets import Target
from laksa_hls.transforms.pad_loops import build_pad_loops


def fork(link: Link, copies: int, op: Operation) -> Stage:
    def body(builder: StageBuilder) -> None:
        token = builder.take(0)
        for position in range(copies):
            builder.give(position, token)

    kind, what = {0: ("drain", "unused"), 1: ("copy", "unchanged")}.get(
        copies, ("fork", f"for {copies} readers")
    )
    ends = [link], [link] * copies
    return Stage(f"{link.name}_{kind}", f"{link.name}, {what}", op, *ends, link.tokens, flat(body))


def gate(link: Link, trigger: Link, op: Operation) -> Stage:
    """Passes `link` on, but starts a frame only with a token of `trigger`, which it drops."""

    def body(builder: StageBuilder) -> None:
        passes = builder.compute("lt", builder.iteration, link.tokens)
        builder.take(1, builder.compute("lt", builder.iteration, trigger.tokens))
        builder.give(0, builder.take(0, passes), passes)

    origin = f"{link.name}, held back until a frame of {trigger.name} begins"
    iterations = max(link.tokens, trigger.tokens)
    return Stage(f"{link.name}_gate", origin, op, [link, trigger], [link], iterations, flat(body))


def regroup(link: Link, lanes: int, cycles: int, op: Operation) -> list[Stage]:
    """Changes the lane count, within `cycles` a frame if the tokens can be wide enough."""
    common, multiple = math.gcd(link.lanes, lanes), math.lcm(link.lanes, lanes)
    too_wide = link.with_lanes(multiple).token_bits > max(MAX_TOKEN_BITS, link.token_bits)
    middle = common if link.elements // common <= cycles or too_wide else multiple
    stages = []
    for before, after in ((link.lanes, middle), (middle, lanes)):
        if before != after:
            ends = [link.with_lanes(before)], [link.with_lanes(after)]
            origin = f"{link.name}, regrouped from {before} lanes to {after}"
            body = flat(_split if after < before else _collect)
            iterations = link.elements // min(before, after)
            stages.append(Stage(f"{link.name}_to_{after}", origin, op, *ends, iterations, body))
    return stages


def _split(builder: StageBuilder) -> None:
    lanes = builder.stage.outputs[0].lanes
    part = builder.counter("part", builder.stage.inputs[0].lanes // lanes)
    parts = builder.take(0, builder.compute("eq", part, 0))
    for bit in range(part.lanes.bits):
        groups = np.arange(parts.width).reshape(-1, lanes)
        even, odd = groups[::2], groups[1::2]
        odd = np.concatenate([odd, even[len(odd) :]])
        is_odd = builder.wrap(builder.compute("shr", part, bit), 1, signed=False)
        parts = builder.select(is_odd, builder.shuffle(parts, odd), builder.shuffle(parts, even))
    builder.give(0, parts)


def _collect(builder: StageBuilder) -> None:
    source, lanes = builder.stage.inputs[0], builder.stage.outputs[0].lanes
    part = builder.counter("part", lanes // source.lanes)
    earlier = builder.register("earlier", lanes - source.lanes, source.range)
    token = builder.concat([builder.get(earlier), builder.take(0)])
    builder.set(earlier, builder.shuffle(token, np.arange(source.lanes, lanes)))
    builder.give(0, token, builder.compute("eq", part, part.range.high))


def pad_stages(node: Pad) -> Iterator[Stage]:
    """One for each lane count at which no token is part padding."""
    last = max(dim for dim in range(len(node.shape)) if node.low[dim] or node.high[dim])
    inner = math.prod(node.shape[last + 1 :])
    rows = [[*side[:last], side[last] * inner] for side in (node.shape, node.low, node.high)]

    def fill(stage: Stage, process: ProcessOp, _: Target) -> None:
        extents, low, high = ([*side[:-1], side[-1] // stage.inputs[0].lanes] for side in rows)
        sources, sinks = process.input_ports, process.output_ports
        process.body.block.add_op(loop := LoopOp(sources, sinks))
        build_pad_loops(loop.body.block, sources[0], sinks, extents, low, high, node.fill)

    for lanes in divisors(math.gcd(*(side[-1] for side in rows))):
        source, result = Link.of(node.source, lanes), Link.of(node.result, lanes)
        yield Stage(node.name, node.origin, node.op, [source], [result], result.tokens, fill)


def concat_stages(node: Concat) -> Iterator[Stage]:
    """Either a token of one input at a time, or whole rows of all of them at once."""
    lengths = [stream.size // node.rows for stream in node.inputs]

    def in_turn(builder: StageBuilder) -> None:
        lanes = builder.stage.outputs[0].lanes
        ends = list(itertools.accumulate(length // lanes for length in lengths))
        place = builder.counter("place", ends[-1])
        token: Value | None = None
        for position, (start, stop) in enumerate(itertools.pairwise([0, *ends])):
            here = builder.within(place, start, stop)
            taken = builder.take(position, here)
            token = builder.select(here, taken, token or taken)
        assert token is not None
        builder.give(0, token)

    def side_by_side(builder: StageBuilder) -> None:
        tokens = [builder.take(position) for position in range(len(lengths))]
        ends = np.cumsum([token.width for token in tokens])
        lanes = np.split(np.arange(ends[-1]), ends[:-1])
        rows = [part.reshape(-1, length) for part, length in zip(lanes, lengths, strict=True)]
        builder.give(0, builder.shuffle(tokens, np.hstack(rows)))

    ways = [(in_turn, [lanes] * len(lengths), lanes) for lanes in divisors(math.gcd(*lengths))]
    ways += [
        (side_by_side, [rows * length for length in lengths], rows * sum(lengths))
        for rows in divisors(node.rows)
    ]
    for body, input_lanes, lanes in ways:
        inputs = [Link.of(*pair) for pair in zip(node.inputs, input_lanes, strict=True)]
        result = Link.of(node.result, lanes)
        yield Stage(node.name, node.origin, node.op, inputs, [result], result.tokens, flat(body))
