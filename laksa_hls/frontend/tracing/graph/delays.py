"""Keeps the values of earlier trips: in registers along a row, and in line buffers across rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from laksa_hls.frontend.tracing.graph.axes import Axis
from laksa_hls.frontend.tracing.graph.code import named
from laksa_hls.frontend.tracing.graph.elements import name_of
from laksa_hls.frontend.tracing.graph.nest import Nest
from laksa_hls.frontend.tracing.graph.places import Element

Delay = tuple[int, ...]
"""In trips of each loop."""

_LONGEST_CHAIN = 8
"""Between two taps. A longer delay goes round a ring."""
_COUNTS = ("", "two_", "three_", "four_", "five_", "six_", "seven_", "eight_")


class Delays:
    def __init__(self, nest: Nest, axes: Sequence[Axis], wanted: Iterable[tuple[Element, Delay]]):
        self._nest, self._axes = nest, axes
        self._taps: dict[Element, set[Delay]] = defaultdict(set)
        for element, delay in wanted:
            self._taps[element].add(delay)
        self._values: dict[tuple[Element, Delay], SSAValue] = {}

    @property
    def are_used(self) -> bool:
        return any(any(delay) for taps in self._taps.values() for delay in taps)

    def get(self, element: Element, delay: Delay) -> SSAValue:
        return self._values[element, delay]

    def add(self, element: Element, value: SSAValue) -> None:
        """Takes this trip's value, and reads all earlier ones that are wanted."""
        found: dict[Delay, SSAValue] = {(): value}
        for level in range(len(self._axes)):
            outer, found = found, {}
            for start, head in outer.items():
                taps = {tap[level] for tap in self._taps[element] if tap[:level] == start}
                found[*start, 0] = head
                for near, far in pairwise(sorted({0, *taps})):
                    ends = range(near + 1, far + 1) if far - near <= _LONGEST_CHAIN else [far]
                    for before, after in pairwise([near, *ends]):
                        head = self._delayed(element, head, (*start, after), after - before)
                        found[*start, after] = head
        self._values |= {(element, delay): value for delay, value in found.items()}

    def _delayed(self, element: Element, value: SSAValue, delay: Delay, gap: int) -> SSAValue:
        code, axis, inner = self._nest.trip, self._axes[len(delay) - 1], self._axes[len(delay) :]
        moving = {at.length for at in element.alongs}
        shape = [int(own.trips.most) for own in inner if own.length in moving]
        written = read = [own.index for own in inner if own.length in moving]
        if gap > 1:
            shape.insert(0, slots := 1 << (gap - 1).bit_length())
            ends = axis.index, code.plus(axis.index, slots - gap)
            written, read = ([code.by(arith.AndIOp, end, slots - 1), *read] for end in ends)
        name = f"{name_of(element, element.node.operation)}_{self._words(delay)}"
        buffer = self._nest.top.alloc(value.type, shape, f"{name}_{'line' if shape else 'held'}")
        old = named(code.load(buffer, read), name)
        is_due = code.all_of(*(own.is_last for own in inner if own.length not in moving))
        code.when(is_due, lambda inside: inside.store(value, buffer, written))
        return old

    def _words(self, delay: Delay) -> str:
        sides = ["earlier"] if len(self._axes) == 1 else ["above", "left"]
        sides = (["ahead"] * len(self._axes) + sides)[-len(self._axes) :]
        counts = (_COUNTS[n - 1] if 0 < n <= len(_COUNTS) else f"by{n}_" for n in delay)
        return "_".join(
            count + side for count, side, n in zip(counts, sides, delay, strict=False) if n
        )
