"""Turns a function on memrefs into a graph of one process, with a port for each argument.

An argument that is read or written once, in order, streams. Any other is copied into a buffer ahead
of the function's body, or out of one behind it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import FunctionType, IntegerType, MemRefType, StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import bit_width, element_type_of, shape_of
from laksa_hls.dialects.dfg_bodies import Store
from laksa_hls.dialects.dfg_types import ElementType
from laksa_hls.dialects.locations import located
from laksa_hls.frontend.memrefs import argument_roles, memref_ports
from laksa_hls.lowering.nests.plain import make_plain
from laksa_hls.lowering.nests.streaming import Usage, usages
from laksa_hls.lowering.nests.writer import Writer
from laksa_hls.lowering.processes.buffers import IN_RAM, users_of
from laksa_hls.lowering.processes.unrolling import unroll_lane_loops
from laksa_hls.lowering.rates import declare_ports
from laksa_hls.lowering.stages import ORIGIN
from laksa_hls.ports import Port
from laksa_hls.targets import Target


@dataclass(eq=False)
class _Argument:
    buffer: SSAValue
    ports: dict[str, Port] = field(default_factory=dict)
    """By direction."""
    ends: dict[str, SSAValue] = field(default_factory=dict)


def function_as_graph(function: FuncOp, target: Target) -> dfg.RegionOp:
    """Replaces `function` in its module."""
    ports, roles, name = memref_ports(function), argument_roles(function), function.sym_name.data
    process = located(dfg.ProcessOp(f"{name}_body", [], []), function)
    process.attributes[ORIGIN] = StringAttr(f"@{name}")
    Rewriter.insert_op(process, InsertPoint.before(function))
    arguments = _move_body(function, process.body.block)
    roles += [(False, True)] * (len(arguments) - len(roles))
    remaining = iter(ports)
    for side, direction in enumerate(("in", "out")):
        for argument in (one for one, role in zip(arguments, roles, strict=True) if role[side]):
            argument.ports[direction] = next(remaining)

    make_plain(process)
    unroll_lane_loops(process)
    found = usages(process, target)
    ports = []
    for direction, kind in (("in", dfg.OutputType), ("out", dfg.InputType)):
        for argument in (one for one in arguments if direction in one.ports):
            lanes = found[argument.buffer].lanes[direction]
            ports.append(argument.ports[direction].model_copy(update={"lanes": lanes}))
            token = kind((lanes,) if lanes > 1 else (), _element(argument.buffer))
            argument.ends[direction] = process.body.block.insert_arg(token, len(ports) - 1)
    _connect(process, arguments, found)
    return _wrap(process, function, ports)


def _move_body(function: FuncOp, block: Block) -> list[_Argument]:
    """Every argument and result becomes a memref: one of a single element if it is a scalar."""
    writer = Writer(function, InsertPoint.at_end(block))
    terminator = function.body.block.last_op
    assert terminator is not None

    def buffer_for(value: SSAValue) -> SSAValue:
        buffer = Writer(function, InsertPoint.at_start(block)).alloc(
            element_type_of(value.type), shape_of(value.type), value.name_hint
        )
        cast(Operation, buffer.owner).attributes[IN_RAM] = UnitAttr()
        return buffer

    buffers = [buffer_for(argument) for argument in function.args]
    values = [
        buffer if isinstance(argument.type, MemRefType) else writer.load(buffer, [])
        for argument, buffer in zip(function.args, buffers, strict=True)
    ]
    Rewriter.inline_block(function.body.block, InsertPoint.at_end(block), values)
    for result in terminator.operands:
        buffers.append(buffer_for(result))
        if isinstance(result.type, MemRefType):
            writer.add(memref.CopyOp(result, buffers[-1]))
        else:
            writer.store(result, buffers[-1], [])
    Rewriter.erase_op(terminator)
    return [_Argument(buffer) for buffer in buffers]


def _element(buffer: SSAValue) -> ElementType:
    element = element_type_of(buffer.type)
    return element if isinstance(element, ElementType) else IntegerType(bit_width(element))


def _connect(
    process: dfg.ProcessOp, arguments: Sequence[_Argument], found: Mapping[SSAValue, Usage]
) -> None:
    buffered = [one for one in arguments if not found[one.buffer].streams]
    filled = [one for one in buffered if "in" in one.ends or not found[one.buffer].is_overwritten]
    # The first argument's buffer is declared last.
    ahead = InsertPoint.after(_allocation(arguments[0]))
    for argument, writer, indices in _sweeps(Writer(process, ahead), filled):
        element = element_type_of(argument.buffer.type)
        if "in" in argument.ends:
            value = writer.cast(writer.add(dfg.PullOp(argument.ends["in"])).result, element)
        else:
            value = writer.constant(0, element)
        writer.store(value, argument.buffer, indices)
    behind = InsertPoint.at_end(process.body.block)
    for argument, writer, indices in _sweeps(
        Writer(process, behind), [one for one in buffered if "out" in one.ends]
    ):
        value = writer.cast(writer.load(argument.buffer, indices), _element(argument.buffer))
        writer.add(dfg.PushOp(value, argument.ends["out"]))
    for argument in arguments:
        del _allocation(argument).attributes[IN_RAM]
        if argument not in buffered:
            _stream(argument, found[argument.buffer])


def _allocation(argument: _Argument) -> Operation:
    return cast(Operation, argument.buffer.owner)


def _sweeps(
    writer: Writer, arguments: Sequence[_Argument]
) -> Iterator[tuple[_Argument, Writer, list[SSAValue]]]:
    """A loop nest over each argument. Those of one shape share it."""
    shapes = [shape_of(argument.buffer.type) for argument in arguments]
    nests = {shape: writer.nest(shape) for shape in dict.fromkeys(shapes)}
    for argument, shape in zip(arguments, shapes, strict=True):
        yield argument, *nests[shape]


def _stream(argument: _Argument, usage: Usage) -> None:
    for op in list(users_of(argument.buffer)):
        writer = Writer(op)
        lane = [writer.constant(usage.lane_of[op])] if op in usage.lane_of else []
        new: Operation
        if isinstance(op, Store):
            value = writer.cast(op.value, _element(argument.buffer))
            new, results = writer.add(dfg.PushOp(value, argument.ends["out"], lane)), []
        else:
            new = writer.add(dfg.PullOp(argument.ends["in"], lane))
            results = [writer.cast(new.results[0], op.results[0].type)]
            results[0].name_hint = op.results[0].name_hint
        new.attributes = dict(op.attributes)
        Rewriter.replace_op(op, [], results)


def _wrap(process: dfg.ProcessOp, function: FuncOp, ports: Sequence[Port]) -> dfg.RegionOp:
    count = sum(port.direction == "in" for port in ports)
    types = process.body.block.arg_types
    process.function_type = FunctionType.from_lists(types[:count], types[count:])
    region = dfg.RegionOp(function.sym_name.data, types[:count], types[count:])
    region.body.block.add_op(
        dfg.InstantiateOp(process.symbol, region.input_ports, region.output_ports)
    )
    for definition in (process, region):
        definition.name_ports([port.name for port in ports])
    declare_ports(region, ports)
    Rewriter.replace_op(function, located(region, function))
    return region
