"""Writes upstream operations at one place, with the position of the operation that they replace."""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects import affine, arith, memref, scf
from xdsl.dialects.builtin import AffineMapAttr, IndexType, MemRefType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects.builtin import scalar_attribute
from laksa_hls.dialects.locations import located

_OpT = TypeVar("_OpT", bound=Operation)
INDEX = IndexType()


class Writer:
    def __init__(self, origin: Operation, point: InsertPoint | None = None) -> None:
        self._origin = origin
        self._point = point or InsertPoint.before(origin)

    def add(self, op: _OpT) -> _OpT:
        Rewriter.insert_op(located(op, self._origin), self._point)
        return op

    def within(self, block: Block) -> "Writer":
        """One that writes ahead of the terminator of `block`."""
        assert block.last_op is not None
        return Writer(self._origin, InsertPoint.before(block.last_op))

    def constant(self, number: int, type: Attribute = INDEX) -> SSAValue:
        """A float is given by its bits."""
        return self.add(arith.ConstantOp(scalar_attribute(type, number))).result

    def apply(self, expression: AffineExpr, dims: Sequence[SSAValue]) -> SSAValue:
        mapping = AffineMapAttr(AffineMap(len(dims), 0, (expression,)))
        return self.add(affine.ApplyOp(dims, mapping)).result

    def cast(self, value: SSAValue, type: Attribute) -> SSAValue:
        return value if value.type == type else self.add(arith.IndexCastOp(value, type)).result

    def alloc(self, element: Attribute, shape: Sequence[int], name: str | None) -> SSAValue:
        buffer = self.add(memref.AllocOp([], [], MemRefType(element, shape))).memref
        buffer.name_hint = name
        return buffer

    def load(self, source: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
        return self.add(memref.LoadOp.get(source, indices)).res

    def store(self, value: SSAValue, target: SSAValue, indices: Sequence[SSAValue]) -> Operation:
        return self.add(memref.StoreOp.get(value, target, indices))

    def loop(self, trips: range, initial: Sequence[SSAValue] = ()) -> scf.ForOp:
        """Its body yields what it carries unchanged."""
        body = Block(arg_types=[INDEX, *(value.type for value in initial)])
        body.add_op(scf.YieldOp(*body.args[1:]))
        bounds = [self.constant(number) for number in (trips.start, trips.stop, trips.step)]
        return self.add(scf.ForOp(bounds[0], bounds[1], bounds[2], initial, Region(body)))

    def nest(self, extents: Sequence[int]) -> tuple["Writer", list[SSAValue]]:
        """A writer for the innermost body, and the loops' indices."""
        writer, indices = self, list[SSAValue]()
        for depth, extent in enumerate(extents):
            body = writer.loop(range(extent)).body.block
            body.args[0].name_hint = f"d{depth}"
            writer, indices = writer.within(body), [*indices, body.args[0]]
        return writer, indices

    def when(self, condition: SSAValue) -> "Writer":
        body = Block([scf.YieldOp()])
        self.add(scf.IfOp(condition, [], Region(body)))
        return self.within(body)
