"""What the search needs to know of a kernel beforehand: its range, its choices and their cost."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from laksa_hls.config import NodePin, Options
from laksa_hls.datapath.control import MAX_ITERATIONS
from laksa_hls.driver.tensor_fitting import PreparedKernel
from laksa_hls.lowering.compute import Tiled
from laksa_hls.planning.candidates import NodeSpace
from laksa_hls.planning.planner import Planner

Pins = frozenset[tuple[str, object]]
"""Settings for nodes, by dotted name."""

# The price of a design, in about the seconds that it takes to evaluate. No clock is read, so
# that the same command always asks for the same points.
_PRICE_A_NODE = 0.065
_LEAST_SHARE, _STEPS_AT_FULL_PRICE = 0.2, 600
"""A node of fewer steps has narrower tiles to build."""
_PRICE_A_STEP = 1e-6
_PRICE_AS_WRITTEN = 0.2


@dataclass(frozen=True)
class DesignSpace:
    planner: Planner | None
    """Written loops have none."""
    steps: Sequence[int]
    """That each node takes in the smallest design."""
    slowest: int
    """The smallest design's cycles."""

    @staticmethod
    def of(prepared: PreparedKernel | None, options: Options) -> "DesignSpace":
        planner = prepared.planner(options) if prepared else None
        plan = planner.smallest(options.interval or MAX_ITERATIONS, None) if planner else None
        bodies = [choice.body for choice in plan.choices.values()] if plan else []
        steps = [
            body.tiling.steps if isinstance(body, Tiled) else body.iterations for body in bodies
        ]
        return DesignSpace(planner, steps, plan.cycles if plan else 0)

    def price(self, interval: int) -> float:
        if not self.steps:
            return _PRICE_AS_WRITTEN + _PRICE_A_STEP * interval
        nodes = sum(min(1, _LEAST_SHARE + steps / _STEPS_AT_FULL_PRICE) for steps in self.steps)
        taken = sum(min(steps, interval) for steps in self.steps)
        return _PRICE_A_NODE * nodes + _PRICE_A_STEP * taken

    @property
    def combinations(self) -> int:
        """Of the nodes' sizes."""
        return math.prod(len(space.sizes) for space in self.planner.spaces) if self.planner else 0

    def families(self, options: Options) -> dict[Pins, int]:
        """Every way to pin all nodes, with the fewest cycles that it could take."""
        families: dict[Pins, int] = {}
        if planner := self.planner:
            choices = [_choices(space, options).items() for space in planner.spaces]
            for choice in itertools.product(*choices):
                pins = Pins().union(*(pins for pins, _ in choice))
                cycles = max([planner.bound, *(cycles for _, cycles in choice)])
                families[pins] = min(cycles, families.get(pins, cycles))
        return families


def _choices(space: NodeSpace, options: Options) -> dict[Pins, int]:
    name, choices = space.node.name, {}
    kept = options.nodes.get(name, NodePin()).dsp
    for parallel, lanes in sorted(space.sizes):
        pinned = space.pinned(NodePin(parallel=parallel, lanes=lanes, dsp=True))
        pins = {(f"nodes.{name}.parallel", parallel), (f"nodes.{name}.lanes", lanes)}
        multiplies = kept is None and any(
            option.area.dsp for option in pinned.candidates(MAX_ITERATIONS)
        )
        for dsp in [[(f"nodes.{name}.dsp", on)] for on in (True, False)] if multiplies else [[]]:
            choices[Pins({*pins, *dsp})] = pinned.fewest_cycles
    return choices
