"""Appends scalar operations and branches to a block, and folds conditions that are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from xdsl.dialects import arith, memref, scf, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, TensorType, i1
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from laksa_hls.dialects.builtin import bit_width, element_type_of, shape_of
from laksa_hls.dialects.emitter import INDEX, Condition
from laksa_hls.dialects.locations import located
from laksa_hls.dialects.traversal import OpT
from laksa_hls.errors import InputError, Location
from laksa_hls.frontend.tracing.bodies import Body
from laksa_hls.frontend.tracing.emission import name_hint

_ConditionT = TypeVar("_ConditionT", SSAValue, Condition)

_MOST_OPERATIONS = 20_000


@dataclass
class Pen:
    """What all blocks of a process share."""

    location: Location
    count: int = 0


class Code(Body):
    def __init__(self, pen: Pen, block: Block | None = None, *, is_speculative: bool = False):
        """If it `is_speculative`, it may also run on values that stand for no element."""
        self.block = Block() if block is None else block
        self.pen, self.is_speculative = pen, is_speculative

    def inner(self) -> "Code":
        """For a loop or a branch, which is appended once its block is complete."""
        return Code(self.pen, is_speculative=self.is_speculative)

    def append(self, op: OpT) -> OpT:
        self.pen.count += 1
        if self.pen.count > _MOST_OPERATIONS:
            raise InputError(
                f"one trip of this loop has more than {_MOST_OPERATIONS:,} operations",
                self.pen.location,
                hint="a step works on all its elements at once; give it fewer",
            )
        self.block.add_op(located(op, self.pen.location))
        return op

    def add(self, op: Operation) -> SSAValue:
        return self.append(op).results[0]

    def constant(self, number: float, type: Attribute) -> SSAValue:
        if isinstance(type, IndexType):
            return self.add(arith.ConstantOp(IntegerAttr(int(number), type)))
        return super().constant(number, type)

    def zeros(self, type: Attribute) -> SSAValue:
        zero = self.constant(0, element_type_of(type))
        return self.add(tensor.SplatOp(zero, [], type)) if isinstance(type, TensorType) else zero

    def index(self, number: int) -> SSAValue:
        return self.constant(number, INDEX)

    def by(self, kind: type[Operation], value: SSAValue, number: int) -> SSAValue:
        return self.apply(kind, value, self.constant(number, value.type))

    def plus(self, value: SSAValue, number: int) -> SSAValue:
        kind = arith.AddiOp if number > 0 else arith.SubiOp
        return self.by(kind, value, abs(number)) if number else value

    def test(self, predicate: str, value: SSAValue, number: int) -> SSAValue:
        return self.compare(predicate, value, self.constant(number, value.type))

    def alloc(self, element: Attribute, shape: Sequence[int], name: str) -> SSAValue:
        return named(self.add(memref.AllocOp([], [], MemRefType(element, shape))), name)

    def load(self, source: SSAValue, indices: Sequence[SSAValue] = ()) -> SSAValue:
        return self.add(memref.LoadOp.get(source, indices))

    def store(self, value: SSAValue, target: SSAValue, indices: Sequence[SSAValue] = ()) -> None:
        self.append(memref.StoreOp.get(value, target, indices))

    def extract(self, source: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
        pairs = zip(indices, shape_of(source.type), strict=True)
        inside = [self._within(index, extent) for index, extent in pairs]
        is_memref = isinstance(source.type, MemRefType)
        return self.load(source, inside) if is_memref else super().extract(source, inside)

    def _within(self, index: SSAValue, extent: int) -> SSAValue:
        origin = index
        while isinstance(origin.owner, arith.IndexCastOp):
            origin = origin.owner.input
        is_narrow = isinstance(own := origin.owner, arith.ExtUIOp) and (
            1 << bit_width(own.input.type) <= extent
        )
        is_safe = not self.is_speculative or is_narrow or isinstance(own, arith.ConstantOp)
        return index if is_safe else self.by(arith.MinUIOp, index, extent - 1)

    def truth(self, condition: Condition) -> SSAValue:
        return self.constant(condition, i1) if isinstance(condition, bool) else condition

    def negated(self, condition: Condition) -> Condition:
        return not condition if isinstance(condition, bool) else self.by(arith.XOrIOp, condition, 1)

    def all_of(self, *conditions: Condition) -> Condition:
        return self._joined(arith.AndIOp, conditions, neutral=True)

    def any_of(self, *conditions: Condition) -> Condition:
        return self._joined(arith.OrIOp, conditions, neutral=False)

    def _joined(
        self, kind: type[Operation], conditions: Sequence[Condition], *, neutral: bool
    ) -> Condition:
        if (not neutral) in conditions:
            return not neutral
        values = [one for one in dict.fromkeys(conditions) if isinstance(one, SSAValue)]
        return reduce(lambda a, b: self.apply(kind, a, b), values) if values else neutral

    def choose(self, condition: Condition, yes: SSAValue, no: SSAValue) -> SSAValue:
        if isinstance(condition, bool) or yes is no:
            return yes if condition else no
        return self.select(condition, yes, no)

    def when(
        self,
        condition: Condition,
        then: Callable[["Code"], Sequence[SSAValue] | None],
    ) -> list[SSAValue]:
        """What `then` gives, or else zeros."""
        if condition is True:
            return list(then(self) or ())
        values = then(inside := self.inner()) or ()
        otherwise = self.inner()
        zeros = [otherwise.zeros(value.type) for value in values]
        return self.branch(condition, (inside, values), (otherwise, zeros))

    def branch(
        self, condition: Condition, *sides: tuple["Code", Sequence[SSAValue]]
    ) -> list[SSAValue]:
        for code, values in sides:
            code.append(scf.YieldOp(*values))
        types = [value.type for value in sides[0][1]]
        then, otherwise = (Region(code.block) for code, _ in sides)
        branch = scf.IfOp(self.truth(condition), types, then, otherwise if types else None)
        return list(self.append(branch).results)

    def for_each(
        self, shape: Sequence[int], body: Callable[["Code", list[SSAValue]], object]
    ) -> None:
        """A nest of loops that carry nothing."""
        if not shape:
            body(self, [])
            return
        index = (inside := self.inner()).argument(INDEX)
        inside.for_each(shape[1:], lambda code, rest: body(code, [index, *rest]))
        inside.append(scf.YieldOp())
        bounds = self.index(0), self.index(shape[0]), self.index(1)
        self.append(scf.ForOp(*bounds, [], Region(inside.block)))


def named(value: _ConditionT, name: str | None) -> _ConditionT:
    """A name that it has already says more."""
    if isinstance(value, bool) or isinstance(value.owner, arith.ConstantOp):
        return value
    if name and not value.name_hint:
        value.name_hint = name_hint(name)
    return value
