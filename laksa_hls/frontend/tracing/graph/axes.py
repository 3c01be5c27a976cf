"""One loop of a pass: how far it has come, and whether its stream has ended."""

from collections.abc import Sequence
from functools import cache, cached_property

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from laksa_hls.dialects.counts import Count
from laksa_hls.dialects.emitter import INDEX, Condition
from laksa_hls.frontend.tracing.graph.code import named
from laksa_hls.frontend.tracing.graph.nest import Nest
from laksa_hls.frontend.tracing.sizes import Length, Size

Reader = tuple[Size, int]
"""Its positions, and how many trips it lags behind them."""


def overhang(size: Size, lag: int) -> int:
    """How many trips more than the length it takes to reach the last position."""
    return lag + size.offset - size.step + 1


class Axis:
    """One whose length is a number, or else in a register."""

    def __init__(
        self,
        nest: Nest,
        length: Length,
        readers: Sequence[Reader],
        name: str,
        count: SSAValue | None,
    ) -> None:
        self._nest, self._code, self.length, self._name, self._count = (
            nest,
            nest.trip,
            length,
            name,
            count,
        )
        fewest = max(
            lag + (size.least - 1) * size.step + 1 if size.least else 1 for size, lag in readers
        )
        self._extra = max(overhang(*reader) for reader in readers)
        self._fewest = (
            fewest if length.kind == "fixed" or fewest > length.least + self._extra else 0
        )
        """If that is ever more than the length and the extra trips."""
        ends = (max(end + self._extra, fewest) for end in (length.least, length.most))
        self.trips = Count.exactly(fewest) if length.kind == "fixed" else Count(*ends)
        self.reached, self.within = cache(self._reached), cache(self._within)
        self.has, self._beyond = cache(self._has), cache(self._plus)

    @cached_property
    def position(self) -> SSAValue:
        if self._nest.indices:
            return named(self._nest.indices[self.length.rank], self._name)
        zero = self._nest.top.constant(0, IntegerType(int(self.trips.most).bit_length()))
        counter = self._nest.variable(zero, self._name)
        counter.next = self._code.plus(counter.now, 1)
        return counter.now

    @cached_property
    def index(self) -> SSAValue:
        return self._code.convert(self.position, False, INDEX)

    @cached_property
    def stop(self) -> SSAValue:
        top = self._nest.top
        if self._count is None:
            return top.index(int(self.trips.most))
        own = self._beyond(self._extra)
        return top.by(arith.MaxSIOp, own, self._fewest) if self._fewest else own

    @cached_property
    def is_last(self) -> Condition:
        if self.trips.exact is not None:
            return named(self.reached(self.trips.exact - 1), f"is_last_{self._name}")
        last = self._nest.top.plus(self.stop, -1) if self._fewest else self._beyond(self._extra - 1)
        return named(self._code.compare("eq", self.index, last), f"is_last_{self._name}")

    def _plus(self, number: int) -> SSAValue:
        assert self._count
        total = self._nest.top.plus(self._count, number)
        return named(total, f"{self._name}_count" if number == self._extra else None)

    def _reached(self, trip: int) -> Condition:
        if trip <= 0 or trip >= self.trips.most:
            return trip <= 0
        return self._code.test("sge" if self._nest.indices else "uge", self.position, trip)

    def _within(self, extra: int) -> Condition:
        """Whether fewer trips are done than the length and `extra`."""
        if extra >= self._extra and not self._fewest:
            return True
        is_short = self._code.compare("slt", self.index, self._beyond(extra))
        return named(is_short, None if extra else f"has_{self._name}")

    def is_before_end(self, size: Size, lag: int) -> Condition:
        code = self._code

        def is_within(elements: int) -> Condition:
            return self._short_of(lag + (elements - 1) * size.step + 1)

        if not size.varies:
            return is_within(size.most)
        has_floor = size.least > max(0, (self.length.least + size.offset) // size.step)
        plain = code.any_of(self.within(overhang(size, lag)), has_floor and is_within(size.least))
        return code.all_of(plain, not size.is_capped or is_within(size.most))

    def _short_of(self, trip: int) -> Condition:
        if trip <= 0 or trip >= self.trips.most:
            return trip > 0
        return self._code.test("slt" if self._nest.indices else "ult", self.position, trip)

    def _has(self, size: Size, lag: int) -> Condition:
        """Whether this trip is at one of the positions."""
        code = self._code
        phase: Condition = True
        if size.step > 1:
            phase = code.test(
                "eq", code.by(arith.RemUIOp, self.position, size.step), lag % size.step
            )
        return code.all_of(self.reached(lag), phase, self.is_before_end(size, lag))


class PacketAxis(Axis):
    """Its length shows only when a token is marked as the last."""

    def __init__(self, nest: Nest, length: Length, readers: Sequence[Reader], lag: int) -> None:
        """The packets themselves have this `lag`."""
        super().__init__(nest, length, readers, "position", None)
        self._lag, self._presence = lag, list[Condition]()
        self._fewest = self._fewest if self._fewest > lag + 1 else 0
        # A packet may end with a token that has no element.
        self.trips = Count(
            max(self.trips.fewest, lag + 1), max(self.trips.most, length.most + lag + 1)
        )

    @property
    def runs_on(self) -> bool:
        """Whether trips may follow that of the last token."""
        return self._extra > self._lag or bool(self._fewest)

    def note_token(self, has_element: Condition, has_ended: Condition) -> None:
        code = self._code
        self._presence.append(code.any_of(has_element, self._short_of(self._lag)))
        is_pending = self._extra > self._lag and self.within(self._extra - 1)
        is_done = code.negated(code.any_of(is_pending, self._short_of(self._fewest - 1)))
        self.is_last = code.all_of(has_ended, is_done)

    def _within(self, extra: int) -> Condition:
        while len(self._presence) <= extra - self._lag:
            earlier = self._nest.flag(True, f"had_element{len(self._presence)}")
            earlier.next = self._code.truth(self._presence[-1])
            self._presence.append(earlier.now)
        return self._presence[extra - self._lag]
