"""Decides when an iteration issues, and tracks which stages hold one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from laksa_hls.backends.rtl.expressions import number
from laksa_hls.backends.rtl.views import Counter, Drive, Item, Section, Signal
from laksa_hls.dialects import laksa
from laksa_hls.scheduling.loops import Pipeline


class Handshake:
    def __init__(self, pipeline: Pipeline) -> None:
        loop, cycles = pipeline.loop, pipeline.cycles
        self._issue, self._ii = pipeline.issue, pipeline.ii
        self._last_live = pipeline.issue
        self.entry = pipeline.issue
        """The stage that keeps iterations an II apart."""
        if loop.varies:
            self.entry = min((cycles[section] for section in loop.sections), default=0)
        self._gates = {cycles[op] for op in loop.transfers if laksa.is_early(op)}
        """The stages ahead of the issue that can hold an iteration back."""
        if self.entry < self._issue and (self._ii > 1 or loop.sections):
            self._gates.add(self.entry)
        self._blockers: dict[int, list[Signal]] = defaultdict(list)
        self._takes: list[Item] = []
        self._awaited: list[str] = []
        self._sections: list[tuple[str, int]] = []

    @property
    def is_stateless(self) -> bool:
        return self._last_live == 0 and self._ii == 1 and not (self._sections or self._awaited)

    def advance(self, stage: int) -> str:
        """Holds when the registers behind `stage`, which is ahead of the issue, may change."""
        gate = min((gate for gate in self._gates if gate > stage), default=None)
        return "advance" if gate is None else f"advance{gate}"

    def live(self, stage: int) -> str:
        """Holds while `stage` finishes an iteration."""
        self._last_live = max(self._last_live, stage)
        if stage in self._gates:
            return f"leaves{stage}"
        if stage < self._issue:
            return self.advance(stage) + f" && filled[{stage}]" * bool(stage)
        return "issue" if stage == self._issue else f"valid[{stage}]"

    def request(self, stage: int, blocks: str, guard: str, offer: str, take: str) -> None:
        """Where `guard` holds, `stage` waits for a channel's `offer`, and then raises `take`."""
        where = "" if guard == "1'b1" else f" && {guard}"
        self._blockers[stage].append(Signal("logic", blocks, value=f"!{offer}{where}"))
        self._takes.append(Drive(take, f"{self.live(stage)}{where}"))

    def wait_for(self, signals: Sequence[str]) -> None:
        """No iteration issues until they are all high."""
        self._awaited += signals

    def section(self, guard: str, ii: int) -> None:
        self._sections.append((guard, ii))

    def around(self, sections: Sequence[Section]) -> Iterator[Section]:
        """The datapath's `sections`, between the declarations and the logic of the handshake."""
        flags: list[Item] = [Signal("logic", "issue")]
        logic: list[Item] = [one for blockers in self._blockers.values() for one in blockers]
        if self._issue:
            flags += [Signal("logic", "advance"), Signal(f"logic [{self._issue}:1]", "filled")]
            logic.append(Drive("advance", f"issue || !filled[{self._issue}]"))
            logic += self._filling()
        if (first := self._issue + 1) <= self._last_live:
            flags.append(Signal(f"logic [{self._last_live}:{first}]", "valid"))
            logic.append(
                Counter("valid", "", "", _shifted("valid", self._last_live, first, "issue"))
            )
        rested = self._pace(flags, logic)
        for stage in (*sorted(self._gates), self._issue):
            ready = [f"filled[{stage}]"] * bool(stage)
            ready += [f"!{blocker.name}" for blocker in self._blockers[stage]]
            ready += self._awaited if stage == self._issue else []
            ready += [rested] * (stage == self.entry and rested != "1'b1")
            if stage in self._gates:
                ready.insert(0, onward := self.advance(stage))
                flags.append(Signal("logic", self.live(stage)))
            logic.append(Drive(self.live(stage), " && ".join(ready) or "1'b1"))
            if stage in self._gates and stage:
                flags.append(Signal("logic", f"advance{stage}"))
                is_free = f"leaves{stage} || ({onward} && !filled[{stage}])"
                logic.append(Drive(f"advance{stage}", is_free))
        logic += self._takes
        yield Section("Which stages hold an iteration", flags)
        yield from sections
        yield Section(
            "An iteration issues once its tokens are there and its results have room", logic
        )

    def _filling(self) -> list[Item]:
        if not self._gates:
            return [Counter("filled", "advance", "", _shifted("filled", self._issue, 1, "1'b1"))]
        arriving = (
            f"leaves{stage}" if stage in self._gates else f"filled[{stage}]" if stage else "1'b1"
            for stage in range(self._issue)
        )
        return [
            Counter(f"filled[{stage + 1}]", self.advance(stage), "", holds)
            for stage, holds in enumerate(arriving)
        ]

    def _pace(self, flags: list[Item], logic: list[Item]) -> str:
        """Holds once the last iteration is far enough ahead."""
        bits = (self._ii - 1).bit_length()
        rested = self._rested("rest", number(self._ii - 1, bits), bits, flags, logic)
        if not self._sections:
            return rested
        guards, iis = zip(*self._sections, strict=True)
        kind, bits = f"logic [{len(iis) - 1}:0]", (max(iis) - 1).bit_length()
        flags += [Signal(kind, "section"), Signal(kind, "last_section")]
        logic.append(Drive("section", "{" + ", ".join(guards[::-1]) + "}"))
        logic.append(Counter("last_section", self.live(self.entry), "", "section"))
        waits = (
            f"section[{at}] ? {number(ii - 1, bits)} : " for at, ii in enumerate(iis) if ii > 1
        )
        own = self._rested("section_rest", f"({''.join(waits)}'0)", bits, flags, logic)
        return f"(|(section & last_section) ? {own} : {rested})"

    def _rested(
        self, name: str, cycles: str, bits: int, flags: list[Item], logic: list[Item]
    ) -> str:
        """Holds once the last iteration has moved on for `cycles` more."""
        if not bits:
            return "1'b1"
        flags.append(Signal(f"logic [{bits - 1}:0]", name))
        starts, moves = self.live(self.entry), f"{name} != '0"
        if self.entry < self._issue:
            moves = f"({self.advance(self.entry)} && {moves})"
        following = f"{starts} ? {cycles} : {name} - {number(1, bits)}"
        logic.append(Counter(name, f"{starts} || {moves}", "", following))
        return f"{name} == '0"


def _shifted(name: str, high: int, low: int, entering: str) -> str:
    return f"{{{name}[{high - 1}:{low}], {entering}}}" if high > low else entering
