"""What the counters tell of a load or store: when it may happen, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.control import Control
from laksa_hls.datapath.touches import Touches
from laksa_hls.datapath.values import Value
from laksa_hls.dialects.lanes import Integers
from laksa_hls.lowering.processes.ram import Site


@dataclass(frozen=True, eq=False)
class Visit:
    site: Site
    address: Value
    guard: Value
    """Holds where it happens."""
    may_happen: Value
    """The part of `guard` that counters decide."""
    touches: Touches

    @cached_property
    def is_certain(self) -> bool:
        """Whether data has no say in when and where."""
        return self.guard is self.may_happen and self.touches.words is not None

    @cached_property
    def words(self) -> Integers:
        """The address each time, which counters must decide."""
        assert self.touches.words is not None
        return self.touches.words[:, 0].astype(np.int64)

    def meets(self, other: "Visit") -> bool:
        """Whether both may happen in one iteration."""
        return len(self._common(other)[0]) > 0

    def excludes(self, other: "Visit") -> bool:
        """Whether they are on the two sides of a branch."""
        theirs = other.site.moment.conditions
        return any((value, not wanted) in theirs for value, wanted in self.site.moment.conditions)

    def same_word(self, other: "Visit") -> bool | None:
        """Where they meet: always, never, or None if that varies or is unknown."""
        if self.address is other.address:
            return True
        if self.touches.words is None or other.touches.words is None:
            return None
        mine, theirs = self._common(other)
        same = self.touches.words[mine] == other.touches.words[theirs]
        return True if same.all() else None if same.any() else False

    def gaps(self, other: "Visit") -> list[int]:
        """The distances between their addresses where they meet."""
        mine, theirs = self._common(other)
        return list(np.unique(self.words[mine] - other.words[theirs]))

    def _common(self, other: "Visit") -> tuple[Integers, Integers]:
        mine, theirs = self.touches.iterations, other.touches.iterations
        places = np.minimum(np.searchsorted(theirs, mine), len(theirs) - 1)
        found = np.flatnonzero(theirs[places] == mine)
        return found, places[found]


def visits(
    builder: Builder, control: Control, accesses: Sequence[tuple[Site, Value]]
) -> list[Visit]:
    """Takes each site with its address, and leaves out those that never happen."""
    for site, _ in accesses:
        for condition, _ in site.moment.conditions:
            builder.ssa(condition)
    control.catch_up()
    parts = []
    for site, address in accesses:
        known = tuple(one for one in site.moment.conditions if control.knows(builder.ssa(one[0])))
        may_happen = site.moment._replace(conditions=known).guard(builder)
        guard = may_happen if known == site.moment.conditions else site.moment.guard(builder)
        parts.append(
            (site, address, guard, may_happen, builder.ssa(may_happen), builder.ssa(address))
        )
    control.catch_up()
    found = (Visit(*part[:4], Touches.of(control, *part[4:])) for part in parts)
    return [visit for visit in found if len(visit.touches.iterations)]
