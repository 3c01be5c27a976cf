"""Lowers tiled nodes that take their trips together to one loop nest."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import SSAValue

from laksa_hls.dialects import kernel
from laksa_hls.lowering.compute import Operand, Tiled
from laksa_hls.lowering.graph.expressions import Stream
from laksa_hls.lowering.stages import Stage, StageWriter
from laksa_hls.lowering.tiles import Tile
from laksa_hls.lowering.tiling import MOST_UNROLLED, Tiling
from laksa_hls.names import identifier

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Chain:
    """Each node after the first computes a tile whenever that has finished one of its own."""

    members: tuple[Tiled, ...]

    @cached_property
    def _lanes(self) -> dict[Stream, int]:
        """Of each stream that it makes."""
        return {s: member.tiling.lanes for member in self.members for s in member.node.outputs}

    @property
    def streams(self) -> list[Stream]:
        return list(self._lanes)

    @property
    def operands(self) -> list[Operand]:
        """Those that come through ports."""
        operands = (operand for member in self.members for operand in member.operands)
        return [operand for operand in operands if operand.stream not in self._lanes]

    def followed_by(self, others: Sequence[Tiled]) -> "Chain | None":
        """If each needs, of the chain's results, only those of the same trip."""
        longer, head = Chain((*self.members, *others)), self.members[0].tiling
        fits = all(
            member.tiling.steps == member.tiling.of_results.steps == head.of_results.steps
            and (head.steps == member.tiling.steps or not member.node.reduces)
            and all(
                read.footprint.lies_in_tokens(read.stream, longer._lanes[read.stream])
                and read.footprint.steps == member.tiling.steps
                for read in member.operands
                if read.stream in longer._lanes
            )
            for member in others
        )
        nests = all(inner % outer == 0 for outer, inner in itertools.pairwise(longer._cuts))
        in_order = not any(m.tiling.is_block or m.tiling.is_ragged for m in longer.members)
        return longer if fits and nests and in_order else None

    def stage(self, outputs: Sequence[Stream]) -> Stage:
        """`outputs` are those of its streams that others read."""
        head, *followers = self.members
        node, names = head.node, [follower.node.name for follower in followers]
        if len(names) > _MOST_NAMED:
            names = [f"{len(names)} more nodes up to {names[-1]}"]
        origin = ", then ".join([node.origin, *names])
        sequential = node.reduces and not node.is_associative
        note = "takes each result's terms one at a time, to keep their order" * sequential
        if (points := max(member.tiling.points for member in self.members)) > MOST_UNROLLED:
            note = f"unrolls {points:,} points at once, which may be more than Vitis HLS accepts"
        links = {
            s: link for m in self.members for s, link in zip(m.node.outputs, m.outputs, strict=True)
        }
        ends = [operand.link for operand in self.operands], [links[stream] for stream in outputs]
        return Stage(
            node.name,
            origin,
            node.op,
            *ends,
            head.tiling.steps,
            lambda writer: self._write(writer, outputs),
            note,
        )

    @cached_property
    def _cuts(self) -> list[int]:
        """How many tiles of results a loop of any node and those around it make."""
        counts = (member.tiling.of_results.counts for member in self.members)
        return sorted({cut for some in counts for cut in _prefixes(some)})

    def _write(self, writer: StageWriter, outputs: Sequence[Stream]) -> None:
        """A loop of the first node is split where one of another ends within it."""
        head, *followers = self.members
        node, tiling = head.node, head.tiling
        prefixes = _prefixes(tiling.of_results.counts)
        loops: list[tuple[str, int]] = []
        places: list[list[int]] = []
        starts: dict[int, int] = {}
        names = tiling.step_names(head.loop_names)
        for loop, count, name in zip(tiling.order, tiling.counts, names, strict=True):
            bounds = [1, count]
            if loop < node.parallel:
                bounds = [cut for cut in self._cuts if prefixes[loop] <= cut <= prefixes[loop + 1]]
                starts |= dict(enumerate(bounds[:-1], len(loops)))
            extents = [stop // start for start, stop in itertools.pairwise(bounds) if stop > start]
            places.append(list(range(len(loops), len(loops) + len(extents))))
            loops += [(f"{name}_block", extent) for extent in extents[:-1]]
            loops += [(name, extent) for extent in extents[-1:]]

        def places_of(results: Tiling) -> list[list[int]]:
            spans = itertools.pairwise(_prefixes(results.counts))
            return [[at for at, cut in starts.items() if low <= cut < high] for low, high in spans]

        ports: Iterator[int] = iter(range(len(writer.stage.inputs)))
        given: dict[Stream, SSAValue] = {}

        def compute(member: Tiled, places: list[list[int]], reducing: Sequence[int]) -> None:
            own, names = member.tiling, member.loop_names
            tile = Tile(writer, own, names, places)
            tile.read(member.node.values, ports, given)
            initials = Tile(writer, own.of_results, names, places_of(own.of_results))
            initials.read(member.node.initials, ports, given, only_in_first=reducing)
            results = member.lanes(writer, tile, initials, reducing)
            given.update(zip(member.node.outputs, results, strict=True))

        reducing = [loop for loop in range(len(loops)) if loop not in starts]
        with writer.loops(loops):
            compute(head, places, reducing)
            with writer.when(writer.edge(kernel.LastOp, reducing)):
                for follower in followers:
                    terms = follower.node.extents[follower.node.parallel :]
                    compute(follower, places_of(follower.tiling.of_results) + [[]] * len(terms), ())
                for position, stream in enumerate(outputs):
                    writer.give(position, given[stream])
        for stream, value in given.items() if followers[1:] else ():
            value.name_hint = identifier(stream.name)


def stage_of(tiled: Tiled) -> Stage:
    return Chain((tiled,)).stage(tiled.node.outputs)


def _prefixes(counts: Sequence[int]) -> list[int]:
    return list(itertools.accumulate(counts, operator.mul, initial=1))
