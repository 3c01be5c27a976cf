"""Decides in which trip each part of a pass works on a position. What it reads must have come."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache

from laksa_hls.dialects.traversal import in_order
from laksa_hls.frontend.tracing.graph.axes import overhang
from laksa_hls.frontend.tracing.graph.places import Along, Element, Reach, Test, Tree, parts_of
from laksa_hls.frontend.tracing.sizes import Length


@dataclass(eq=False)
class Unit:
    """What happens together: an element's computation, a scan's step, a pull or a push."""

    key: Hashable
    reach: Reach
    trees: Sequence[Tree]
    has_effects: bool
    """If so, it must know in which trips it has a position."""
    lags: dict[Length, int] = field(default_factory=dict)

    @property
    def reads(self) -> list[Element]:
        parts = (part for tree in self.trees for part in parts_of(tree))
        return [part for part in parts if isinstance(part, Element) and part.node.sizes]

    @property
    def look_ahead(self) -> int | None:
        """On a packet: how far ahead it must know whether there is an element."""
        tests = [part for tree in self.trees for part in parts_of(tree) if isinstance(part, Test)]
        tests += [
            Test(Along(size.length, size.step), size)
            for size in self.reach.values()
            if self.has_effects
        ]
        ends = ((size, at.shift) for at, size in tests if size and size.length.kind == "packet")
        return max((-overhang(size, -shift) for size, shift in ends), default=None)


def assign_lags(
    lasts: Sequence[Unit], unit_of: Callable[[Element], Unit], is_pull: Callable[[Unit], bool]
) -> list[Unit]:
    """All units, each after those that it reads. `lasts` are as early as they can be, and the
    others as late, which lets them share delays."""
    reads = cache(lambda unit: [(unit_of(element), element.alongs) for element in unit.reads])
    units = in_order(lasts, lambda unit: [source for source, _ in reads(unit)])
    for unit in units:
        unit.lags = dict.fromkeys(unit.reach, max(0, unit.look_ahead or 0))
        for source, alongs in reads(unit):
            for at in alongs:
                unit.lags[at.length] = max(unit.lags[at.length], source.lags[at.length] + at.shift)
    latest: dict[tuple[Unit, Length], int] = {}
    for unit in reversed(units):
        unit.lags = {length: latest.get((unit, length), lag) for length, lag in unit.lags.items()}
        for source, alongs in reads(unit):
            for at in alongs:
                limit = unit.lags[at.length] - at.shift
                latest[source, at.length] = min(limit, latest.get((source, at.length), limit))
    pulls = list(filter(is_pull, units))
    for length in {own for unit in pulls for own in unit.reach if own.kind == "packet"}:
        aheads = ((unit, unit.look_ahead) for unit in units)
        common = min(unit.lags[length] - ahead for unit, ahead in aheads if ahead is not None)
        for unit in pulls:
            unit.lags[length] = common
    return units
