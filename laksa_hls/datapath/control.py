"""Evaluates, for a whole frame at once, the values that depend only on counters.

They decide which iterations touch which channel and address, and so keep timing exact. In a loop
that varies, they are what follows from the step alone.
"""

from functools import reduce
from itertools import compress
from typing import cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from laksa_hls.analysis.dependences import Access, Domain
from laksa_hls.analysis.periodic import Periodic, apply
from laksa_hls.analysis.sums import Sum
from laksa_hls.datapath import exact
from laksa_hls.dialects import laksa
from laksa_hls.dialects.counts import NEVER, Count
from laksa_hls.dialects.lanes import Lanes, lanes_of
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.traversal import operands_behind, reachable

MAX_ITERATIONS = 1 << 25
"""Of one process in one frame. Control that follows no pattern takes arrays of this length."""
_DEEPEST_GUARD = 64


class Control:
    def __init__(self, loop: laksa.FlatLoopOp) -> None:
        if loop.trip_count > MAX_ITERATIONS:
            message = (
                f"a frame would take {loop.trip_count:,} iterations of one process; "
                f"the limit is {MAX_ITERATIONS:,}"
            )
            raise error_at(loop, message)
        self.iterations = loop.trip_count
        self._values: dict[SSAValue, list[Periodic]] = {}
        self._sums: dict[SSAValue, list[Sum]] = {}
        """Each lane before it wraps to its type."""
        self._varying: dict[frozenset[tuple[Periodic, int]], Periodic] = {}
        self._domains: dict[SSAValue | None, Domain] = {None: Domain.whole(self.iterations)}
        self._known: dict[Operation, int] = {}
        """With each one's place in the loop."""
        self._loop = loop
        self._seen: Operation | None = None
        self.catch_up()

    def catch_up(self) -> None:
        """Takes in the operations that were appended to the loop since the last call."""
        pure = laksa.ConstantOp | laksa.ComputeOp | laksa.ShuffleOp | laksa.Counting
        while op := self._seen.next_op if self._seen else self._loop.body.block.first_op:
            self._seen = op
            is_pure = isinstance(op, pure) and not laksa.is_kind(op, "mac")
            is_step = laksa.step_of(op) is not None
            if is_step or (is_pure and all(value.owner in self._known for value in op.operands)):
                self._known[op] = len(self._known)
            elif isinstance(op, laksa.Counting):
                raise error_at(op, "this counter depends on data")

    def knows(self, value: SSAValue) -> bool:
        return value.owner in self._known

    def trace(self, value: SSAValue) -> list[Periodic]:
        """Each lane of `value`, over the iterations."""
        known = self._sums
        behind = reachable([value], lambda part: () if part in known else operands_behind(part))
        needed = (cast(Operation, part.owner) for part in behind if part not in known)
        needed = (op for op in needed if op in self._known)
        for op in sorted(needed, key=self._known.__getitem__):
            known[op.results[0]] = self._evaluate(op)
        if value not in self._values:
            self._values[value] = [self._wrapped(lane, lanes_of(value)) for lane in known[value]]
        return self._values[value]

    def domain(self, guard: SSAValue | None, depth: int = _DEEPEST_GUARD) -> Domain:
        """The iterations in which `guard` may hold, whatever the data."""
        if guard is None or guard in self._domains:
            return self._domains[guard]
        if self.knows(guard):
            return self._domains.setdefault(guard, Domain(self.trace(guard)[0]))
        op = guard.owner
        if not (depth and isinstance(op, laksa.ComputeOp) and op.kind.data in ("and", "or")):
            return self._domains[None]
        if any(lanes_of(operand) != laksa.CONDITION for operand in op.operands):
            return self._domains[None]
        masks = (self.domain(operand, depth - 1).mask for operand in op.operands)
        join = np.minimum if op.kind.data == "and" else np.maximum
        return self._domains.setdefault(guard, Domain(apply(join, *masks)))

    def access(self, guard: SSAValue | None, address: SSAValue) -> Access:
        addresses = self.trace(address) if self.knows(address) else None
        return Access(self.domain(guard), addresses, not self._loop.varies)

    def active(self, op: laksa.ReadOp | laksa.WriteOp) -> Domain:
        """The iterations in which `op` may move a token."""
        if not (self.knows(op.guard) or self._loop.varies):
            raise error_at(op, "whether this moves a token depends on data")
        return self.domain(op.guard)

    def is_certain(self, op: laksa.ReadOp | laksa.WriteOp) -> bool:
        """Whether it moves a token wherever it may."""
        return self.knows(op.guard) and not (isinstance(op, laksa.WriteOp) and op.kept)

    def count(self, domain: Domain) -> Count:
        """How many iterations of a frame are in it."""
        if not self._loop.varies:
            return Count.exactly(len(domain))
        return sum(compress(self._loop.frame_visits, domain.mask.array()), NEVER)

    def tokens(self, op: laksa.ReadOp | laksa.WriteOp) -> Count:
        """That it moves in a frame."""
        count = self.count(self.active(op))
        return count if self.is_certain(op) else Count(0, count.most)

    def _wrapped(self, lane: Sum, lanes: Lanes) -> Periodic:
        if (key := frozenset(lane.factors.items())) not in self._varying:
            self._varying[key] = lane.varying(self.iterations).compact()
        varying = self._varying[key]
        return _wrap(varying + lane.constant if lane.constant else varying, lanes).compact()

    def _evaluate(self, op: Operation) -> list[Sum]:
        if isinstance(op, laksa.ConstantOp):
            return [Sum({}, value) for value in op.values.tolist()]
        if isinstance(op, laksa.ComputeOp) and (sums := self._add_up(op)):
            return sums
        return [Sum.of(lane.compact()) for lane in self._sequences(op)]

    def _add_up(self, op: laksa.ComputeOp) -> list[Sum] | None:
        """If `op` is linear."""
        kind, lanes = op.kind.data, lanes_of(op.result)
        if kind not in ("add", "sub", "mul", "shl", "cast", "sum"):
            return None
        operands = []
        for position, value in enumerate(op.operands):
            own, sums = lanes_of(value), self._sums[value]
            # An operand's wrapping changes only bits that a result of its width does not have.
            is_moot = own.bits >= lanes.bits and (kind, position) != ("shl", 1)
            if not (is_moot or all(own.holds(*lane.limits) for lane in sums)):
                sums = list(map(Sum.of, self.trace(value)))
            operands.append(sums * (lanes.width // len(sums)))
        results = [_linear(kind, *inputs) for inputs in zip(*operands, strict=True)]
        return None if None in results else cast(list[Sum], results)

    def _sequences(self, op: Operation) -> list[Periodic]:
        if isinstance(op, laksa.ComputeOp):
            lanes, operands = lanes_of(op.result), map(self.trace, op.operands)
            spread = (operand * (lanes.width // len(operand)) for operand in operands)
            each = zip(*spread, strict=True)
            return [_wrap(_compute(op.kind.data, *inputs), lanes) for inputs in each]
        if isinstance(op, laksa.ShuffleOp):
            whole = [lane for operand in op.operands for lane in self.trace(operand)]
            return [whole[position] for position in op.positions]
        if (step := laksa.step_of(op)) is not None:
            return [Periodic.of((np.arange(self.iterations) == step).astype(np.int64))]
        if isinstance(op, laksa.CountdownOp):
            left, enabled = Periodic.countdown(op.lengths.astype(np.int64)), self.domain(op.enable)
            if len(enabled) % len(left):
                raise error_at(op, "this countdown is not back at its start when the frame ends")
            return [left.take(enabled.ranks % len(left))]
        return [self._count(cast(laksa.CounterOp, op))]

    def _count(self, op: laksa.CounterOp) -> Periodic:
        enabled, clear = self.domain(op.enable), self.domain(op.clear).mask
        step, modulus = op.step.value.data, op.modulus.value.data
        steps, cleared = enabled.ranks, 0
        if clear.bounds[1]:
            forgotten = apply(np.multiply, enabled.counts, clear).running_max()
            earlier = forgotten.take(Periodic.linear(self.iterations, -1))
            # The first iteration has none before it, and no steps to forget.
            steps, cleared = apply(np.maximum, steps - earlier, 0), forgotten[-1]
        if (len(enabled) - cleared) * step % modulus:
            raise error_at(op, "this counter is not back at 0 when the frame ends")
        return (steps if step == 1 else apply(np.multiply, steps, step)) % modulus


def _linear(kind: str, first: Sum, second: Sum | None = None, *others: Sum) -> Sum | None:
    if kind == "sum" and second:
        terms = zip((first, *others[::2]), (second, *others[1::2]), strict=True)
        return reduce(Sum.plus, (term.times(factor.constant) for term, factor in terms))
    if second is None:
        return first
    if kind in ("add", "sub"):
        return first.plus(second if kind == "add" else second.times(-1))
    if second.factors:
        return second.times(first.constant) if kind == "mul" and not first.factors else None
    if kind == "mul":
        return first.times(second.constant)
    return first.times(1 << second.constant) if 0 <= second.constant < 64 else None


def _compute(kind: str, *operands: Periodic) -> Periodic:
    """Brings each kind to a form for which `apply` is exact."""
    first, (low, high), period = operands[0], operands[-1].bounds, 1
    match kind:
        case "eq" | "ne":
            above, below = (_compute("lt", *pair) for pair in (operands, operands[::-1]))
            return apply(np.equal if kind == "eq" else np.not_equal, above, below)
        case "div" | "shr" if low == high > 0:
            return first // (low if kind == "div" else 1 << low)
        case "rem" if low == high > 0:
            return first % low
        case "and" if low == high > 0 and (low + 1).bit_count() == 1:
            return first % (low + 1)
        case "shl" | "shr" | "div" | "rem" if operands[-1].drifts:
            period = len(first)
        case "and" | "or" | "xor" if any(operand.drifts for operand in operands):
            period = len(first)
    return apply(lambda *rows: exact.compute(kind, rows), *operands, period=period)


def _wrap(values: Periodic, lanes: Lanes) -> Periodic:
    if lanes.holds(*values.bounds):
        return values
    return (values - lanes.low) % (1 << lanes.bits) + lanes.low
