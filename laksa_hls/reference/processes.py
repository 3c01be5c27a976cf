"""Runs a process or an operator as its author wrote it."""

import math
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from xdsl.dialects.builtin import MemRefType, ShapedType, UnrealizedConversionCastOp
from xdsl.ir import Block, Operation, SSAValue

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import Integers, shape_of
from laksa_hls.reference.interpreter import STEPS_IN_NUMPY, Globals, Interpreter, clamped
from laksa_hls.reference.queues import Queue
from laksa_hls.reference.script import Script

_STEPS_OF_A_LANE = 4


class WrittenProcess(Interpreter):
    """What stands ahead of the `dfg.loop` runs once, so its memrefs last from firing to firing."""

    def __init__(
        self, process: dfg.DefinitionOp, queues: Mapping[SSAValue, Queue], globals: Globals
    ) -> None:
        super().__init__(globals)
        self._queues = queues
        ops = list(process.body.block.ops)
        loop = next((op for op in ops if isinstance(op, dfg.LoopOp)), None)
        ahead, is_operator = (
            ops[: ops.index(loop)] if loop else [],
            isinstance(process, dfg.OperatorOp),
        )
        set_up, lasting = Script([]), [result for op in ahead for result in op.results]
        self._write_all(set_up, ahead)
        set_up.add(f"return {set_up.listed(lasting)}")
        firing = Script(lasting)
        if is_operator:
            firing.assign(process.input_ports, firing.refer(self._take) + "()")
        results = self._write_all(firing, loop.body.block.ops if loop else ops)
        firing.add(f"return {firing.listed(results)}")
        self._set_up, self._firing = cache(set_up.function()), firing.function()
        self._inputs = process.input_ports
        self._outputs = process.output_ports if is_operator else ()

    def set_up(self) -> None:
        """Pushes its initial tokens, if it has any."""
        self._set_up()

    def fire(self) -> None:
        for port, result in zip(self._outputs, self._firing(*self._set_up()), strict=True):
            self._queues[port].put(np.asarray(result))

    def _take(self) -> Iterator[Integers | int]:
        for port in self._inputs:
            token = self._queues[port].take(1).reshape(shape_of(port.type))
            yield token.copy() if isinstance(port.type, ShapedType) else token.item()

    def _write(self, script: Script, op: Operation) -> None:
        if isinstance(op, dfg.AnyPullOp):
            self._write_pull(script, op)
        elif isinstance(op, dfg.AnyPushOp):
            self._write_push(script, op)
        elif _casts_frame(op):
            script.terms[op.results[0]] = script.term(op.operands[0])
        else:
            super()._write(script, op)

    def _write_pull(self, script: Script, op: dfg.AnyPullOp) -> None:
        queue, token = script.refer(self._queues[op.port]), dfg.port_type(op.port)
        # In the pad idiom, the cast of a token to a frame stands for all of that frame's tokens.
        user = op.result.get_user_of_unique_use()
        type = user.results[0].type if user and _casts_frame(user) else op.result.type
        if isinstance(type, ShapedType):
            count, shape = math.prod(shape_of(type)) // token.lanes, shape_of(type)
            tokens = script.terms[op.result] = script.fresh()
            script.add(f"{tokens} = {queue}.take({count}).reshape({shape}).copy()", STEPS_IN_NUMPY)
        else:
            element = f"{queue}.take_lane({_lane(script, op)})"
            script.add(f"{script.term(op.result)} = {element}", _STEPS_OF_A_LANE)

    def _write_push(self, script: Script, op: dfg.AnyPushOp) -> None:
        queue, term = script.refer(self._queues[op.port]), script.term(op.value)
        if isinstance(op.value.type, ShapedType) or _casts_frame(op.value.owner):
            script.add(f"{queue}.put({term})", STEPS_IN_NUMPY)
        else:
            script.add(f"{queue}.put_lane({_lane(script, op)}, {term})", _STEPS_OF_A_LANE)


def _lane(script: Script, op: dfg.AnyPullOp | dfg.AnyPushOp) -> str:
    lane = "0"
    for index, extent in zip(op.indices, dfg.port_type(op.port).shape, strict=False):
        lane = script.let(f"{lane} * {extent} + {clamped(script.term(index), extent)}")
    return lane


def _casts_frame(op: Operation | Block) -> bool:
    """Only the pad idiom casts to or from a memref."""
    return isinstance(op, UnrealizedConversionCastOp) and any(
        isinstance(type, MemRefType) for type in (*op.operand_types, *op.result_types)
    )
