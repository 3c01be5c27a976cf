"""Lays a firing out in steps, each of which becomes one iteration of the flat loop.

Both sides of a branch are laid out one after the other, and their effects are made conditional.
Loops take their steps in turn. The code between them shares a step with a neighbouring loop, unless
that would move two tokens through one port at once, or both use one RAM.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, cast

import numpy as np
from xdsl.dialects import arith, memref
from xdsl.ir import Block, Operation, SSAValue

from laksa_hls.dialects import dfg
from laksa_hls.dialects.dfg_bodies import (
    SIDE_BY_SIDE,
    Allocation,
    AnyLoop,
    Branch,
    Load,
    Loop,
    Store,
    Yield,
    accessed,
    body_of,
    stated_trips,
)
from laksa_hls.dialects.lanes import Integers
from laksa_hls.dialects.traversal import ancestors, blocks_of, reachable, terminator_of
from laksa_hls.lowering.processes.bounds import has_fixed_trips, induction_range, static_values
from laksa_hls.lowering.processes.buffers import is_mutable, needs_ram, root_of
from laksa_hls.lowering.processes.cycles import is_quick
from laksa_hls.lowering.processes.triangles import Indices, deciding_loops, trips_of

Path = tuple[tuple[Branch | Loop, bool], ...]
"""The branches around an operation, outermost first, and whether it is on their `then` side. A loop
whose bounds come from data is also a branch, on whether it has any trip."""

_MOST_LAPS = 2048
"""In one table, which is made of LUTs."""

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
    loop: AnyLoop
    indices: range
    """Empty if data decides."""
    body: "Layout"
    path: Path = ()
    start: int = 0
    total: int | None = None
    """Its steps, if it is the outermost loop that decides the trips of loops within it."""
    varies: bool = False
    """Whether it takes only its own trips, which an outer index decides."""
    laps: Integers | None = None
    """If loops in its body vary: the steps of each part there that has its own, trip by trip."""

    @property
    def steps(self) -> int:
        return self.total or len(self.indices) * self.body.steps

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
        return next((loop for loop in loops if loop.steps == self.steps and not loop.total), None)

    @property
    def owners(self) -> list[Run | Repeat]:
        """The parts, but for the runs that share a step with a loop."""
        spans = [
            range(part.start, part.start + part.steps)
            for part in self.parts
            if isinstance(part, Repeat)
        ]
        return [
            part
            for part in self.parts
            if isinstance(part, Repeat) or not any(part.start in span for span in spans)
        ]

    def repeats(self, depth: int = 1) -> Iterator[tuple[Repeat, int]]:
        for part in (part for part in self.parts if isinstance(part, Repeat)):
            yield part, depth
            yield from part.body.repeats(depth + 1)

    def runs(self) -> Iterator[Run]:
        for part in self.parts:
            yield from part.body.runs() if isinstance(part, Repeat) else [part]


def lay_out(ops: Iterable[Operation], path: Path = ()) -> Layout:
    parts = _split(list(_without_branches(ops, path)), _counted)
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


def _counted(loop: AnyLoop, path: Path) -> Repeat:
    assert isinstance(loop, Loop)
    _shorten(repeat := Repeat(loop, induction_range(loop), lay_out(loop.body.block.ops, path)))
    return repeat


def lay_out_apart(ops: Iterable[Operation], path: Path = ()) -> Layout:
    """For a firing that varies. No step is shared, and a loop has those of one trip."""
    parts = _split(list(_without_branches(ops, path)), _varying)
    for run in (part for part in parts if isinstance(part, Run)):
        run.steps = int(not all(_takes_no_step(op) for op, _ in run.ops))
    parts += [Run()] * (not any(part.steps for part in parts))
    return Layout(parts, sum(part.steps for part in parts))


def _varying(loop: AnyLoop, path: Path) -> Repeat:
    indices, inside = range(0), path
    if isinstance(loop, Loop) and has_fixed_trips(loop):
        indices = induction_range(loop)
    elif isinstance(loop, Loop) and not stated_trips(loop).fewest:
        inside = (*path, (loop, True))
    body = lay_out_apart(body_of(loop).ops, inside)
    return Repeat(loop, indices, body, path, total=body.steps)


def _takes_no_step(op: Operation) -> bool:
    if isinstance(op, Branch):
        return not op.results
    is_named = arith.ConstantOp | Allocation | memref.GetGlobalOp | memref.DeallocOp
    return isinstance(op, is_named)


def _is_late(pull: Guarded, run: Run) -> bool:
    """Whether its conditions wait for something in `run`. A step must know what it takes."""
    own = {op for op, _ in run.ops}
    stored = {root_of(accessed(op)) for op in own if isinstance(op, Store)}

    def sources(op: Operation) -> list[Operation]:
        ends = [terminator_of(block) for block in blocks_of(op)]
        values = (value for user in (op, *ends) for value in user.operands)
        return [
            value.owner
            for value in values
            if isinstance(value.owner, Operation) and value.owner in own
        ]

    def is_slow(op: Operation) -> bool:
        if isinstance(op, Load):
            root = root_of(accessed(op))
            is_table = isinstance(root.owner, arith.ConstantOp) or not is_mutable(root)
            return is_table or needs_ram(root) or root in stored
        return isinstance(op, dfg.AnyPullOp) or not is_quick(op)

    tests = (value for branch, _ in pull.path for value in branch.operands)
    roots = (value.owner for value in tests if isinstance(value.owner, Operation))
    return any(map(is_slow, reachable((op for op in roots if op in own), sources)))


def _shorten(root: Repeat) -> None:
    """Lets the loops whose trips follow from the indices of `root` and those in it take just those.

    The deepest keep their most trips if the tables of laps would be too long.
    """
    inner = dict(root.body.repeats())
    deciding = {repeat: deciding_loops(cast(Loop, repeat.loop)) for repeat in inner}
    loops = {root.loop, *(repeat.loop for repeat in inner)}
    if not any(root.loop in found for found in deciding.values()):
        return
    # A loop that is shortened already stays so, and so does all within it.
    settled = {loop for repeat in inner if repeat.total for loop, _ in repeat.body.repeats()}
    settled |= {repeat for repeat in inner if repeat.total}
    varying = {repeat for repeat, found in deciding.items() if found and found <= loops} - settled
    while varying:
        laps: dict[Repeat, Integers] = {}
        if (steps := _steps(root, varying, {}, 1, laps)) is not None:
            root.total = int(steps[0])
            for repeat in (root, *inner.keys() - settled):
                repeat.varies, repeat.laps = repeat in varying, laps.get(repeat, repeat.laps)
            return
        deepest = max(map(inner.__getitem__, varying))
        varying = {repeat for repeat in varying if inner[repeat] < deepest}


def _steps(
    part: Run | Repeat,
    varying: set[Repeat],
    indices: Indices,
    count: int,
    laps: dict[Repeat, Integers],
) -> Integers | None:
    """Each of the `count` times that `part` runs. None if a table would be too long."""
    if isinstance(part, Run):
        return np.ones(count, np.int64)
    trips = np.full(count, len(part.indices))
    if part in varying:
        trips = trips_of(cast(Loop, part.loop), indices, count)
    if trips.max() > len(part.indices):
        return None  # the source wrote this guard itself, and its loop can end first
    if varying.isdisjoint(repeat for repeat, _ in part.body.repeats()):
        return trips * part.body.steps if part in varying else np.full(count, part.steps)
    owners, total, firsts = part.body.owners, int(trips.sum()), trips.cumsum() - trips
    if total * len(owners) > _MOST_LAPS:
        return None
    within = {index: np.repeat(values, trips) for index, values in indices.items()}
    trip = np.arange(total) - np.repeat(firsts, trips)
    within[body_of(part.loop).args[0]] = part.indices.start + trip * part.indices.step
    columns = [_steps(owner, varying, within, total, laps) for owner in owners]
    if any(column is None for column in columns):
        return None
    table = np.array(columns).T
    laps[part] = table.ravel()
    return np.asarray(np.add.reduceat(table.sum(axis=1), firsts))


def _without_branches(ops: Iterable[Operation], path: Path) -> Iterator[Guarded]:
    for op in ops:
        if isinstance(op, Branch):
            for region, taken in zip(op.regions, (True, False), strict=True):
                for block in region.blocks:
                    yield from _without_branches(block.ops, (*path, (op, taken)))
        if not isinstance(op, Yield):
            yield Guarded(op, path)


def _is_in_a_cycle(op: Transfer) -> bool:
    return any(dfg.IN_A_CYCLE in outer.attributes for outer in ancestors(op))


def _split(
    ops: Sequence[Guarded], repeat_of: Callable[[AnyLoop, Path], Repeat]
) -> list[Run | Repeat]:
    has_loops = any(isinstance(op, AnyLoop) for op, _ in ops)
    is_ram = cache(needs_ram)
    parts: list[Run | Repeat] = []
    same_token: dict[SSAValue, list[_Move]] = defaultdict(list)
    for op, path in ops:
        if isinstance(op, AnyLoop):
            parts.append(repeat_of(op, path))
            continue
        run = parts[-1] if parts and isinstance(parts[-1], Run) else None
        if run and repeat_of is _varying and isinstance(op, dfg.AnyPullOp):
            run = None if _is_late(Guarded(op, path), run) else run
        if run and isinstance(op, dfg.AnyPullOp) and _is_in_a_cycle(op):
            # What it pulls may be the answer to what it has pushed.
            run = None if any(isinstance(other, dfg.AnyPushOp) for other, _ in run.ops) else run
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
                other
                for other, _ in (run.ops if run else ())
                if isinstance(other, Store if isinstance(op, Store) else Load)
            )
            run = None if any(root_of(accessed(other)) is ram for other in alike) else run
        if run is None:
            parts.append(run := Run())
        run.ops.append(Guarded(op, path))
        if isinstance(op, Transfer):
            run.ports |= set(cast(Block, op.port.owner).args if _is_in_a_cycle(op) else [op.port])
        elif ram:
            run.ports.add(ram)
    return parts
