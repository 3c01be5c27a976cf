"""Sizes channels so that they cost neither latency nor interval.

A *timetable* gives each iteration a cycle, and has every token arrive before it is claimed. If the
channels are as deep as some timetable fills them, the hardware is never later than that timetable,
and so cannot deadlock, whatever stalls it meets. Two timetables are made: one that ends the first
frame as early as endless channels would, and one that repeats at the pace of the slowest process.
Each is arranged to keep tokens waiting as little as it can.
"""

from collections.abc import Sequence

import numpy as np

from laksa_hls.dialects.lanes import Integers
from laksa_hls.planning.timing import Actor, Fifo, Speed

MIN_DEPTH = 2
_NEVER = 1 << 60


def size_channels(actors: Sequence[Actor]) -> tuple[dict[Fifo, int], Speed]:
    """`actors` has producers first."""
    interval = max(actor.ii * actor.iterations for actor in actors)
    floors = {fifo: MIN_DEPTH for actor in actors for fifo in actor.outputs}
    steady = _Timetable(actors, interval, floors).depths
    first = _Timetable(actors, None, steady)
    # The last beat leaves in the cycle after its issue, and both ends of the span count.
    return first.depths, Speed(first.end + 2, interval)


class _Timetable:
    def __init__(self, actors: Sequence[Actor], period: int | None, floors: dict[Fifo, int]):
        self._period, self._floors = period, floors
        self._times: dict[Actor, Integers] = {}
        times = self._times
        for actor in actors:
            times[actor] = self._eager(actor)
        self.end = max(int(times[actor][-1]) for actor in actors if actor.is_output)
        # Hold the sources back as far as the end allows, let the sinks follow them closely, and
        # then have everything between deliver just in time.
        for actor in reversed(actors):
            times[actor] = self._lazy(actor, max(self.end, int(times[actor][-1])))
        for actor in actors:
            times[actor] = self._eager(actor) if actor.inputs else times[actor]
        for actor in reversed(actors):
            if actor.outputs:
                times[actor] = self._lazy(actor, max(self.end, int(times[actor][-1])))
        self.depths = {fifo: self._depth(fifo) for fifo in floors}
        for actor in actors:
            self._hasten(actor)

    def _hasten(self, actor: Actor) -> None:
        """Runs `actor` earlier if tokens then wait in fewer bits."""
        fifos = actor.inputs + actor.outputs
        for within_depths in (True, False):
            if all(self.depths[fifo] <= self._least(fifo) for fifo in actor.inputs):
                return
            before = self._times[actor]
            self._times[actor] = self._eager(actor, actor.outputs if within_depths else ())
            depths = {fifo: self._depth(fifo) for fifo in fifos}
            if sum(fifo.bits * (depths[fifo] - self.depths[fifo]) for fifo in fifos) < 0:
                self.depths |= depths
            else:
                self._times[actor] = before

    def _least(self, fifo: Fifo) -> int:
        return max(self._floors[fifo], fifo.writer.delay + fifo.reader.delay + 2)

    def _eager(self, actor: Actor, bounded: Sequence[Fifo] = ()) -> Integers:
        ready = np.full(actor.iterations, actor.warm_up)
        for fifo in actor.inputs:
            at = fifo.reader.iterations
            ready[at] = np.maximum(ready[at], self._reserved(fifo) + (fifo.writer.delay + 1))
        for fifo in bounded:
            at, freed = fifo.writer.iterations, self._freed(fifo)
            frames, tokens = np.divmod(np.arange(fifo.tokens) - self.depths[fifo], fifo.tokens)
            ready[at] = np.maximum(ready[at], freed[tokens] + frames * (self._period or 1 << 40))
        return self._spread(actor, ready)

    def _lazy(self, actor: Actor, deadline: int) -> Integers:
        due = np.full(actor.iterations, _NEVER)
        due[-1] = deadline
        for fifo in actor.outputs:
            at, claimed = fifo.writer.iterations, self._claimed(fifo)
            due[at] = np.minimum(due[at], claimed - (fifo.writer.delay + 1))
        return -self._spread(actor, -due[::-1])[::-1]

    def _spread(self, actor: Actor, ready: Integers) -> Integers:
        """The earliest times from `ready` on that are II apart, from one frame to the next too."""
        pace = np.arange(actor.iterations) * actor.ii
        lag = np.maximum.accumulate(ready - pace)
        if self._period:
            np.maximum(lag, lag[-1] + actor.iterations * actor.ii - self._period, out=lag)
        return lag + pace

    def _reserved(self, fifo: Fifo) -> Integers:
        return self._times[fifo.writer.actor][fifo.writer.iterations]

    def _claimed(self, fifo: Fifo) -> Integers:
        return self._times[fifo.reader.actor][fifo.reader.iterations]

    def _freed(self, fifo: Fifo) -> Integers:
        return self._claimed(fifo) + (fifo.reader.delay + 1)

    def _depth(self, fifo: Fifo) -> int:
        """The most slots that are taken at once."""
        reserved, freed = self._reserved(fifo), self._freed(fifo)
        frames = (reserved - freed[0]) // self._period if self._period else np.int64(0)
        within = np.searchsorted(freed, reserved - frames * (self._period or 0), side="right")
        taken = np.arange(1, fifo.tokens + 1) - within - frames * fifo.tokens
        return max(self._floors[fifo], int(taken.max()))
