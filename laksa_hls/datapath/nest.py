"""A loop nest, flattened to counters. Only the counters that are asked for get built."""

import math
from collections.abc import Mapping, Sequence

from laksa_hls.datapath.adders import weighted_sum
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import FALSE, TRUE, Value, constant


class Nest:
    """Takes one step in each iteration where `enable` holds. Loop 0 is the outermost.

    A frame must run the nest a whole number of times. Loops `start` to `stop` exclude `stop`.
    """

    def __init__(
        self, builder: Builder, extents: Sequence[int], names: Sequence[str], enable: Value = TRUE
    ) -> None:
        self.extents = tuple(extents)
        self.enable = enable
        self._builder = builder
        self._names = names
        self._counters: dict[tuple[int, int], Value] = {}
        self._positions: dict[Value, Sequence[int]] = {}

    def index(self, loop: int) -> Value:
        return self._counter(loop, loop + 1)

    def position(self, loops: Sequence[int]) -> Value:
        """The row-major position within `loops`, which are ascending but need not be adjacent."""
        runs: list[tuple[int, int]] = []
        for loop in loops:
            adjacent = runs and self._steps(runs[-1][1], loop) == 1
            runs.append((runs.pop()[0] if adjacent else loop, loop + 1))
        terms, stride = [], 1
        for start, stop in reversed(runs):
            terms.append((self._counter(start, stop), stride))
            stride *= self._steps(start, stop)
        position = weighted_sum(self._builder, terms)
        self._positions[position] = loops
        return position

    def phase(self, periods: Mapping[int, int]) -> Value:
        """Like `position`, but each loop starts again after its period."""
        if all(period == self.extents[loop] for loop, period in periods.items()):
            return self.position(list(periods))
        builder, terms, stride = self._builder, [], 1
        for loop, period in reversed(list(periods.items())):
            if period > 1:
                steps = builder.all_of(self.enable, self.last(loop + 1, len(self.extents)))
                is_cut = self.extents[loop] % period
                ends = builder.all_of(steps, self.last(loop, loop + 1)) if is_cut else FALSE
                name = f"{self._names[loop]}_phase"
                terms.append((builder.counter(name, period, steps, ends), stride))
                stride *= period
        return weighted_sum(builder, terms)

    def loops_of(self, position: Value | None) -> Sequence[int] | None:
        """Those within which it is the position, if it came from `position`."""
        return self._positions.get(position) if position else ()

    def first(self, start: int, stop: int) -> Value:
        """Whether loops `start` to `stop` are all at their first step."""
        parts = self._cover(start, stop)
        return self._builder.all_of(*(self._builder.compute("eq", part, 0) for part in parts))

    def last(self, start: int, stop: int) -> Value:
        parts = self._cover(start, stop)
        ends = (self._builder.compute("eq", part, part.range.high) for part in parts)
        return self._builder.all_of(*ends)

    def _steps(self, start: int, stop: int) -> int:
        return math.prod(self.extents[start:stop])

    def _cover(self, start: int, stop: int) -> list[Value]:
        """Counters that span the loops between them, innermost first, reusing those that exist."""
        if self._steps(start, stop) == 1:
            return []
        start, stop = self._trim(start, stop)
        ends = [end for begin, end in self._counters if begin == start and end <= stop]
        middle = max(ends, default=stop)
        return [*self._cover(middle, stop), self._counter(start, middle)]

    def _counter(self, start: int, stop: int) -> Value:
        if self._steps(start, stop) == 1:
            return constant(0)
        start, stop = self._trim(start, stop)
        if (start, stop) not in self._counters:
            carry = self._builder.all_of(self.enable, self.last(stop, len(self.extents)))
            name = "_".join(self._names[i] for i in range(start, stop) if self.extents[i] > 1)
            self._builder.named(carry, f"{name}_steps")
            self._counters[start, stop] = self._builder.counter(
                name, self._steps(start, stop), carry
            )
        return self._counters[start, stop]

    def _trim(self, start: int, stop: int) -> tuple[int, int]:
        moving = [loop for loop in range(start, stop) if self.extents[loop] > 1]
        return moving[0], moving[-1] + 1
