"""Evaluates, for a whole frame at once, the values that depend only on counters.

They decide which iterations touch which channel and address, so timing never depends on data.
"""

from typing import cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from laksa_hls.datapath import exact
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Integers, lanes_of
from laksa_hls.dialects.locations import error_at

MAX_ITERATIONS = 1 << 25
"""Of one process in one frame. The analysis holds a few arrays of this length."""


class Control:
    def __init__(self, loop: laksa.FlatLoopOp) -> None:
        if loop.trip_count > MAX_ITERATIONS:
            message = (
                f"a frame would take {loop.trip_count:,} iterations of one process; "
                f"the limit is {MAX_ITERATIONS:,}"
            )
            raise error_at(loop, message)
        self.iterations = loop.trip_count
        self._values: dict[SSAValue, Integers] = {}
        self._known: dict[Operation, int] = {}
        """With each one's place in the loop."""
        self._loop = loop
        self._seen: Operation | None = None
        self.catch_up()

    def catch_up(self) -> None:
        """Takes in the operations that were appended to the loop since the last call."""
        pure = laksa.ConstantOp | laksa.ComputeOp | laksa.ShuffleOp | laksa.CounterOp
        while op := self._seen.next_op if self._seen else self._loop.body.block.first_op:
            self._seen = op
            if isinstance(op, pure) and all(value.owner in self._known for value in op.operands):
                self._known[op] = len(self._known)
            elif isinstance(op, laksa.CounterOp):
                raise error_at(op, "this counter depends on data")

    def knows(self, value: SSAValue) -> bool:
        return value.owner in self._known

    def trace(self, value: SSAValue) -> Integers:
        """The lanes of `value` in each iteration."""
        pending, needed = [cast(Operation, value.owner)], set()
        while pending:
            op = pending.pop()
            if op not in needed and op.results[0] not in self._values:
                needed.add(op)
                pending += [cast(Operation, operand.owner) for operand in op.operands]
        for op in sorted(needed, key=self._known.__getitem__):
            self._values[op.results[0]] = _smallest(self._evaluate(op))
        return np.broadcast_to(self._values[value], (self.iterations, lanes_of(value).width))

    def active(self, op: laksa.ReadOp | laksa.WriteOp) -> Integers:
        """The iterations in which `op` moves a token."""
        if not self.knows(op.guard):
            raise error_at(op, "whether this moves a token depends on data")
        return np.flatnonzero(self.trace(op.guard))

    def _evaluate(self, op: Operation) -> Integers:
        operands = [self._values[operand] for operand in op.operands]
        if isinstance(op, laksa.ConstantOp):
            return op.values[None]
        if isinstance(op, laksa.ComputeOp):
            return exact.wrap(exact.compute(op.kind.data, operands), lanes_of(op.result))
        if isinstance(op, laksa.ShuffleOp):
            rows = max(len(operand) for operand in operands)
            whole = [np.broadcast_to(one, (rows, one.shape[1])) for one in operands]
            return np.hstack(whole)[:, op.positions]
        return self._count(cast(laksa.CounterOp, op))

    def _count(self, op: laksa.CounterOp) -> Integers:
        steps = np.zeros(self.iterations + 1, np.int64)
        np.cumsum(self.trace(op.enable)[:, 0], out=steps[1:])
        if (clear := self.trace(op.clear)[:, 0]).any():
            steps[1:] -= np.maximum.accumulate(steps[1:] * clear)
        values = steps * op.step.value.data % op.modulus.value.data
        if values[-1]:
            raise error_at(op, "this counter is not back at 0 when the frame ends")
        return values[:-1, None]


def _smallest(values: Integers) -> Integers:
    """Frames run to millions of iterations, and most values need a byte or two."""
    span = exact.Range.of(values)
    fitting = (kind for kind in (np.int8, np.int16, np.int32) if _fits(span, np.iinfo(kind).bits))
    return values.astype(next(fitting, values.dtype), copy=False)


def _fits(span: exact.Range, bits: int) -> bool:
    return -(1 << bits - 1) <= span.low and span.high < 1 << bits - 1
