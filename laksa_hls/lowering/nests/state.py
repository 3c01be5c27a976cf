"""Finds the memrefs that last from firing to firing, and what they hold at the start."""

from collections.abc import Iterable

import numpy as np
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.datapath.builder import folder
from laksa_hls.datapath.values import TRUE, Table, Value, constant, number
from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import bit_width, dense_attribute, element_type_of, shape_of
from laksa_hls.dialects.dfg_bodies import (
    INITIAL,
    Allocation,
    Branch,
    Loop,
    Yield,
    body_of,
    carried_values,
    global_contents,
    global_of,
    initial_values,
)
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.lanes import Integers, Lanes, pack_array
from laksa_hls.dialects.locations import error_at
from laksa_hls.lowering.processes.bounds import (
    bound_operands,
    has_fixed_trips,
    induction_range,
    step_of,
)
from laksa_hls.lowering.processes.buffers import writers_of
from laksa_hls.lowering.processes.operations import Operations
from laksa_hls.lowering.processes.scope import Scope
from laksa_hls.lowering.processes.steps import Guarded, Run

_MOST_SET_UP_STEPS = 200_000


def declare_globals(process: dfg.ProcessOp) -> None:
    """Makes each mutable global a memref of the process's own."""
    own: dict[Operation, SSAValue] = {}
    for op in list(process.walk()):
        if isinstance(op, memref.GetGlobalOp) and (table := global_of(op)).constant is None:
            if table not in own:
                name, type = table.sym_name.data, op.memref.type
                hint = name if SSAValue.is_valid_name(name) else None
                emit = Emitter(op, InsertPoint.at_start(process.body.block))
                own[table] = emit.alloc(element_type_of(type), shape_of(type), hint)
                _set_initial(own[table], global_contents(op))
            Rewriter.replace_op(op, [], [own[table]])


def run_set_up(process: dfg.ProcessOp) -> None:
    """What stands ahead of the `dfg.loop` runs once, so the compiler runs it."""
    ops = list(process.body.block.ops)
    loop = next((op for op in ops if isinstance(op, dfg.LoopOp)), None)
    if loop is None:
        return
    for op in (inner for outer in ops if outer is not loop for inner in outer.walk()):
        is_ahead = ops.index(process.body.block.find_ancestor_op_in_block(op) or op) < ops.index(
            loop
        )
        if isinstance(op, dfg.AnyPullOp) or (isinstance(op, dfg.AnyPushOp) and not is_ahead):
            raise error_at(
                op, f"{op.name} must be inside the dfg.loop, so that every firing is alike"
            )
    for unreachable in reversed(ops[ops.index(loop) + 1 :]):
        Rewriter.erase_op(unreachable)
    ahead = ops[: ops.index(loop)]
    buffers = [
        op.results[0] for op in ahead if isinstance(op, Allocation) and writers_of(op.results[0])
    ]
    pushes = [inner for op in ahead for inner in op.walk() if isinstance(inner, dfg.AnyPushOp)]
    if not (buffers or pushes):
        return
    evaluation = _Evaluation()
    evaluation.run(ahead)
    for port, lanes in evaluation.pushed.items():
        if len(set(map(len, lanes))) > 1:
            raise error_at(pushes[0], "the initial tokens must be whole, with all their lanes")
        process.set_initial_tokens(port, np.transpose(lanes).ravel().tolist())
    for buffer in buffers:
        _set_initial(buffer, evaluation.numbers(buffer))
    for op in reversed(ahead):
        makes_memref = any(isinstance(type, MemRefType) for type in op.result_types)
        if not makes_memref and not isinstance(op, arith.ConstantOp):
            known = [
                _constant(op, result, evaluation.numbers(result)) if result.uses else None
                for result in op.results
            ]
            Rewriter.replace_op(op, [], known)


def _set_initial(buffer: SSAValue, numbers: Integers) -> None:
    assert isinstance(buffer.owner, Operation)
    buffer.owner.attributes[INITIAL] = pack_array(numbers.ravel(), Lanes(1, 64, signed=True))


def _constant(op: Operation, like: SSAValue, numbers: Integers) -> SSAValue:
    if isinstance(like.type, TensorType):
        return Emitter(op).add(arith.ConstantOp(dense_attribute(like.type, numbers))).result
    return Emitter(op).constant_bits(int(numbers[0]), like.type)


class _Evaluation:
    """A builder folds whatever has constant operands, so lowering such code evaluates it."""

    def __init__(self) -> None:
        self._builder = folder()
        self._scope = Scope(self._builder)
        self._operations = Operations(self._builder, self._scope, None)
        self._steps = 0
        self.pushed: dict[SSAValue, list[list[int]]] = {}
        """By port and lane."""

    def numbers(self, value: SSAValue) -> Integers:
        known = self._builder.wrap(
            self._operations.value(value), bit_width(value.type), signed=True
        )
        assert isinstance(known, Table)
        return known.rows.ravel()

    def run(self, ops: Iterable[Operation]) -> list[Value]:
        """What they yield."""
        for op in ops:
            self._steps += 1
            if self._steps > _MOST_SET_UP_STEPS:
                message = f"the code ahead of dfg.loop runs over {_MOST_SET_UP_STEPS:,} operations"
                raise error_at(op, message, hint="give a memref.global its initial value instead")
            if isinstance(op, Yield):
                return [self._operations.value(value) for value in op.operands]
            if isinstance(op, scf.WhileOp):
                carried = [TRUE, *map(self._operations.value, initial_values(op))]
                while number(carried[0]):
                    self._bind(carried_values(op), carried[1 : 1 + len(op.arguments)])
                    carried = self.run(body_of(op).ops)
                self._bind(op.results, carried[1:])
            elif isinstance(op, Loop):
                carried = [self._operations.value(value) for value in initial_values(op)]
                for index in self._indices(op):
                    self._bind(op.body.block.args, [constant(index), *carried])
                    carried = self.run(op.body.block.ops)
                self._bind(op.results, carried)
            elif isinstance(op, dfg.AnyPushOp):
                self._push(op)
            elif isinstance(op, Branch):
                taken = op.regions[not number(self._operations.condition(op))]
                self._bind(op.results, self.run(taken.block.ops) if taken.blocks else [])
            else:
                self._operations.lower(Run([Guarded(op, ())]), TRUE)
        return []

    def _push(self, op: dfg.AnyPushOp) -> None:
        token = dfg.port_type(op.port)
        lanes = self.pushed.setdefault(op.port, [[] for _ in range(token.lanes)])
        if op.indices:
            place = [int(self.numbers(index)[0]) for index in op.indices]
            lanes = [lanes[int(np.ravel_multi_index(place, token.shape, mode="clip"))]]
        for lane, element in zip(lanes, self.numbers(op.value).tolist(), strict=True):
            lane.append(element)

    def _indices(self, loop: Loop) -> range:
        if has_fixed_trips(loop):
            return induction_range(loop)
        start, stop = (int(self.numbers(bound)[0]) for bound in bound_operands(loop))
        return range(start, stop, step_of(loop))

    def _bind(self, sources: Iterable[SSAValue], values: Iterable[Value]) -> None:
        for source, value in zip(sources, values, strict=True):
            self._scope.bind(source, value)
