"""A memref that a process changes, and keeps in lanes."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from laksa_hls.datapath.builder import Builder, State
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import FALSE, Value, Wire, constant, number
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.dfg_bodies import Load, Store
from laksa_hls.lowering.processes.buffers import element_count, initial_contents, users_of
from laksa_hls.lowering.processes.elements import Draft, extract, flat_position
from laksa_hls.lowering.processes.moments import Moment


def signed_range(bits: int) -> Range:
    return Range(-(1 << bits - 1), (1 << bits - 1) - 1)


def zeros(width: int) -> Value:
    return constant(np.zeros(width, np.int64))


class LaneBuffer:
    """`contents` is the memref as the operations lowered so far leave it, in any iteration.

    It is `lasting` if more than one step uses it, and only then does it take a register.
    """

    def __init__(self, builder: Builder, buffer: SSAValue, *, lasting: bool) -> None:
        self._builder = builder
        self._name = buffer.name_hint or "buffer"
        self._bits = bit_width(buffer.type)
        self._registers: list[State] = []
        self._steps: dict[Value, None] = {}
        """Those that change it. In any other, no recurrence runs through its register."""
        initial, count = initial_contents(buffer), element_count(buffer)
        # Elements that are only ever named one by one need not wait for each other.
        self._size = size = 1 if lasting and all(map(_has_fixed_place, users_of(buffer))) else count
        self._drafts = []
        self._earlier: list[tuple[Value, list[Value]]] = []
        """Steps that are done with, and what they leave in each register."""
        for place in range(0, count, size):
            own = None if initial is None else initial[place : place + size]
            start = zeros(size) if own is None else constant(own)
            if lasting:
                name = self._name + str(place) * (size < count)
                self._registers.append(builder.register(name, size, signed_range(self._bits), own))
                start = builder.named(builder.get(self._registers[-1]), f"{name}_held")
            self._drafts.append(Draft(builder, start))
        self._starts = [draft.whole for draft in self._drafts]

    def start_step(self) -> None:
        """Where no two steps share an iteration, each starts from the registers."""
        if self._registers and self._steps:
            changes = self._builder.any_of(*self._steps)
            self._earlier.append((changes, [draft.whole for draft in self._drafts]))
            self._drafts = [Draft(self._builder, start) for start in self._starts]
            self._steps.clear()

    @property
    def contents(self) -> Value:
        return self._builder.concat([draft.whole for draft in self._drafts])

    def load(self, indices: Sequence[Value], shape: Sequence[int]) -> Value:
        if (place := number(flat_position(self._builder, indices, shape))) is not None:
            return self._drafts[place // self._size].lane(place % self._size)
        return extract(self._builder, self._name, self.contents, indices, shape)

    def store(
        self, indices: Sequence[Value], shape: Sequence[int], element: Value, moment: Moment
    ) -> None:
        builder = self._builder
        position = flat_position(builder, indices, shape)
        element = builder.wrap(element, self._bits, signed=True)
        if self._size == 1:
            self._drafts[position.range.low].replace_whole(element, self._guard(moment))
        else:
            self._drafts[0].replace_lane(position, element, self._guard(moment))

    def assign(self, whole: Value, moment: Moment) -> None:
        (draft,) = self._drafts
        draft.replace_whole(self._builder.wrap(whole, self._bits, signed=True), self._guard(moment))

    def finish(self) -> None:
        builder = self._builder
        self.start_step()
        for position, register in enumerate(self._registers):
            value, any_change = self._starts[position], FALSE
            for changes, values in self._earlier:
                left = values[position]
                if isinstance(left, Wire) and left.kind == "select" and left.operands[0] is changes:
                    left = left.operands[1]
                value = left if any_change is FALSE else builder.select(changes, left, value)
                any_change = builder.any_of(any_change, changes)
            builder.set(register, value, any_change)

    def _guard(self, moment: Moment) -> Value:
        self._steps[moment.step] = None
        return (moment.guard if self._registers else moment.condition)(self._builder)


def _has_fixed_place(op: Operation) -> bool:
    return isinstance(op, Load | Store) and all(
        isinstance(index.owner, arith.ConstantOp) for index in op.indices
    )
