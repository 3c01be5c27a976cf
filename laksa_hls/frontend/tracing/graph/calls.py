"""Calls an MLIR function with loops: a process fills its buffers, runs it, and empties them."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.ir import SSAValue

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.dfg_bodies import global_of
from laksa_hls.frontend.memrefs import argument_roles
from laksa_hls.frontend.tracing.graph.code import Code
from laksa_hls.frontend.tracing.graph.network import Request
from laksa_hls.frontend.tracing.graph.process import End, Process
from laksa_hls.frontend.tracing.nodes import Call, Callee, Node


def write_call(process: Process, requests: Sequence[Request]) -> None:
    callee, code = cast(Callee, process.home.key), process.top
    function, arguments = callee.function, iter(callee.arguments)
    values: dict[SSAValue, SSAValue] = {}
    results = []
    for argument, (is_loaded, is_stored) in zip(
        function.args, argument_roles(function), strict=True
    ):
        shape = shape_of(argument.type)
        buffer = code.alloc(element_type_of(argument.type), shape, argument.name_hint or "buffer")
        node = next(arguments) if is_loaded else None
        code.for_each(
            shape, partial(_fill, buffer, node, process.reader(node, 1) if node else None)
        )
        values[argument] = buffer if isinstance(argument.type, MemRefType) else code.load(buffer)
        results += [buffer] * is_stored
    *ops, last = function.body.block.ops
    symbols: dict[memref.GlobalOp, str] = {}
    for op in ops:
        for old, new in zip(op.walk(), code.append(op.clone(values)).walk(), strict=True):
            if isinstance(old, memref.GetGlobalOp) and isinstance(new, memref.GetGlobalOp):
                if (table := global_of(old)) not in symbols:
                    symbols[table] = process.declare(table.clone())
                new.name_ = SymbolRefAttr(symbols[table])
    results += [values[result] for result in last.operands]
    for request in requests:
        result = results[cast(Call, request.node.definition).position]
        code.for_each(
            request.node.shape, partial(_empty, result, request.node, process.writer(request))
        )


def _fill(
    buffer: SSAValue, node: Node | None, end: End | None, code: Code, at: list[SSAValue]
) -> None:
    type = element_type_of(buffer.type)
    if node and end:
        code.store(code.convert(end.pull(code, 1)[0], node.storage.kind == "i", type), buffer, at)
    else:
        code.store(code.constant(0, type), buffer, at)


def _empty(result: SSAValue, node: Node, end: End, code: Code, at: list[SSAValue]) -> None:
    end.push(code, [code.load(result, at) if isinstance(result.type, MemRefType) else result], node)
