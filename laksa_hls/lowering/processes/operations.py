"""Lowers the operations of one step."""

from collections.abc import Sequence
from functools import partial, reduce

from xdsl.dialects import affine, arith, memref, scf, tensor
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineExpr,
)

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import TRUE, Value, Wire, constant
from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.affine import MaxOp
from laksa_hls.dialects.arith import constant_array
from laksa_hls.dialects.builtin import bit_width, is_float, shape_of
from laksa_hls.dialects.dfg_bodies import (
    INITIAL,
    Allocation,
    Branch,
    Load,
    Loop,
    Store,
    View,
    accessed,
    global_contents,
)
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.traversal import ancestors, terminator_of
from laksa_hls.lowering.processes import buffers
from laksa_hls.lowering.processes.elements import Draft, extract, flat_position
from laksa_hls.lowering.processes.marks import marks_of
from laksa_hls.lowering.processes.moments import Moment
from laksa_hls.lowering.processes.ram import Ram
from laksa_hls.lowering.processes.scope import Scope
from laksa_hls.lowering.processes.steps import Layout, Path, Run, Transfer
from laksa_hls.lowering.processes.storage import LaneBuffer, signed_range, zeros
from laksa_hls.lowering.processes.transfers import Transfers
from laksa_hls.lowering.processes.wiring import connect_rams
from laksa_hls.lowering.scalars import ScalarOp, lower_affine, lower_scalar

_Indexed = Transfer | Load | Store | tensor.InsertOp


class Operations:
    def __init__(
        self, builder: Builder, scope: Scope, firing: Layout | None, *, is_trial: bool = False
    ) -> None:
        """Without a `firing`, every operand is a constant and nothing is emitted.

        A trial only shows the addresses, so it leaves out the float cores, which are slow to build.
        """
        self._is_trial = is_trial
        self.builder = builder
        self._is_folding = firing is None
        self._scope = scope
        self._runs = {op: run for run in (firing.runs() if firing else ()) for op, _ in run.ops}
        self.transfers = Transfers(builder)
        self._buffers: dict[SSAValue, Ram | LaneBuffer] = {}
        self.on_dsps: list[Operation] = []
        self.sections: dict[Operation, laksa.SectionOp] = {}
        """Of each innermost loop, if there are several."""
        self.triangular: list[Operation] = []
        """The loops that take only their own trips, though their bounds vary."""
        self.has_trips: dict[Operation, Value] = {}
        """Of each loop whose bounds come from data."""
        self._step: Value = TRUE
        self._fleeting = False
        """Whether the operation at hand has read something that may change after this step."""

    @property
    def rams(self) -> list[Ram]:
        return [buffer for buffer in self._buffers.values() if isinstance(buffer, Ram)]

    def lower(self, run: Run, step: Value) -> None:
        self._step = step
        for buffer in self._buffers.values() if self.builder.loop.varies else ():
            if isinstance(buffer, LaneBuffer):
                buffer.start_step()
        for op, path in run.ops:
            self.builder.location = op.location
            self.builder.marks = marks_of(op)
            self._fleeting, mark = False, self.builder.mark
            for result, value in zip(op.results, self._lower(op, path), strict=False):
                is_data = isinstance(value, Wire) or value.row is not None
                is_fleeting = is_data if self.builder.loop.varies else self._fleeting
                self._scope.bind(result, value, step if is_fleeting else None)
            if self.builder.multiplies_since(mark):
                self.on_dsps.append(op)
        self.builder.marks = {}

    def finish(self, *, replicate: bool) -> None:
        """With `replicate`, loads that meet each get a copy of their RAM."""
        for buffer in self._buffers.values():
            if isinstance(buffer, LaneBuffer):
                buffer.finish()
        self.transfers.finish()
        connect_rams(self.builder, self.rams, replicate=replicate)

    def _lower(self, op: Operation, path: Path) -> list[Value]:
        """The results of `op`. A memref that changes has no value, and is found by its root."""
        if isinstance(op, Allocation):
            return self._allocate(op.results[0])
        if isinstance(op, memref.DeallocOp):
            return []
        if isinstance(op, View) and buffers.root_of(op.results[0]) in self._buffers:
            return []
        if isinstance(op, dfg.AnyPullOp):
            return self._pull(op, self._moment(path))
        if isinstance(op, dfg.AnyPushOp):
            self.transfers.push(op, self._moment(path), self._lane(op), self.value(op.value))
        elif isinstance(op, Store):
            buffer, shape = self._buffers[buffers.root_of(op.memref)], shape_of(op.memref.type)
            indices, stored = self._indices(op, shape), self.value(op.value)
            if isinstance(buffer, Ram):
                buffer.access(op, indices, self._moment(path), stored)
            else:
                buffer.store(indices, shape, stored, self._moment(path))
        elif isinstance(op, memref.CopyOp):
            target = self._buffers[buffers.root_of(op.destination)]
            assert isinstance(target, LaneBuffer)
            target.assign(self.value(op.source), self._moment(path))
        elif isinstance(op, Load):
            return [self._load(op, path)]
        else:
            return self._compute(op)
        return []

    def _compute(self, op: Operation) -> list[Value]:
        builder = self.builder
        match op:
            case arith.ConstantOp():
                return [constant(constant_array(op), op.result.name_hint)]
            case memref.GetGlobalOp():
                return [constant(global_contents(op), op.name_.root_reference.data)]
            case affine.ApplyOp() | affine.MinOp() | MaxOp():
                results = self._affine(op.map.data.results, op.map.data.num_dims, op.operands)
                kind = "max" if isinstance(op, MaxOp) else "min"
                return [reduce(partial(builder.compute, kind), results)]
            case tensor.EmptyOp():
                return [zeros(buffers.element_count(op.tensor))]
            case tensor.FromElementsOp():
                return [builder.concat([self.value(element) for element in op.elements])]
            case tensor.InsertOp():
                shape = shape_of(op.dest.type)
                position = flat_position(builder, self._indices(op, shape), shape)
                draft = Draft(builder, self.value(op.dest))
                draft.replace_lane(position, self.value(op.scalar), TRUE)
                return [draft.whole]
        if isinstance(op, View | tensor.SplatOp):
            return [self.value(op.operands[0])]
        if isinstance(op, Branch):
            return self._choose(op)
        operands = [self.value(operand) for operand in op.operands]
        is_core = is_float(op.results[0].type) and any(isinstance(x, Wire) for x in operands)
        if self._is_trial and is_core:
            return [builder.load(builder.ram("unknown", 1, 1, signed_range(32)), constant(0))]
        if isinstance(op.results[0].type, IndexType):
            return lower_scalar(builder.in_fabric, ScalarOp.of(op), operands)
        return lower_scalar(builder, ScalarOp.of(op), operands)

    def value(self, source: SSAValue) -> Value:
        if isinstance(buffer := self._buffers.get(buffers.root_of(source)), LaneBuffer):
            self._fleeting = True
            return buffer.contents
        value = self._scope.value(source, self._step)
        self._fleeting |= self._scope.is_fleeting(source)
        return value

    def _signed(self, sources: Sequence[SSAValue]) -> list[Value]:
        wrap = self.builder.wrap
        return [wrap(self.value(source), bit_width(source.type), signed=True) for source in sources]

    def _affine(
        self, expressions: Sequence[AffineExpr], dims: int, operands: Sequence[SSAValue]
    ) -> list[Value]:
        values = self._signed(operands)
        lower = partial(lower_affine, self.builder, dims=values[:dims], symbols=values[dims:])
        return list(map(lower, expressions))

    def _indices(self, op: _Indexed, shape: Sequence[int]) -> list[Value]:
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            indices = self._affine(op.map.data.results, op.map.data.num_dims, op.indices)
        else:
            indices = self._signed(op.indices)
        if len(indices) != len(shape):
            raise error_at(op, f"{op.name} needs {len(shape)} indices, not {len(indices)}")
        # Under a branch, an index that is always out of bounds may never be used.
        if not any(isinstance(outer, Branch) or outer in self.has_trips for outer in ancestors(op)):
            for dimension, (index, extent) in enumerate(zip(indices, shape, strict=True)):
                if index.range.high < 0 or index.range.low >= extent:
                    message = f"the index lies outside dimension {dimension}, of size {extent}"
                    raise error_at(op, message)
        return indices

    def _lane(self, op: Transfer) -> Value | None:
        if not op.indices:
            return None
        shape = dfg.port_type(op.port).shape
        return flat_position(self.builder, self._indices(op, shape), shape)

    def condition_in(self, step: Value, path: Path) -> Value:
        self._step = step
        return self._moment(path).condition(self.builder)

    def condition(self, branch: Branch | Loop) -> Value:
        builder = self.builder
        if isinstance(branch, Loop):
            return self.has_trips[branch]
        if isinstance(branch, scf.IfOp):
            return builder.wrap(self.value(branch.cond), 1, signed=False)
        space, holds = branch.condition.data, []
        for constraint in space.constraints:
            gap = without_negation(constraint.lhs - constraint.rhs)
            sides = self._affine(gap, space.num_dims, branch.args)
            if constraint.kind == AffineConstraintKind.ge:
                sides.reverse()
            is_equality = constraint.kind == AffineConstraintKind.eq
            holds.append(builder.compute("eq" if is_equality else "le", *sides))
        return builder.named(builder.all_of(*holds), "inside")

    def _moment(self, path: Path) -> Moment:
        return Moment(self._step, tuple((self.condition(op), taken) for op, taken in path))

    def _choose(self, branch: Branch) -> list[Value]:
        if not branch.results:
            return []
        condition = self.condition(branch)
        yes, no = (terminator_of(region.block).operands for region in branch.regions)
        pairs = zip(yes, no, strict=True)
        return [self.builder.select(condition, *map(self.value, pair)) for pair in pairs]

    def _pull(self, op: dfg.AnyPullOp, moment: Moment) -> list[Value]:
        token = self.transfers.pull(op, moment, self._lane(op))
        if buffers.is_mutable(op.result):
            self._add_lane_buffer(op.result).assign(token, moment)
            return []
        pulls = (use.operation for use in op.port.uses if isinstance(use.operation, Transfer))
        self._fleeting |= any(self._runs[other] is not self._runs[op] for other in pulls)
        return [token]

    def _allocate(self, buffer: SSAValue) -> list[Value]:
        assert isinstance(buffer.owner, Operation)
        if not buffers.is_mutable(buffer) and buffers.IN_RAM not in buffer.owner.attributes:
            initial = buffers.initial_contents(buffer)
            if initial is None:
                return [zeros(buffers.element_count(buffer))]
            return [constant(initial, buffer.name_hint)]
        if buffers.needs_ram(buffer) and not self._is_folding:
            self._buffers[buffer] = Ram(self.builder, buffer)
        else:
            self._add_lane_buffer(buffer)
        return []

    def _add_lane_buffer(self, source: SSAValue) -> LaneBuffer:
        assert isinstance(source.owner, Operation) and isinstance(source.type, MemRefType)
        lasting = not self._is_folding and (
            INITIAL in source.owner.attributes
            or any(
                self._runs[op] is not self._runs[source.owner] for op in buffers.users_of(source)
            )
        )
        self._buffers[source] = buffer = LaneBuffer(self.builder, source, lasting=lasting)
        return buffer

    def _load(self, op: Load, path: Path) -> Value:
        source = accessed(op)
        shape = shape_of(source.type)
        indices = self._indices(op, shape)
        if buffer := self._buffers.get(buffers.root_of(source)):
            self._fleeting = True
            if isinstance(buffer, Ram):
                return buffer.access(op, indices, self._moment(path))
            return buffer.load(indices, shape)
        name = source.name_hint or "table"
        return extract(self.builder, name, self.value(source), indices, shape)


def without_negation(gap: AffineExpr) -> list[AffineExpr]:
    """Two sums whose difference is `gap`, so that a bound takes a comparator and no adder."""
    sides, terms = [AffineExpr.constant(0)] * 2, [gap]
    while terms:
        match term := terms.pop():
            case AffineBinaryOpExpr(AffineBinaryOpKind.Add, left, right):
                terms += [left, right]
            case AffineBinaryOpExpr(AffineBinaryOpKind.Mul, base, AffineConstantExpr(factor)):
                sides[factor < 0] += base * abs(factor)
            case AffineConstantExpr(number):
                sides[number < 0] += abs(number)
            case _:
                sides[0] += term
    return sides
