"""Finds the front: first at even steps, ever finer, and then design by design."""

from collections.abc import Iterable, Iterator, Sequence

from laksa_hls.config import Options
from laksa_hls.exploration.design_space import DesignSpace, Pins
from laksa_hls.exploration.outcomes import Figures
from laksa_hls.exploration.probes import Probe, Prober
from laksa_hls.exploration.storage_trades import StorageTrades
from laksa_hls.planning.area import prices

# The allowance, in the design space's prices: so many of the fastest and of the smallest designs.
_FASTEST_DESIGNS, _SMALLEST_DESIGNS = 12, 2
_LEAST_ALLOWANCE = 8
_FEW_STEPS, _ALLOWANCE_IF_FEW = 4096, 45
"""A kernel this small may well be searched to the end, which is worth some waiting."""
_FEW_COMBINATIONS, _MOST_COMBINATIONS = 200, 100_000

_LEVELS = range(3, 7)
"""Level n cuts the range of intervals into 2**n steps."""
_LOPSIDED, _FEWER_LUTS = 8, 0.7
"""A design whose LUTs cost so many times its DSPs is tried with this share of them."""
_WALKED = {"interval": 1, "dsp": 0, "bram18": 0, "port_bits": 8}
"""The limits that are tightened design by design, each with its least value."""


class Search:
    def __init__(self, prober: Prober, space: DesignSpace, options: Options, effort: float) -> None:
        self._prober, self._space, self._options = prober, space, options
        self._loosest = prober.loosest
        self._tries_pins = space.combinations <= min(_FEW_COMBINATIONS * effort, _MOST_COMBINATIONS)
        usual = _FASTEST_DESIGNS * space.price(0)
        usual += _SMALLEST_DESIGNS * space.price(space.slowest)
        self._is_small = 0 < sum(space.steps) <= _FEW_STEPS
        least = _ALLOWANCE_IF_FEW if self._is_small else _LEAST_ALLOWANCE
        self._allowance = effort * max(usual, least)
        self._is_thinned = False
        self._fastest = 0
        self._floors = {Pins(): space.planner.bound if space.planner else 0}
        """The fewest cycles that each way to pin the nodes could take."""

    def run(self) -> bool:
        """Whether nothing was left out."""
        prober = self._prober
        if self._sample():
            for count in range(1, len(_WALKED) + 1):
                self._walk(prober.finish(), list(_WALKED)[:count])
            if self._tries_pins and not self._is_thinned:
                self._floors |= self._space.families(self._options)
                found = self._ask(self._loosest._replace(pins=pins) for pins in self._floors)
                self._walk(found, list(_WALKED))
            StorageTrades(self._ask, prober.finish(), self._options).run()
        return self._tries_pins and not self._is_thinned and not prober.had_accidents

    def _sample(self) -> bool:
        """False if nothing fits."""
        prober, loosest = self._prober, self._loosest
        fastest = loosest._replace(interval=0)
        if not (found := prober.ask([fastest]) or prober.ask([loosest])):
            return False
        (figures,) = found.values()
        self._fastest = figures.interval
        self._allowance -= self._price(fastest) + self._price(loosest)
        corners = [fastest.limited({name: 0}) for name in _used(figures)]
        corners += self._with_fewer_luts(fastest, figures)
        for level in _LEVELS[:1] if self._is_small else _LEVELS:
            self._ask([*corners, *self._rungs(level)])
            prober.ask([loosest])
            self._ask(self._shares(level - 1))
        return True

    def _rungs(self, level: int) -> Iterator[Probe]:
        """Intervals at equal ratios, and last the smallest design, which takes longest."""
        span = self._space.slowest / self._fastest
        for share, _ in _fractions(level) if span > 1 else ():
            yield self._loosest._replace(interval=int(self._fastest * span**share))
        yield self._loosest

    def _shares(self, level: int) -> Iterator[Probe]:
        """With none of a resource, then on fewer rungs with half of what it takes, and so on."""
        for share, depth in [(0, 0), *_fractions(level)]:
            for rung in self._rungs(level - depth):
                if figures := self._prober.design(rung):
                    limits = {name: int(share * getattr(figures, name)) for name in _used(figures)}
                    yield from (rung.limited({name: limit}) for name, limit in limits.items())
                    yield rung.limited(limits)
                    yield from self._with_fewer_luts(rung, figures)

    def _with_fewer_luts(self, probe: Probe, figures: Figures) -> list[Probe]:
        dsp_price = prices(self._options.target)[0]
        is_lopsided = _LOPSIDED * dsp_price * max(1, figures.dsp) < figures.lut
        return [probe._replace(lut=int(_FEWER_LUTS * figures.lut))] * is_lopsided

    def _walk(self, found: dict[Probe, Figures], limits: Sequence[str]) -> None:
        """Asks again with each limit just below what a design has, until nothing new comes."""
        while found:
            found = self._ask(
                probe.limited({name: getattr(figures, name) - 1})
                for probe, figures in found.items()
                for name in limits
                if probe.interval and getattr(figures, name) > _WALKED[name]
                if self._space.planner or name != "interval"
            )

    def _ask(self, probes: Iterable[Probe]) -> dict[Probe, Figures]:
        """As many as the allowance pays for, the earlier ones first."""
        chosen = []
        for probe in dict.fromkeys(probes):
            is_too_fast = 0 < probe.interval < self._floors.get(probe.pins, 0)
            if is_too_fast or self._prober.is_settled(probe):
                continue
            if self._price(probe) > self._allowance:
                self._is_thinned = True
            else:
                self._allowance -= self._price(probe)
                chosen.append(probe)
        return self._prober.ask(chosen)

    def _price(self, probe: Probe) -> float:
        slowest = self._space.slowest or self._fastest
        return self._space.price(min(probe.interval or self._fastest, slowest))


def _used(figures: Figures) -> list[str]:
    return [name for name in ("dsp", "bram18") if getattr(figures, name)]


def _fractions(level: int) -> Iterator[tuple[float, int]]:
    """1/2, 1/4, 3/4, 1/8, 5/8 and so on, each with the level that first has it.

    However many are taken, they are spread evenly.
    """
    for number in range(1, 1 << level):
        depth = number.bit_length()
        yield int(f"{number:b}"[::-1], 2) / (1 << depth), depth
