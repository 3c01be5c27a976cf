"""Builds the flat loop of one process: arithmetic, plus counters, channels and state."""

import math
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Final, cast

import numpy as np
from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Operation, SSAValue

from laksa_hls.datapath.arithmetic import Arithmetic
from laksa_hls.datapath.exact import Range, result_range
from laksa_hls.datapath.fusing import fuse_adders
from laksa_hls.datapath.narrowing import narrow
from laksa_hls.datapath.values import FALSE, TRUE, Table, Value, Wire, constant, number, table
from laksa_hls.dialects import laksa
from laksa_hls.dialects.dfg import InputType, OutputType, ProcessOp
from laksa_hls.dialects.lanes import Integers, Lanes, pack_array
from laksa_hls.targets import Target

_LONGEST_FACTOR = 62


@dataclass(frozen=True)
class State:
    """A register or a RAM, and the range of what is put in it."""

    op: laksa.RegisterOp | laksa.MemoryOp
    range: Range


class Builder(Arithmetic):
    """Appends a `laksa.loop` to `process`, whose block must hold no other loop by `finish`."""

    def __init__(self, process: ProcessOp, target: Target | None, iterations: int) -> None:
        self.process = process
        self.chip: Final = target if target and target.dsp else None
        """Whose DSPs its products take. Without one they are made of LUTs."""
        self._family = target.family if target else None
        self.adder_inputs: Final = 3 if self._family else 2
        self.shifts_on_dsps = False
        """Whether float cores align and normalise by multiplying with a power of two."""
        self._dsps_taken: list[int] = []
        self.loop = laksa.FlatLoopOp(iterations)
        self.loop.location = process.location
        self._counters: dict[Hashable, Wire] = {}
        super().__init__(process.body.block, self.loop.body.block)
        self.location = process.location

    def finish(self) -> laksa.FlatLoopOp:
        self.process.body.block.add_op(self.loop)
        if self._family:
            fuse_adders(self.loop)
        narrow(self.process)
        for op in laksa.steering(self.loop) if self.loop.varies else ():
            if isinstance(op, laksa.ReadOp):
                op.early = UnitAttr()
        return self.loop

    @property
    def mark(self) -> Operation | None:
        """The last operation so far, for `multiplies_since`."""
        return self.loop.body.block.last_op

    def multiplies_since(self, mark: Operation | None) -> bool:
        """Whether an operation after `mark` takes a DSP."""
        op = mark.next_op if mark else self.loop.body.block.first_op
        while op and not (isinstance(op, laksa.ComputeOp) and op.kind.data in laksa.ON_DSPS):
            op = op.next_op
        return op is not None

    @property
    def in_fabric(self) -> "Builder":
        """One for the same loop that takes no DSP, as index arithmetic never should."""
        twin = copy(self)
        vars(twin)["chip"] = None
        return twin

    @property
    def eager(self) -> "Builder":
        """One for the same loop that leaves all registers to the scheduler."""
        twin = copy(self)
        twin.is_eager = True
        self.loop.eager = UnitAttr()
        return twin

    @property
    def has_cascades(self) -> bool:
        """A cascade takes a cycle for each term, so an eager loop has none."""
        return self._family is not None and not self.is_eager

    def add_up(
        self, terms: Sequence[Value], factors: Sequence[Table], known: Range | None = None
    ) -> Value:
        """One adder. Each factor is a power of two, and in each lane one of them is positive."""
        pairs = map(self._with_short_factor, terms, factors)
        operands = tuple(value for pair in pairs for value in pair)
        if known is None and all(isinstance(term, Table) and term.row is None for term in terms):
            return self.compute("sum", *operands)
        span = known or result_range("sum", [value.range for value in operands])
        width = max(value.width for value in operands)
        return self.after_an_adder(self._compute("sum", operands, span.lanes(width), span))

    def _with_short_factor(self, term: Value, factor: Table) -> tuple[Value, Value]:
        if factor.range.bits <= _LONGEST_FACTOR:
            return term, factor
        shifts = np.array([abs(own).bit_length() - 1 for own in factor.rows[0].tolist()])
        return self.compute("shl", term, constant(shifts)), constant(np.sign(factor.rows))

    def after_an_adder(self, value: Value) -> Value:
        """A chip of small LUTs is slow enough without chains of them."""
        return value if self._family else self.registered(value)

    def multiply_add(self, a: Value, b: Value, addend: Value, less: Value) -> Value:
        """One DSP. `addend` is a constant, or what another has given for this use alone."""
        width = max(a.width, b.width)
        operands = [self.ssa(value) for value in (a, b, addend, less)[: 3 + (number(less) != 0)]]
        lanes = laksa.CASCADE._replace(width=width)
        op = self.emit(laksa.ComputeOp, operands, lanes, {"kind": StringAttr("mac")})
        return Wire(op.results[0], width, Range(lanes.low, lanes.high))

    @property
    def with_dsp_shifts(self) -> "Builder":
        """One for the same loop that `shifts_on_dsps`, if those are wide enough."""
        twin = copy(self)
        wide, narrow = self.chip.multiplier_bits if self.chip else (0, 0)
        twin.shifts_on_dsps = wide >= 27 and narrow >= 18
        return twin

    def take_dsps(self, count: int) -> bool:
        """If the chip has so many left."""
        if has_room := self.chip is not None and sum(self._dsps_taken) + count <= self.chip.dsp:
            self._dsps_taken.append(count)
        return has_room

    def counter(
        self, name: str, modulus: int, enable: Value = TRUE, clear: Value = FALSE, step: int = 1
    ) -> Value:
        """See `laksa.counter`: it must be back at 0 when the frame ends."""
        if modulus == 1 or number(enable) == 0:
            return constant(0)
        operands = (self._condition(enable), self._condition(clear))
        key = (*operands, modulus, step)
        if key not in self._counters:
            span = Range(0, modulus - 1)
            attributes = {"modulus": laksa.integer(modulus), "step": laksa.integer(step)}
            op = self.emit(laksa.CounterOp, operands, span.lanes(), attributes)
            self._counters[key] = self.named(Wire(op.results[0], 1, span), name)
        return self._counters[key]

    def countdown(self, name: str, laps: Integers, enable: Value) -> Value:
        """See `laksa.countdown`."""
        span = Range(0, int(laps.max()) - 1)
        if not span.high:
            return constant(0)
        attributes = {"laps": pack_array(laps, Lanes.holding(0, span.high + 1))}
        op = self.emit(laksa.CountdownOp, [self._condition(enable)], span.lanes(), attributes)
        return self.named(Wire(op.results[0], 1, span), name)

    def section(self, guard: Value) -> laksa.SectionOp:
        return cast(laksa.SectionOp, self.emit(laksa.SectionOp, [self._condition(guard)]))

    @property
    def iteration(self) -> Value:
        return self.counter("iteration", self.loop.trip_count)

    @property
    def last_iteration(self) -> Value:
        return self.named(self.compute("eq", self.iteration, self.loop.trip_count - 1), "last")

    def read(self, port: SSAValue, guard: Value = TRUE, known: Range | None = None) -> Value:
        """The token taken last from `port`: signed, unless it is `known` not to be negative."""
        token = cast(OutputType, port.type)
        signed = known is None or known.low < 0
        lanes = Lanes(math.prod(token.shape), token.element.bitwidth, signed)
        op = self.emit(laksa.ReadOp, (port, self._condition(guard)), lanes)
        span = _with_zero(known or Range(lanes.low, lanes.high))
        return self.named(Wire(op.results[0], lanes.width, span), f"{port.name_hint or 'in'}_token")

    def write(self, port: SSAValue, value: Value, guard: Value = TRUE, kept: Value = TRUE) -> None:
        token = cast(InputType, port.type)
        lanes = Lanes(math.prod(token.shape), token.element.bitwidth, value.range.low < 0)
        word, conditions = self.ssa_as(value, lanes), [guard, *[kept] * (number(kept) != 1)]
        self.emit(laksa.WriteOp, (port, word, *map(self._condition, conditions)))

    def register(
        self, name: str, width: int, span: Range, initial: Integers | None = None
    ) -> State:
        span = _with_zero(span)
        return _state(self.declare_register(name, span.lanes(width)), span, initial)

    def get(self, register: State) -> Value:
        word = register.op.word.data
        op = self.emit(laksa.GetOp, (register.op.handle,), word)
        return Wire(op.results[0], word.width, register.range)

    def set(self, register: State, value: Value, guard: Value = TRUE) -> None:
        word = self.ssa_as(value, register.op.word.data)
        self.emit(laksa.SetOp, (register.op.handle, word, self._condition(guard)))

    def ram(
        self, name: str, depth: int, width: int, span: Range, initial: Integers | None = None
    ) -> State:
        span = _with_zero(span)
        return _state(self.declare_memory(name, depth, span.lanes(width)), span, initial)

    def load(self, memory: State, address: Value, guard: Value = TRUE, forwarded: int = 0) -> Value:
        """One word for each lane of `address`, which must be in range where `guard` holds."""
        word = memory.op.word.data
        lanes = word._replace(width=word.width * address.width)
        operands = [memory.op.handle, self.ssa_as(address, address.lanes)]
        operands += [] if number(guard) == 1 else [self._condition(guard)]
        attributes = {"forwarded": laksa.integer(forwarded)} if forwarded else {}
        op = self.emit(laksa.LoadOp, operands, lanes, attributes)
        wire = Wire(op.results[0], lanes.width, memory.range)
        return self.named(wire, f"{memory.op.handle.name_hint}_word")

    def store(self, memory: State, address: Value, value: Value, guard: Value = TRUE) -> None:
        place, word = self.ssa_as(address, address.lanes), self.ssa_as(value, memory.op.word.data)
        self.emit(laksa.StoreOp, (memory.op.handle, place, word, self._condition(guard)))

    def look_up(self, name: str, entries: Integers, index: Value) -> Value:
        """`entries[index]` in each lane. The range of `index` must lie within `entries`."""
        entries = entries[: index.range.high + 1]
        span = Range.of(entries[index.range.low :])
        if isinstance(index, Table):
            return Table(entries[index.rows], index.row, name, self.location)
        is_quick = self.is_eager and len(entries) <= laksa.LONGEST_QUICK_TABLE
        if (index.width == 1 and not is_quick) or span.low == span.high:
            found = replace(table(entries[:, None], index, name), location=self.location)
            return self.splat(found, index.width)
        entries = np.clip(entries, *span)
        rom = self.declare_memory(name, len(entries), span.lanes())
        rom.attributes["contents"] = pack_array(entries[:, None], span.lanes())
        rom.storage = StringAttr("lut") if is_quick else None
        return self.load(State(rom, span), index)

    def _condition(self, value: Value) -> SSAValue:
        return self.ssa_as(value, laksa.CONDITION)


def folder() -> Builder:
    """For constants alone, which a builder folds with no need of a chip."""
    return Builder(ProcessOp("constants", [], []), None, 1)


def _state(op: laksa.RegisterOp | laksa.MemoryOp, span: Range, initial: Integers | None) -> State:
    if initial is not None:
        op.initial = pack_array(initial, op.word.data)
    return State(op, span)


def _with_zero(span: Range) -> Range:
    # State reads as 0 in C++ before it is first set, and what is computed from it may index a ROM.
    return Range.spanning(span, Range(0, 0))
