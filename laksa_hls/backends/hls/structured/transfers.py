"""The pulls and pushes of a written process, which move whole tokens or single lanes."""

import operator
from collections import Counter
from collections.abc import Iterable
from functools import reduce

from xdsl.ir import Block, Operation, SSAValue

from laksa_hls.backends.hls.structured.arrays import Array, Element, row_major
from laksa_hls.backends.hls.structured.body import Body
from laksa_hls.backends.hls.structured.expressions import clamp
from laksa_hls.dialects import dfg
from laksa_hls.dialects.dfg_bodies import Loop
from laksa_hls.lowering.processes import buffers
from laksa_hls.lowering.processes.bounds import has_fixed_trips, induction_range
from laksa_hls.lowering.processes.steps import Transfer


class Transfers:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._spans = {port: spans for port in body.ends if (spans := self._token_spans(port))}
        self._tokens: dict[SSAValue, Array] = {}
        """Of the ports whose lanes move one by one: the token at hand, or what counts them."""

    def _token_spans(self, port: SSAValue) -> list[list[Operation]]:
        """Groups of operations of one block, which each move all the lanes of a token at once."""
        transfers = [use.operation for use in port.uses if isinstance(use.operation, Transfer)]
        moves: list[Operation] = list(transfers) if all(op.indices for op in transfers) else []
        lanes, each = self._body.ends[port].lanes, 1
        while len({op.parent for op in moves}) == 1 and (block := moves[0].parent):
            if lanes % each == 0 and len(moves) % (count := lanes // each) == 0:
                moves = [op for op in block.ops if op in moves]
                return [moves[at : at + count] for at in range(0, len(moves), count)]
            loop = block.parent_op()
            if not isinstance(loop, Loop) or loop not in self._body.bindings.unrolled:
                break
            moves, each = [loop], each * len(moves) * max(1, len(induction_range(loop)))
        return []

    def turns(self, block: Block) -> int:
        """The most tokens that it moves through one port. Each takes a turn of its own."""
        moved = self._lanes_moved(block.ops).items()
        return max((-(-lanes // self._body.ends[port].lanes) for port, lanes in moved), default=1)

    def _lanes_moved(self, ops: Iterable[Operation]) -> Counter[SSAValue]:
        moved = Counter[SSAValue]()
        for op in ops:
            inner = [self._lanes_moved(block.ops) for side in op.regions for block in side.blocks]
            if isinstance(op, Transfer):
                moved[op.port] += 1 if op.indices else self._body.ends[op.port].lanes
            elif isinstance(op, Loop) and has_fixed_trips(op):
                moved += sum(inner * len(induction_range(op)), Counter())
            else:
                moved += reduce(operator.or_, inner, Counter())
        return moved

    def before(self, op: Operation) -> None:
        body = self._body
        for port in self._ports_at(op, 0):
            element, end = Element.of(dfg.port_type(port).element), body.ends[port]
            if isinstance(port.type, dfg.OutputType):
                self._tokens[port] = body.declare(body.receive(port, element), f"{end.name}_token")
            else:
                self._tokens[port] = body.blank(end.lanes, element, f"{end.name}_token")

    def after(self, op: Operation) -> None:
        for port in self._ports_at(op, -1):
            if isinstance(port.type, dfg.InputType):
                self._body.send(port, self._tokens[port])

    def _ports_at(self, op: Operation, end: int) -> list[SSAValue]:
        return [port for port, spans in self._spans.items() if op in (span[end] for span in spans)]

    def pull(self, op: dfg.AnyPullOp) -> None:
        body, end, kind = self._body, self._body.ends[op.port], dfg.port_type(op.port)
        element, name = Element.of(kind.element), op.result.name_hint
        whole = body.receive(op.port, element)
        if op.port in self._spans:
            body.bind(op.result, self._tokens[op.port].at(body.signed(op.indices), kind.shape))
        elif op.indices:
            text = f"{self._counter(op, 'Splitter')}.read({self._lane(op)}, {end.names})"
            lane = Array(text, (), end.element).of(element)
            body.hold(op.result, lane, name, f"{end.name}_element")
        elif buffers.is_mutable(op.result):
            token = body.declare(whole, name, f"{end.name}_token", qualifier="")
            body.refer(op.result, token)
            body.mutable.add(token.text)
        else:
            body.hold(op.result, whole, name, f"{end.name}_token")

    def push(self, op: dfg.AnyPushOp) -> None:
        body, end, shape = self._body, self._body.ends[op.port], dfg.port_type(op.port).shape
        if op.port in self._spans:
            lane = self._tokens[op.port].at(body.signed(op.indices), shape)
            body.assign(lane, body.get(op.value))
        elif op.indices:
            joiner, value = self._counter(op, "Joiner"), body.token(op.value)
            arguments = value.converted(end.element.type), self._lane(op), end.names
            body.scope.line(f"{joiner}.write({', '.join(arguments)});")
        else:
            body.send(op.port, body.token(op.value))

    def _counter(self, op: Transfer, kind: str) -> str:
        """Where the lanes of a token move in different steps, the library counts them."""
        if op.port not in self._tokens:
            end = self._body.ends[op.port]
            name = self._body.scope.lasting(f"{kind}<{end.type}>", [f"{end.name}_lanes"])
            self._tokens[op.port] = Array(name, (), end.element)
        return self._tokens[op.port].text

    def _lane(self, op: Transfer) -> str:
        shape = dfg.port_type(op.port).shape
        return row_major(list(map(clamp, self._body.signed(op.indices), shape)), shape).text
