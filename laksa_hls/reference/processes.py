"""Runs a process as its author wrote it, an operation at a time."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from xdsl.dialects import affine, memref, scf, tensor
from xdsl.dialects.builtin import IntegerAttr, MemRefType, UnrealizedConversionCastOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind, AffineMap

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import Integers, shape_of
from laksa_hls.dialects.dfg_bodies import (
    Allocation,
    Branch,
    Load,
    Loop,
    Store,
    View,
    Yield,
    accessed,
    global_contents,
    initial_values,
)
from laksa_hls.reference.integers import evaluate_op, from_numpy
from laksa_hls.reference.queues import Queue


class WrittenProcess:
    """Every value is an array, a scalar too. Memrefs are the arrays that change in place."""

    def __init__(self, process: dfg.ProcessOp, queues: Mapping[SSAValue, Queue]) -> None:
        self._queues = queues
        self._values: dict[SSAValue, Integers] = {}
        ops = list(process.body.block.ops)
        loop = next((op for op in ops if isinstance(op, dfg.LoopOp)), None)
        self._set_up = ops[: ops.index(loop)] if loop else []
        self._firing = list(loop.body.block.ops) if loop else ops

    def fire(self) -> None:
        self._run(self._set_up)
        self._set_up = []
        self._run(self._firing)

    def _run(self, ops: Iterable[Operation]) -> list[Integers]:
        """Returns what the operations yield."""
        for op in ops:
            if isinstance(op, Yield):
                return self._get(op.operands)
            self._values.update(zip(op.results, self._evaluate(op), strict=True))
        return []

    def _get(self, values: Iterable[SSAValue]) -> list[Integers]:
        return [self._values[value] for value in values]

    def _evaluate(self, op: Operation) -> list[Integers]:
        if isinstance(op, dfg.AnyPullOp):
            return [self._pull(op)]
        if isinstance(op, dfg.AnyPushOp):
            self._push(op)
            return []
        if isinstance(op, Loop):
            return self._loop(op)
        if isinstance(op, Branch):
            return self._enter(op.regions[not self._holds(op)], [])
        if isinstance(op, Load):
            return [np.array(self._values[accessed(op)][self._place(op)])]
        if isinstance(op, Store):
            self._values[op.memref][self._place(op)] = self._values[op.value]
            return []
        return self._evaluate_whole(op, self._get(op.operands))

    def _evaluate_whole(self, op: Operation, operands: Sequence[Integers]) -> list[Integers]:
        shape = shape_of(op.results[0].type) if op.results else ()
        if isinstance(op, Allocation | tensor.EmptyOp):
            fill = op.attributes.get("fill_with")
            number = fill.value.data if isinstance(fill, IntegerAttr) else 0
            return [np.full(shape, from_numpy(number, op.results[0].type))]
        if isinstance(op, View):
            return [operands[0].reshape(shape)]
        if _casts_frame(op):
            return [operands[0]]
        match op:
            case memref.DeallocOp():
                return []
            case memref.GetGlobalOp():
                return [global_contents(op)]
            case memref.CopyOp():
                operands[1][...] = operands[0]
                return []
            case memref.SubviewOp():
                spans = zip(op.static_offsets.get_values(), shape, strict=True)
                return [operands[0][tuple(slice(start, start + size) for start, size in spans)]]
            case affine.MinOp():
                return [np.array(min(self._apply(op.map.data, op.operands)))]
            case tensor.SplatOp():
                return [np.full(shape, operands[0])]
            case tensor.FromElementsOp():
                return [np.array(operands).reshape(shape)]
            case tensor.InsertOp():
                changed = operands[1].copy()
                changed[self._place(op)] = operands[0]
                return [changed]
        return evaluate_op(op, operands)

    def _pull(self, op: dfg.AnyPullOp) -> Integers:
        queue, token = self._queues[op.port], dfg.port_type(op.port)
        if op.indices:
            return np.array(queue.take_lane(self._lane(op)))
        # In the pad idiom, the cast of a token to a frame stands for all of that frame's tokens.
        user = op.result.get_user_of_unique_use()
        shape = shape_of(user.results[0].type) if user and _casts_frame(user) else token.shape
        return queue.take(math.prod(shape) // token.lanes).reshape(shape).copy()

    def _push(self, op: dfg.AnyPushOp) -> None:
        if op.indices:
            self._queues[op.port].put_lane(self._lane(op), int(self._values[op.value]))
        else:
            self._queues[op.port].put(self._values[op.value])

    def _lane(self, op: dfg.AnyPullOp | dfg.AnyPushOp) -> int:
        indices = [int(index) for index in self._get(op.indices)]
        return int(np.ravel_multi_index(indices, dfg.port_type(op.port).shape, mode="clip"))

    def _place(self, op: Load | Store | tensor.InsertOp) -> tuple[int, ...]:
        """An index outside its dimension is moved to the nearer end."""
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            indices = self._apply(op.map.data, op.indices)
        else:
            indices = [int(index) for index in self._get(op.indices)]
        sides = zip(indices, shape_of(accessed(op).type), strict=True)
        return tuple(min(max(index, 0), extent - 1) for index, extent in sides)

    def _apply(self, map: AffineMap, operands: Iterable[SSAValue]) -> list[int]:
        numbers = [int(value) for value in self._get(operands)]
        return list(map.eval(numbers[: map.num_dims], numbers[map.num_dims :]))

    def _holds(self, op: Branch) -> bool:
        if isinstance(op, scf.IfOp):
            return bool(self._values[op.cond])
        space = op.condition.data
        gaps = tuple(constraint.lhs - constraint.rhs for constraint in space.constraints)
        values = self._apply(AffineMap(space.num_dims, space.num_symbols, gaps), op.args)
        signs = {AffineConstraintKind.ge: 1, AffineConstraintKind.le: -1}
        return all(
            value == 0 or value * signs.get(constraint.kind, 0) > 0
            for constraint, value in zip(space.constraints, values, strict=True)
        )

    def _loop(self, op: Loop) -> list[Integers]:
        if isinstance(op, affine.ForOp):
            indices = range(
                max(self._apply(op.lowerBoundMap.data, op.lowerBoundOperands)),
                min(self._apply(op.upperBoundMap.data, op.upperBoundOperands)),
                op.step.value.data,
            )
        else:
            indices = range(*(int(value) for value in self._get([op.lb, op.ub, op.step])))
        carried = self._get(initial_values(op))
        for index in indices:
            carried = self._enter(op.body, [np.array(index), *carried])
        return carried

    def _enter(self, region: Region, arguments: Sequence[Integers]) -> list[Integers]:
        if not region.blocks:
            return []
        self._values.update(zip(region.block.args, arguments, strict=True))
        return self._run(region.block.ops)


def _casts_frame(op: Operation) -> bool:
    """Only the pad idiom casts to or from a memref."""
    return isinstance(op, UnrealizedConversionCastOp) and any(
        isinstance(type, MemRefType) for type in (*op.operand_types, *op.result_types)
    )
