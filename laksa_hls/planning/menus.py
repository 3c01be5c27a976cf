"""The ways to build each node within a number of cycles a frame, and what each would cost."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from laksa_hls.config import NodePin
from laksa_hls.datapath.control import MAX_ITERATIONS
from laksa_hls.datapath.delay import REGISTER_DISTANCE
from laksa_hls.dialects.locations import error_at
from laksa_hls.lowering.assembly import Feed
from laksa_hls.lowering.compute import Operand, Tiled
from laksa_hls.lowering.gather import Gather, RingBuffer, gathers
from laksa_hls.lowering.graph.expressions import Data, Element, loops_in, walk
from laksa_hls.lowering.graph.nodes import AnyNode, Compute, Pad
from laksa_hls.lowering.routing import concat_stages, pad_stages
from laksa_hls.lowering.stages import MAX_TOKEN_BITS, Link, Stage
from laksa_hls.lowering.tiling import Tiling, tilings
from laksa_hls.planning.area import Area, fifo_area, logic_area, ram
from laksa_hls.scheduling.loops import verified_pipeline
from laksa_hls.targets import Target

# Tiles larger than the least that is fast enough are tried up to these multiples of it.
_SPAN = 1.4
_ELEMENTWISE_SPAN = 4
_UNROLLED_SPAN = 4.5
"""Where a tile holds all the weights they are constants, which cost a fraction of a multiplier."""
_SHORTLIST = 4
_TYPICAL_DEPTH = 12
_CONTROL_LUTS = 60
_LUTS_PER_POINT = 75


@dataclass(frozen=True, eq=False)
class Way:
    """To feed one operand."""

    feed: Feed
    cycles: int = 0
    area: Area = field(default_factory=Area)


@dataclass(frozen=True, eq=False)
class Option:
    body: Tiled | Stage
    cycles: int
    area: Area
    lanes: int
    """Of its results."""
    ways: Sequence[Sequence[Way]]
    """For each operand."""


def link_area(link: Link) -> Area:
    """Of a channel, before its depth is known."""
    return fifo_area(_TYPICAL_DEPTH, link.token_bits)


class Menu:
    def __init__(self, node: AnyNode, pin: NodePin, target: Target) -> None:
        self.node, self._pin, self._target = node, pin, target
        self._drafts: dict[Tiling, _Draft] = {}
        self._routes: list[Option] = []
        self._tilings: list[Tiling] = []
        if isinstance(node, Compute):
            pinned = (one for one in tilings(node) if self._allows(one.points, one.lanes))
            self._tilings = sorted(pinned, key=lambda tiling: tiling.points)
        else:
            stages = pad_stages(node) if isinstance(node, Pad) else concat_stages(node)
            routes = (_route(node, stage) for stage in stages if _fits(*stage.outputs))
            self._routes = [one for one in routes if self._allows(one.lanes, one.lanes)]
        if not self._tilings and not self._routes:
            raise error_at(
                node.op, f"`{node.name}` cannot have the pinned parallelism", hint=self._hint()
            )

    @property
    def fewest_cycles(self) -> int:
        """No option is faster."""
        return min([*(one.steps for one in self._tilings), *(one.cycles for one in self._routes)])

    @property
    def work(self) -> int:
        """The points of a reduction's nest."""
        node = self.node
        return math.prod(node.extents) if isinstance(node, Compute) and node.reduces else 0

    def options(self, cycles: int) -> list[Option]:
        if not isinstance(self.node, Compute):
            return [option for option in self._routes if option.cycles <= cycles]
        options = (option for draft in self._shortlist(cycles) for option in self._build(draft))
        return [
            replace(one, ways=[_best(ways, cycles, self._target) for ways in one.ways])
            for one in options
            if one.cycles <= cycles
        ]

    def _allows(self, points: int, lanes: int) -> bool:
        return self._pin.parallel in (None, points) and self._pin.lanes in (None, lanes)

    def _hint(self) -> str | None:
        if not isinstance(self.node, Compute):
            return None
        every = list(tilings(self.node))
        points, lanes = ({getattr(one, name) for one in every} for name in ("points", "lanes"))
        return f"`parallel` may be one of {sorted(points)}, and `lanes` one of {sorted(lanes)}"

    @cached_property
    def _weight_loops(self) -> list[int]:
        assert isinstance(self.node, Compute)
        leaves = (one for one in walk(self.node.values) if isinstance(one, Element))
        return loops_in(leaf for leaf in leaves if isinstance(leaf.source, Data))

    def _shortlist(self, cycles: int) -> list["_Draft"]:
        node = self.node
        assert isinstance(node, Compute)
        span = _SPAN if node.reduces else _ELEMENTWISE_SPAN
        least, near, unrolled = math.inf, list[_Draft](), list[_Draft]()
        for tiling in self._tilings:
            holds_weights = all(tiling.factors[i] == node.extents[i] for i in self._weight_loops)
            reach = _UNROLLED_SPAN if holds_weights and self._weight_loops else span
            if tiling.steps * self._ii <= cycles and tiling.points <= least * reach:
                if tiling not in self._drafts:
                    self._drafts[tiling] = _Draft(Tiled(node, tiling))
                if self._drafts[tiling].cycles <= cycles:
                    least = min(least, tiling.points)
                    (near if tiling.points <= least * span else unrolled).append(
                        self._drafts[tiling]
                    )

        def guess(draft: _Draft) -> float:
            return draft.guess(cycles, self._target)

        # The best for each lane count, since the neighbours may favour any.
        best = {draft.tiled.tiling.lanes: draft for draft in sorted(near, key=guess)[::-1]}
        return sorted(best.values(), key=guess)[:_SHORTLIST] + sorted(unrolled, key=guess)[:1]

    @cached_property
    def _ii(self) -> int:
        """Only a reduction that is not associative can have a recurrence too slow for a cycle."""
        node = self.node
        if not isinstance(node, Compute) or node.is_associative or not node.reduces:
            return 1
        trial = Tiled(node, self._tilings[0]).stage().build(self._target)
        return verified_pipeline(trial, self._target).ii

    def _build(self, draft: "_Draft") -> list[Option]:
        """With DSPs, and if it takes any, without."""
        for use_dsp in (True, False):
            wanted = self._pin.dsp in (None, use_dsp)
            needless = any(option.area.dsp == 0 for option in draft.options.values())
            if wanted and not needless and use_dsp not in draft.options:
                tiled = draft.tiled if use_dsp else replace(draft.tiled, use_dsp=False)
                area = logic_area(tiled.stage().build(self._target))
                cycles, lanes = tiled.tiling.steps * self._ii, tiled.tiling.lanes
                draft.options[use_dsp] = Option(tiled, cycles, area, lanes, draft.ways)
        return list(draft.options.values())


class _Draft:
    """A tiling, and what is known of it without building it."""

    def __init__(self, tiled: Tiled) -> None:
        self.tiled = tiled
        self.options: dict[bool, Option] = {}
        fits = _fits(*tiled.outputs) and _fits(*(operand.link for operand in tiled.operands))
        self.ways = [list(_ways(operand)) for operand in tiled.operands] if fits else [[]]
        slowest = (min((way.cycles for way in ways), default=math.inf) for ways in self.ways)
        self.cycles = max(slowest, default=0)

    def guess(self, cycles: int, target: Target) -> float:
        tiling = self.tiled.tiling
        feeds = sum(
            min(way.area.share(target) for way in ways if way.cycles <= cycles)
            for ways in self.ways
        )
        totals = sum(link.token_bits for link in self.tiled.outputs)
        # Products pair up in a DSP only between two results.
        unpaired = tiling.points // tiling.lanes * (tiling.lanes % 2)
        held = ram(tiling.open_tiles, totals).luts if tiling.open_tiles > REGISTER_DISTANCE else 0
        return feeds + _LUTS_PER_POINT * (tiling.points + unpaired) + 2 * totals + held


def _fits(*links: Link) -> bool:
    return all(link.token_bits <= MAX_TOKEN_BITS for link in links)


def _route(node: AnyNode, stage: Stage) -> Option:
    (result,) = stage.outputs
    area = Area(_CONTROL_LUTS + result.token_bits * len(stage.inputs) / 2)
    pairs = zip(node.inputs, stage.inputs, strict=True)
    ways = [[Way(Feed(stream, link.lanes))] for stream, link in pairs]
    return Option(stage, stage.iterations, area, result.lanes, ways)


def _ways(operand: Operand) -> Iterator[Way]:
    if operand.is_in_order:
        yield Way(Feed(operand.stream, operand.footprint.lanes))
        return
    for gather in gathers(operand.element, operand.stream, operand.footprint):
        if gather.iterations <= MAX_ITERATIONS:
            area = _gather_area(gather, operand.link) + link_area(operand.link)
            yield Way(Feed(operand.stream, gather.lanes, gather), gather.iterations, area)


def _gather_area(gather: Gather, result: Link) -> Area:
    bits, is_ring = gather.source.token_bits, isinstance(gather, RingBuffer)
    depths = sorted(depth for depth in gather.buffers if is_ring or depth > REGISTER_DISTANCE)
    memories = tuple(ram(depth, bits, len(list(same))) for depth, same in itertools.groupby(depths))
    masks = result.token_bits * bool(gather.element.bounds) / 8
    # A tap in registers costs no LUT, but flip-flops are not endless either.
    registers = bits * (sum(gather.buffers) - sum(depths)) / 8
    return Area(
        _CONTROL_LUTS * (1 + is_ring) + 8 * len(depths) + masks + registers, memories=memories
    )


def _best(ways: Sequence[Way], cycles: int, target: Target) -> list[Way]:
    """Of those that are fast enough, the cheapest for each lane count."""
    ranked = sorted(
        (way for way in ways if way.cycles <= cycles), key=lambda way: -way.area.share(target)
    )
    return list({way.feed.lanes: way for way in ranked}.values())
