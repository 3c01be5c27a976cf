"""Replaces the operations that only abbreviate others, so that no later step need know them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

from xdsl.dialects import arith, memref, ml_program, tensor
from xdsl.dialects import math as math_ops
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    TensorType,
)
from xdsl.dialects.linalg.ops import IndexOp, YieldOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.rewriter import Rewriter
from xdsl.traits import SymbolTable

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.composites import (
    AllocTensorOp,
    GenerateOp,
    PackOp,
    SoftmaxOp,
    TilingOp,
    UnpackOp,
)
from laksa_hls.dialects.emitter import INDEX, Emitter
from laksa_hls.dialects.exported import GlobalReadOp
from laksa_hls.dialects.linalg import generic_op
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.tensor import reshape_ops
from laksa_hls.frontend.identities import by_identity
from laksa_hls.frontend.types import check_type


def expand_composites(module: ModuleOp) -> bool:
    """Whether there were any. `module` is verified."""
    found = False
    for op in list(module.walk(region_first=True)):
        if plain := _EXPANSIONS.get(op.name, by_identity)(op):
            Rewriter.replace_op(op, [], [plain])
            found = True
    return found


def _global(op: GlobalReadOp) -> SSAValue:
    variable = SymbolTable.lookup_symbol(op, op.symbol)
    if not isinstance(variable, ml_program.GlobalOp):
        raise error_at(op, f"there is no global {op.symbol}")
    if not isinstance(value := variable.value, DenseIntOrFPElementsAttr | IntegerAttr | FloatAttr):
        raise error_at(op, f"the file does not hold the value of {op.symbol}")
    if value.type != op.result.type:
        raise error_at(op, f"{op.symbol} holds a {value.type}, not a {op.result.type}")
    return Emitter(op).result(arith.ConstantOp(value), op.result.name_hint)


def _allocation(op: AllocTensorOp) -> SSAValue:
    return op.copy or Emitter(op).result(tensor.EmptyOp(op.dynamic_sizes, op.result.type))


def _generate(op: GenerateOp) -> SSAValue:
    rank, element = len(shape_of(op.result.type)), element_type_of(op.result.type)
    body = op.body.detach_block(0)
    if list(body.arg_types) != [INDEX] * rank or not isinstance(body.last_op, tensor.YieldOp):
        raise error_at(op, "the region takes one index for each dimension, and yields an element")
    Rewriter.replace_op(body.last_op, YieldOp(*body.last_op.operands))
    for axis, argument in reversed(list(enumerate(body.args))):
        body.insert_op_before(index := IndexOp(axis), cast(Operation, body.first_op))
        argument.replace_all_uses_with(index.result)
        body.erase_arg(argument)
    body.insert_arg(element, 0)
    emit = Emitter(op)
    empty = emit.result(tensor.EmptyOp(op.dynamic_sizes, op.result.type))
    return emit.result(generic_op([], [empty], [AffineMap.identity(rank)], body, op.name))


def _softmax(op: SoftmaxOp) -> SSAValue:
    """In the steps that upstream decomposes it into."""
    check_type(op, op.input.type)
    shape, element = shape_of(op.input.type), element_type_of(op.input.type)
    axis, emit = op.dimension.value.data, Emitter(op)
    if not isinstance(element, AnyFloat) or {op.output.type, op.result.type} != {op.input.type}:
        raise error_at(op, "'linalg.softmax' takes and gives floats, in tensors of one type")
    if axis not in range(len(shape)):
        raise error_at(op, f"{op.input.type} has no dimension {axis}")
    whole = AffineMap.identity(len(shape))
    rest = AffineMap(len(shape), 0, whole.results[:axis] + whole.results[axis + 1 :])
    lines = TensorType(element, shape[:axis] + shape[axis + 1 :])

    def step(name: str, operands: Sequence[SSAValue], *kinds: type[Operation]) -> SSAValue:
        """The first of `kinds` takes the first two operands, and the next takes its result."""
        body = Block(arg_types=[element] * len(operands))
        values: Sequence[SSAValue] = body.args[:2]
        for kind in kinds:
            body.add_op(scalar := kind.create(operands=values, result_types=[element]))
            values = scalar.results
        body.add_op(YieldOp(*values))
        maps = [rest if operand.type == lines else whole for operand in operands]
        generic = generic_op(operands[:-1], operands[-1:], maps, body, op.name)
        return emit.result(generic, f"softmax_{name}")

    def filled(number: float) -> SSAValue:
        return emit.result(arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(lines, [number])))

    greatest = step("max", [op.input, filled(-math.inf)], arith.MaxnumfOp)
    powers = step("exp", [op.input, greatest, op.output], arith.SubfOp, math_ops.ExpOp)
    totals = step("sum", [powers, filled(0.0)], arith.AddfOp)
    return step("out", [powers, totals, op.output], arith.DivfOp)


class _Tiles:
    """How a plain tensor relates to its packed form."""

    def __init__(self, op: TilingOp, plain: SSAValue, packed: SSAValue) -> None:
        for value in (plain, packed):
            check_type(op, value.type)
        self._op, self._emit, self._element = op, Emitter(op), element_type_of(plain.type)
        self._shape, self._packed = shape_of(plain.type), shape_of(packed.type)
        axes = list(range(len(self._shape)))
        outer = (op.outer_dims_perm and op.outer_dims_perm.get_values()) or axes
        tiled, sizes = op.inner_dims_pos.get_values(), op.static_inner_tiles.get_values()
        tiles = {axis: size for axis, size in zip(tiled, sizes, strict=False) if axis in axes}
        if sorted(outer) != axes or not len(tiles) == len(tiled) == len(sizes):
            raise error_at(op, f"the dimensions do not suit {plain.type}")
        if min(sizes, default=1) < 1:
            raise error_at(op, "the size of a tile must be a positive constant")
        counts = [-(-self._shape[axis] // tiles.get(axis, 1)) for axis in axes]
        expected = (*(counts[axis] for axis in outer), *sizes)
        if TensorType(self._element, expected) != packed.type:
            raise error_at(op, f"these tiles have the shape {list(expected)}, not {packed.type}")
        self._padded = [counts[axis] * tiles.get(axis, 1) for axis in axes]
        self._order: list[int] = []
        """Of the packed axes, which puts each tile's axis behind the one that counts them."""
        for axis in axes:
            self._order.append(outer.index(axis))
            self._order += [len(axes) + tiled.index(axis)] if axis in tiles else []
        self._split = [self._packed[axis] for axis in self._order]

    def pack(self, value: SSAValue, fill: SSAValue | None) -> SSAValue:
        if any(high := [new - old for new, old in zip(self._padded, self._shape, strict=True)]):
            if fill is None:
                raise error_at(self._op, "tiles that do not divide the tensor need 'padding_value'")
            body = Region(Block([tensor.YieldOp(fill)], arg_types=[INDEX] * len(high)))
            type = TensorType(self._element, self._padded)
            value = self._emit.result(
                tensor.PadOp(value, [], [], body, [0] * len(high), high, type)
            )
        return self._transposed(self._reshaped(value, self._split), self._order, self._packed)

    def unpack(self, value: SSAValue) -> SSAValue:
        inverse = [self._order.index(axis) for axis in range(len(self._order))]
        value = self._reshaped(self._transposed(value, inverse, self._split), self._padded)
        corner = [0] * len(self._shape)
        cut = tensor.ExtractSliceOp.from_static_parameters
        is_whole = tuple(self._padded) == self._shape
        return value if is_whole else self._emit.result(cut(value, corner, self._shape))

    def _reshaped(self, value: SSAValue, shape: Sequence[int]) -> SSAValue:
        for op in reshape_ops(value, self._padded, shape):
            value = self._emit.result(op)
        return value

    def _transposed(self, value: SSAValue, loops: Sequence[int], shape: Sequence[int]) -> SSAValue:
        body = Block(arg_types=[self._element] * 2)
        body.add_op(YieldOp(body.args[0]))
        empty = self._emit.result(tensor.EmptyOp((), TensorType(self._element, shape)))
        read = AffineMap(len(shape), 0, tuple(map(AffineExpr.dimension, loops)))
        maps = [read, AffineMap.identity(len(shape))]
        return self._emit.result(generic_op([value], [empty], maps, body, self._op.name))


_EXPANSIONS: dict[str, Callable[[Any], SSAValue | None]] = {
    "ml_program.global_load": _global,
    "ml_program.global_load_const": _global,
    memref.AssumeAlignmentOp.name: lambda op: op.operands[0],
    AllocTensorOp.name: _allocation,
    GenerateOp.name: _generate,
    SoftmaxOp.name: _softmax,
    PackOp.name: lambda op: _Tiles(op, op.source, op.result).pack(op.source, op.padding_value),
    UnpackOp.name: lambda op: _Tiles(op, op.result, op.source).unpack(op.source),
}
