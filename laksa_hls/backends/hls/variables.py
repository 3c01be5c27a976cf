"""The variables of one process, and the loops over lanes that assign them."""

from collections.abc import Callable, Iterator, Sequence

from xdsl.ir import SSAValue

from laksa_hls.backends.hls.expressions import expression, literal, number, scalar_type
from laksa_hls.backends.hls.pragmas import pragma
from laksa_hls.backends.hls.tables import table_of
from laksa_hls.backends.hls.views import Assignment, Block, Pragma, Statement, Table, Variable
from laksa_hls.backends.segments import LANE, Lane, Pick, Segment, resolve, segments
from laksa_hls.backends.values import Term, ValueNames, is_folded_shift, readers, shifted_operands
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Integers, lanes_of


def sources(value: SSAValue) -> list[Lane]:
    return resolve(value, lambda _: True)


class Variables:
    def __init__(self, names: ValueNames) -> None:
        self.tables: dict[SSAValue, Table] = {}
        self._names = names
        self._loop_locals: set[SSAValue] = set()
        self.aliases: dict[SSAValue, SSAValue] = {}
        """Values that are read straight from the register that they came from."""

    def lane(self, value: SSAValue, index: str) -> str:
        is_array = lanes_of(value).width > 1 and value not in self._loop_locals
        return self._names[self.aliases.get(value, value)] + (f"[{index}]" if is_array else "")

    def term(self, pick: Pick) -> Term:
        if pick.literal is not None:
            return literal(pick.literal)
        lanes, text = (
            lanes_of(pick.source)._replace(width=1),
            self.lane(pick.source, pick.subscript),
        )
        if isinstance(owner := pick.source.owner, laksa.ConstantOp):
            self.table(pick.source, owner.values, scalar_type(lanes))
        return Term(text, lanes)

    def scalar(self, value: SSAValue) -> Term:
        return self.term(Pick.of(sources(value)[0]))

    def table(self, value: SSAValue, contents: Integers, element: str) -> None:
        if value not in self.tables:
            items = list(map(number, contents.ravel().tolist()))
            self.tables[value] = table_of(element, self._names[value], contents.shape, items)

    def loop(self, name: str, length: int, body: list[Statement]) -> list[Statement]:
        if length == 1:
            return body
        label = self._names.namer.claim(f"{name}_lanes")
        return [Block(f"{label}: for (int {LANE} = 0; {LANE} < {length}; ++{LANE})", body)]

    def copy(
        self, name: str, target: Callable[[str], str], value: SSAValue, only: range | None = None
    ) -> list[Statement]:
        """Assigns each lane of `value`, or `only` some, to `target(index)`."""
        lanes = sources(value)[only.start : only.stop] if only else sources(value)
        statements = []
        for length, index, (pick,) in segments(len(lanes), [lanes]):
            statements += self.loop(name, length, [Assignment(target(index), self.term(pick).text)])
        return statements

    def compute(self, ops: Sequence[laksa.ComputeOp]) -> Iterator[Statement]:
        """Neighbouring operations share a loop, in which what nothing else uses is a scalar."""
        run: dict[laksa.ComputeOp, Segment] = {}
        for op in (op for op in ops if not is_folded_shift(op)):
            lanes = lanes_of(op.result)
            operands = [sources(value) for value, _ in shifted_operands(op)]
            parts = list(segments(lanes.width, operands, op))
            if run and not (len(parts) == 1 and _continues(run, parts[0])):
                yield from self._shared_loop(run)
                run = {}
            if len(parts) == 1:
                run[op] = parts[0]
                continue
            name = self._names[op.result]
            yield Variable(scalar_type(lanes), name, lanes.width)
            for part in parts:
                assignment = Assignment(self.lane(op.result, part.subscript), self._value(op, part))
                yield from self.loop(name, part.length, [assignment])
            yield from self._binding(op)
        if run:
            yield from self._shared_loop(run)

    def _shared_loop(self, run: dict[laksa.ComputeOp, Segment]) -> Iterator[Statement]:
        body: list[Statement] = []
        for op, part in run.items():
            lanes, name, value = lanes_of(op.result), self._names[op.result], self._value(op, part)
            if lanes.width == 1 or all(user in run for user in readers(op)):
                self._loop_locals.add(op.result)
                body.append(Variable(f"const {scalar_type(lanes)}", name, value=value))
            else:
                yield Variable(scalar_type(lanes), name, lanes.width)
                body.append(Assignment(self.lane(op.result, LANE), value))
            body += self._binding(op)
        yield from self.loop(name, lanes.width, body)

    def _value(self, op: laksa.ComputeOp, part: Segment) -> str:
        picks = zip(part.operands, shifted_operands(op), strict=True)
        terms = [self.term(pick)._replace(shift=shift) for pick, (_, shift) in picks]
        return expression(op.kind.data, terms, lanes_of(op.result))

    def _binding(self, op: laksa.ComputeOp) -> Iterator[Pragma]:
        """Products that the planner gave to LUTs have become shifts and adds."""
        if op.kind.data in laksa.ON_DSPS:
            yield pragma("bind_op", variable=self._names[op.result], op="mul", impl="dsp")


def _continues(run: dict[laksa.ComputeOp, Segment], part: Segment) -> bool:
    own = [pick for pick in part.operands if pick.source.owner in run]
    same_width = part.length == next(iter(run.values())).length
    return same_width and all(list(pick.lanes) == list(range(part.length)) for pick in own)
