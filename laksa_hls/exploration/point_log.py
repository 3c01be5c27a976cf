"""The points that were asked for, in order, with whatever is known of them so far."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import Any

from laksa_hls.config import Options
from laksa_hls.exploration.evaluator import Answer
from laksa_hls.exploration.outcomes import Grade, Outcome
from laksa_hls.exploration.points import Point, undominated
from laksa_hls.exploration.serialized import SerializedProgram, digest_of
from laksa_hls.exploration.settings import as_toml, plain_arguments
from laksa_hls.reporting.front import AREA_COSTS

Constraint = Callable[[Point], object]
Objective = Callable[[Point], float | Sequence[float]]

_GRADES: tuple[Grade, ...] = ("model", "rtl", "synth")
_DESIGN = attrgetter("interval", "latency", *AREA_COSTS)
"""What tells two designs apart."""


def time_and_area(minimize: str) -> Objective:
    """The default. Cycles would not compare designs whose clocks differ."""
    speeds = dict.fromkeys([minimize, "interval"])
    return lambda point: (
        *(point[name] / point["clock_mhz"] for name in speeds),
        *(point[name] for name in AREA_COSTS),
    )


@dataclass(eq=False)
class Entry:
    settings: dict[str, Any]
    options: Options | None
    toml: str
    program: SerializedProgram | None = None
    is_probe: bool = True
    """Whether only the search asked for it. Such a one is listed if it is a new design."""
    answers: dict[Grade, Answer] = field(default_factory=dict)

    @cached_property
    def file(self) -> str:
        return f"configs/{digest_of(self.toml)[:12]}.toml" if self.options else ""

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return plain_arguments(self.options) if self.options else {}

    @cached_property
    def variant(self) -> str:
        """The same for points with the same arguments, which compute the same."""
        return as_toml(self.options, only=["arguments"]) if self.options else ""

    def outcome(self, grade: Grade = "model") -> Outcome | None:
        answer = self.answers.get(grade)
        return answer.result() if answer and answer.done() and not answer.exception() else None

    def point(self, *, pareto: bool = False) -> Point:
        model = self.outcome()
        assert model
        columns: dict[str, Any] = dict(model.figures or {})
        if options := self.options:
            rate = model.figures and options.clock_mhz * 1e6 / model.figures.interval
            columns |= {"target": options.target.name, "clock_mhz": options.clock_mhz}
            columns["frames_per_second"] = rate
        grade, reasons = "model", [model.reason]
        for check in _GRADES[1:]:
            if outcome := self.outcome(check):
                columns |= outcome.measured
                reasons.append(reason := self.fault(check))
                grade = grade if reason else check
        columns |= {"pareto": pareto, "grade": grade, "config": self.file}
        columns["arguments"] = dict(self.arguments)
        columns["reason"] = "; ".join(filter(None, reasons))
        return Point(columns, self.settings, self.options)

    def fault(self, check: Grade) -> str:
        """What a finished check has found wrong. Yosys may differ, as area is only estimated."""
        model, outcome = self.outcome(), self.outcome(check)
        assert model and outcome and self.options
        if self.options.interface == "m_axi":
            return outcome.reason  # its measured cycles include the shell's, which none predicts
        differences = [
            f"the RTL's {name} is {actual:,}, not {predicted:,}"
            for name in ("interval", "latency")
            if (predicted := getattr(model.figures, name))
            != (actual := outcome.measured.get(f"rtl_{name}", predicted))
        ]
        return outcome.reason or "; ".join(differences)


class PointLog:
    def __init__(
        self, constraint: Constraint | None, objective: Objective | None, options: Options
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self._constraint, self._objective = constraint, objective or time_and_area(options.minimize)
        self._has_one_front = objective is not None
        """Time and area alone would always prefer the kernel that does least."""
        self._slowest = options.interval or math.inf

    def points(self) -> dict[Entry, Point]:
        points = {entry: entry.point() for entry in self._listed()}
        costs = {
            entry: cost
            for entry, point in points.items()
            if point.interval is not None
            and (not self._constraint or self._constraint(point))
            and not any(map(math.isnan, cost := self.cost(point)))
        }
        fronts: dict[str, list[Entry]] = {}
        for entry in costs:
            fronts.setdefault("" if self._has_one_front else entry.variant, []).append(entry)
        for rivals in fronts.values():
            for entry in compress(rivals, undominated([costs[entry] for entry in rivals])):
                points[entry] = entry.point(pareto=True)
        return points

    def cost(self, point: Point) -> tuple[float, ...]:
        cost = self._objective(point)
        return tuple(cost) if isinstance(cost, Iterable) else (cost,)

    def tally(self) -> tuple[int, int]:
        """The answers that have come, and that were asked for."""
        answers = [answer for entry in self.entries.values() for answer in entry.answers.values()]
        return sum(answer.done() for answer in answers), len(answers)

    def drop_unfinished(self) -> None:
        for entry in self.entries.values():
            entry.answers = {
                grade: answer for grade, answer in entry.answers.items() if entry.outcome(grade)
            }
        self.entries = {key: entry for key, entry in self.entries.items() if entry.answers}

    def _listed(self) -> Iterator[Entry]:
        seen = set()
        for entry in self.entries.values():
            if outcome := entry.outcome():
                figures = outcome.figures
                clock = entry.options and entry.options.clock_mhz
                design = figures and (entry.variant, clock, *_DESIGN(figures))
                is_find = figures and figures.interval <= self._slowest and design not in seen
                if not entry.is_probe or outcome.is_accident or is_find:
                    yield entry
                seen.add(design)
