"""Lays a firing out in steps, each of which becomes one iteration of the flat loop.

Both sides of a branch are laid out one after the other, and their effects are made conditional.
Loops take their steps in turn. The code between them shares a step with a neighbouring loop, unless
that would move two tokens through one port at once, or both use one RAM.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from laksa_hls.dialects import dfg
from laksa_hls.dialects.dfg_bodies import SIDE_BY_SIDE, Branch, Load, Loop, Store, Yield, accessed
from laksa_hls.lowering.processes.bounds import induction_range, static_values
from laksa_hls.lowering.processes.buffers import needs_ram, root_of

Path = tuple[tuple[Branch, bool], ...]
"""The branches around an operation, outermost first, and whether it is on their `then` side."""

Transfer = dfg.AnyPullOp | dfg.AnyPushOp


class Guarded(NamedTuple):
    op: Operation
    path: Path


class _Move(NamedTuple):
    lane: tuple[int, ...] | None
    """Empty for a whole token, and None if it varies."""
    path: Path

    def may_collide(self, other: "_Move") -> bool:
        """Whether both may move the same lane of their port."""
        if any((branch, not taken) in other.path for branch, taken in self.path):
            return False
        return not self.lane or not other.lane or self.lane == other.lane


@dataclass(eq=False)
class Run:
    """Operations that share a step. A branch stands for the choice between its sides' results."""

    ops: list[Guarded] = field(default_factory=list)
    ports: set[SSAValue] = field(default_factory=set)
    start: int = 0
    steps: int = 1


@dataclass(eq=False)
class Repeat:
    loop: Loop
    indices: range
    body: "Layout"
    start: int = 0

    @property
    def steps(self) -> int:
        return len(self.indices) * self.body.steps

    @property
    def ports(self) -> set[SSAValue]:
        return {port for part in self.body.parts for port in part.ports}


@dataclass(frozen=True)
class Layout:
    parts: list[Run | Repeat]
    steps: int

    @property
    def only_loop(self) -> Repeat | None:
        """The loop that spans every step, if there is one."""
        loops = (part for part in self.parts if isinstance(part, Repeat))
        return next((loop for loop in loops if loop.steps == self.steps), None)

    def runs(self) -> Iterator[Run]:
        for part in self.parts:
            yield from part.body.runs() if isinstance(part, Repeat) else [part]


def lay_out(ops: Iterable[Operation], path: Path = ()) -> Layout:
    parts = _split(list(_without_branches(ops, path)))
    steps = 0
    previous: Run | Repeat | None = None
    step_is_shared = False
    for part in parts:
        # A run may join the loop on either side of it, but not both.
        step_is_shared = (
            previous is not None
            and type(part) is not type(previous)
            and not (isinstance(previous, Run) and step_is_shared)
            and not part.ports & previous.ports
        )
        part.start = steps - step_is_shared
        steps, previous = part.start + part.steps, part
    return Layout(parts, max(steps, 1))


def _without_branches(ops: Iterable[Operation], path: Path) -> Iterator[Guarded]:
    for op in ops:
        if isinstance(op, Branch):
            for region, taken in zip(op.regions, (True, False), strict=True):
                for block in region.blocks:
                    yield from _without_branches(block.ops, (*path, (op, taken)))
        if not isinstance(op, Yield):
            yield Guarded(op, path)


def _split(ops: Sequence[Guarded]) -> list[Run | Repeat]:
    has_loops = any(isinstance(op, Loop) for op, _ in ops)
    is_ram = cache(needs_ram)
    parts: list[Run | Repeat] = []
    same_token: dict[SSAValue, list[_Move]] = defaultdict(list)
    for op, path in ops:
        if isinstance(op, Loop):
            parts.append(Repeat(op, induction_range(op), lay_out(op.body.block.ops, path)))
            continue
        run = parts[-1] if parts and isinstance(parts[-1], Run) else None
        if isinstance(op, Transfer):
            move = _Move(static_values(tuple(op.indices)), path)
            if any(map(move.may_collide, same_token[op.port])):
                same_token[op.port].clear()
                run = None if run and op.port in run.ports else run
            same_token[op.port].append(move)
        ram = root_of(accessed(op)) if isinstance(op, Load | Store) else None
        ram = ram if ram and is_ram(ram) else None
        if ram and has_loops and SIDE_BY_SIDE not in op.attributes:
            # Between loops a further step costs little, and a further port would slow the loops.
            alike = (
                one
                for one, _ in (run.ops if run else ())
                if isinstance(one, Store if isinstance(op, Store) else Load)
            )
            run = None if any(root_of(accessed(one)) is ram for one in alike) else run
        if run is None:
            parts.append(run := Run())
        run.ops.append(Guarded(op, path))
        if isinstance(op, Transfer):
            run.ports.add(op.port)
        elif ram:
            run.ports.add(ram)
    return parts
