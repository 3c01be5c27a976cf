"""When an operation takes effect: in which iterations, and under which conditions."""

from collections.abc import Sequence
from typing import NamedTuple

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import TRUE, Value

Conditions = tuple[tuple[Value, bool], ...]


class Moment(NamedTuple):
    step: Value
    """Holds in the iterations that run the operation's step. Only counters decide it."""
    conditions: Conditions = ()
    """Those of the branches around it, and the outcome that each must have."""

    def condition(self, builder: Builder) -> Value:
        met = (value if wanted else builder.invert(value) for value, wanted in self.conditions)
        return builder.all_of(*met)

    def guard(self, builder: Builder) -> Value:
        return builder.all_of(self.step, self.condition(builder))


def any_moment(builder: Builder, moments: Sequence[Moment]) -> Value:
    """Holds at each of `moments`. A branch whose two sides both count drops out of the result."""
    guards = []
    for step in dict.fromkeys(moment.step for moment in moments):
        paths = [moment.conditions for moment in moments if moment.step is step]
        guards.append(builder.all_of(step, _any_path(builder, paths)))
    return builder.any_of(*guards)


def _any_path(builder: Builder, paths: Sequence[Conditions]) -> Value:
    if not all(paths):
        return TRUE
    choices = []
    for condition in dict.fromkeys(path[0][0] for path in paths):
        sides = (
            _any_path(builder, [path[1:] for path in paths if path[0] == (condition, wanted)])
            for wanted in (True, False)
        )
        choices.append(builder.select(condition, *sides))
    return builder.any_of(*choices)
