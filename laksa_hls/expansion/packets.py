"""Makes a packet of each port whose tokens data counts, in a graph that declares no ports.

Nothing in the source says where such a packet ends, so its writer gains a second port of marks. A
process that takes one token a firing from it then fires until the end, and passes the marks on.
"""

import math
from collections.abc import Mapping, Sequence
from typing import cast

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import IntegerType, ModuleOp, TensorType, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import MAX_WIDTH
from laksa_hls.dialects.cloning import clone_module
from laksa_hls.dialects.counts import ONCE, Count, pack_counts
from laksa_hls.dialects.dfg_bodies import TRIPS, AnyLoop, Reshaping
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.locations import error_at, located, location_of
from laksa_hls.dialects.region_ports import PORTS, declare_ports, marks_port
from laksa_hls.dialects.sums import Sum
from laksa_hls.dialects.traversal import ancestors, defining_op, terminator_of
from laksa_hls.errors import warn
from laksa_hls.expansion.processes import expand_processes
from laksa_hls.expansion.rates import frame_of, token_counts
from laksa_hls.frontend.connections import describe_stream
from laksa_hls.lowering.mixed.parts import firing_of
from laksa_hls.lowering.processes.bounds import has_fixed_trips
from laksa_hls.lowering.processes.steps import Transfer
from laksa_hls.ports import Port
from laksa_hls.targets import Target

_UNBOUNDED_PACKET = 1 << 16
"""The size that the report gives a packet that nothing bounds. No hardware depends on it."""


def may_need_packets(region: dfg.RegionOp) -> bool:
    def is_conditional(op: Operation) -> bool:
        return isinstance(op, scf.IfOp) or (isinstance(op, AnyLoop) and not has_fixed_trips(op))

    moves = (op for op in cast(ModuleOp, region.parent_op()).walk() if isinstance(op, Transfer))
    return PORTS not in region.attributes and any(
        any(map(is_conditional, ancestors(op))) for op in moves
    )


def mark_packets(region: dfg.RegionOp, target: Target) -> None:
    """Declares the ports, if any number of tokens depends on data."""
    module = cast(ModuleOp, region.parent_op())
    scratch = clone_module(module)
    if any(isinstance(op, Reshaping | dfg.PullFrameOp | dfg.PushFrameOp) for op in scratch.walk()):
        return  # Only a plan can lower these.
    expand_processes(scratch, target, 0)
    flats = {op.symbol: op for op in scratch.ops if isinstance(op, dfg.ProcessOp)}
    counts = {name: token_counts(process) for name, process in flats.items()}
    if all(count.exact is not None for own in counts.values() for count in own):
        return
    rates = {name: [count.exact for count in own] for name, own in counts.items()}
    ports, firings = frame_of(region, flats, rates)
    processes = {op.symbol: op for op in module.ops if isinstance(op, dfg.ProcessOp)}
    _Framing(region, processes, counts, firings).declare(ports)


class _Framing:
    def __init__(
        self,
        region: dfg.RegionOp,
        processes: Mapping[str, dfg.ProcessOp],
        counts: Mapping[str, Sequence[Count]],
        firings: Mapping[dfg.InstantiateOp, int],
    ) -> None:
        self._region, self._processes, self._firings = region, processes, firings
        self._tokens: dict[SSAValue, Count] = {}
        """Of each end of a channel, and each port: in a frame."""
        self._origins: dict[SSAValue, SSAValue] = {}
        """Of a varying number of tokens: the end whose tokens it follows one for one."""
        self._followers: list[dfg.InstantiateOp] = []
        for node in (op for op in region.body.block.ops if isinstance(op, dfg.InstantiateOp)):
            self._count(node, dict(zip(node.operands, counts[node.symbol], strict=True)))

    def _count(self, node: dfg.InstantiateOp, own: Mapping[SSAValue, Count]) -> None:
        sources = [dfg.far_end(end) for end in node.inputs]
        origins = {self._origins.get(source) if source else None for source in sources}
        follows = len(origins) == 1 and None not in origins
        follows = follows and all(own[end] == ONCE for end in node.inputs)
        firings = Count.exactly(self._firings[node])
        if follows:
            self._followers.append(node)
            firings = self._tokens[cast(SSAValue, sources[0])]
        for end, count in own.items():
            self._tokens[end] = total = count * firings
            if total.exact is None:
                self._origins[end] = (
                    next(filter(None, origins)) if follows and count == ONCE else end
                )
        for end, source in zip(node.inputs, sources, strict=True):
            if not follows and source and (source in self._origins) != (end in self._origins):
                warn(
                    f"data decides how many tokens pass {describe_stream(end)}, so a frame is "
                    f"taken to be {self._firings[node]} firing(s) of @{node.symbol}, and to use "
                    "them all",
                    location_of(node),
                )

    def declare(self, ports: Sequence[Port]) -> None:
        region, declared = self._region, list[Port]()
        marks: dict[SSAValue, SSAValue] = {}
        for end, port in zip(region.body.block.args, ports, strict=True):
            if end not in self._origins:
                declared.append(port)
                continue
            most = self._tokens[end].most * port.lanes
            size = int(most) if math.isfinite(most) else _UNBOUNDED_PACKET
            declared.append(port.model_copy(update={"shape": (size,), "packet": True}))
            if port.direction == "out":
                marks[end] = region.add_port(dfg.InputType((), _marks_type(end)), after=end)
                declared.append(marks_port(declared[-1], port.lanes))
        for data in (cast(dfg.ChannelOp, end.owner) for n in self._followers for end in n.inputs):
            channel = Emitter(data).add(dfg.ChannelOp((), _marks_type(data.read_end)))
            channel.read_end.name_hint = f"{data.read_end.name_hint or 'packet'}_marks"
            marks |= zip(data.results, channel.results, strict=True)
        for node in (node for node in self._firings if not marks.keys().isdisjoint(node.operands)):
            self._rewrite(node, marks)
        region.name_ports([port.name for port in declared])
        declare_ports(region, declared)

    def _rewrite(self, node: dfg.InstantiateOp, marks: Mapping[SSAValue, SSAValue]) -> None:
        process = self._processes[node.symbol]
        own = dict[SSAValue, SSAValue](zip(node.operands, process.body.block.args, strict=True))
        names = dict[SSAValue, str](zip(own.values(), process.port_names, strict=True))
        pairs: dict[SSAValue, SSAValue] = {}
        for end in (end for end in node.operands if end in marks):
            pairs[own[end]] = process.add_port(dfg.port_type(marks[end]))
            names[pairs[own[end]]] = f"{names[own[end]]}_marks"
        process.name_ports([names[port] for port in process.body.block.args])
        firing = firing_of(process)
        for port in pairs:
            _check_whole_tokens(port, firing)
        body = list(firing.ops)
        emit = Emitter(process, InsertPoint.at_end(firing))
        if node in self._followers:
            tokens = self._tokens[node.inputs[0]]
            inside = _until_the_end(
                emit, {own[end]: pairs[own[end]] for end in node.inputs}, tokens
            )
        elif self._firings[node] > 1:
            inside = emit.loop(Sum(), Sum(self._firings[node]), 1).body.block
        else:
            inside = firing
        kept = [firing.detach_op(op) for op in body if op.parent]
        Rewriter.insert_op(kept, InsertPoint.at_start(inside))
        for port in (port for port in process.output_ports if port in pairs):
            _mark_pushes(process, port, pairs[port])
        sides = (
            [*ends, *(marks[end] for end in ends if end in marks)]
            for ends in (node.inputs, node.outputs)
        )
        Rewriter.replace_op(node, located(dfg.InstantiateOp(node.symbol, *sides), node))


def _marks_type(end: SSAValue) -> IntegerType:
    if (lanes := dfg.port_type(end).lanes).bit_count() != 1 or lanes >= MAX_WIDTH:
        raise error_at(
            cast(Operation, defining_op(end)),
            f"data decides how many tokens pass {describe_stream(end)}, so its lanes must be a "
            f"power of two below {MAX_WIDTH}, not {lanes}",
        )
    return IntegerType(lanes + 1)


def _moves(port: SSAValue) -> list[Transfer]:
    return [use.operation for use in port.uses if isinstance(use.operation, Transfer)]


def _check_whole_tokens(port: SSAValue, firing: Block) -> None:
    for op in _moves(port):
        is_alike = isinstance(op, dfg.AnyPushOp) or type(op) is type(_moves(port)[0])
        if op.indices or not is_alike or not firing.is_ancestor(op):
            raise error_at(
                op,
                f"data decides how many tokens pass {describe_stream(port)}, so each must move "
                "whole, in one way, and in a firing",
            )


def _until_the_end(emit: Emitter, marks: Mapping[SSAValue, SSAValue], tokens: Count) -> Block:
    """A loop that takes a token from each port. Gives the block for all but the last trip."""
    before = Block([scf.YieldOp()])
    inner = emit.within(before)
    for port in marks:
        moves = _moves(port)
        token = inner.add(moves[0].clone()).results[0]
        for op in moves:
            op.results[0].replace_all_uses_with(token)
            Rewriter.erase_op(op)
    first, *_ = [inner.result(dfg.PullOp(port), "marks") for port in marks.values()]
    is_present = inner.result(arith.TruncIOp(first, i1), "is_present")
    branch = inner.add(scf.IfOp(is_present, [], Region(Block([scf.YieldOp()]))))
    Rewriter.replace_op(terminator_of(before), scf.ConditionOp(is_present))
    loop = emit.add(scf.WhileOp([], [], Region(before), Region(Block([scf.YieldOp()]))))
    loop.attributes[TRIPS] = pack_counts([tokens + ONCE])
    return branch.true_region.block


def _mark_pushes(process: dfg.ProcessOp, port: SSAValue, marks: SSAValue) -> None:
    """Every token is full, and one without elements ends the frame."""
    token, type = dfg.port_type(port), dfg.port_type(marks).element
    for op in _moves(port):
        emit = Emitter(op)
        full = dfg.PushOp(emit.constant_bits((1 << token.lanes) - 1, type), marks)
        Rewriter.insert_op(located(full, op), InsertPoint.after(op))
    emit = Emitter(process, InsertPoint.at_end(firing_of(process)))
    if token.shape:
        nothing = emit.result(tensor.EmptyOp((), TensorType(token.element, token.shape)))
        emit.add(dfg.PushTensorOp(nothing, port))
    else:
        emit.add(dfg.PushOp(emit.constant(0, token.element), port))
    emit.add(dfg.PushOp(emit.constant_bits(-1 << token.lanes, type), marks))
