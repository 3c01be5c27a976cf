"""What xDSL's tensor dialect lacks: attributes on `tensor.empty`, reshapes, and a query on pads."""

import operator
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, TensorType, i64
from xdsl.dialects.tensor import CollapseShapeOp, EmptyOp, ExpandShapeOp, ExtractOp, PadOp, Tensor
from xdsl.ir import Dialect, Operation, SSAValue

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.composites import GenerateOp, PackOp, UnpackOp
from laksa_hls.dialects.syntax import declarative

ReshapeOp = CollapseShapeOp | ExpandShapeOp


def repeated_element(pad: PadOp) -> ExtractOp | None:
    """Where the pad's body reads its fill, if that is from the padded tensor itself."""
    block = pad.region.block
    fill = block.last_op.operands[0].owner if block.last_op else None
    if isinstance(fill, ExtractOp) and fill.parent is block and fill.tensor is pad.source:
        return fill if fill.result.has_one_use() else None
    return None


def reshape_ops(value: SSAValue, middle: Sequence[int], shape: Sequence[int]) -> list[Operation]:
    """They collapse `value` to `middle`, and expand that to `shape`. Either may not be needed."""
    before, element, ops = shape_of(value.type), element_type_of(value.type), list[Operation]()
    if before != tuple(middle):
        groups = {"reassociation": _groups(before, middle)}
        types = [TensorType(element, middle)]
        ops.append(CollapseShapeOp.create(operands=[value], result_types=types, properties=groups))
        value = ops[0].results[0]
    if tuple(shape) != tuple(middle):
        type = TensorType(element, shape)
        ops.append(ExpandShapeOp(value, (), _groups(shape, middle), shape, type))
    return ops


def _groups(shape: Sequence[int], collapsed: Sequence[int]) -> ArrayAttr[ArrayAttr[IntegerAttr]]:
    """The axes of `shape` that make up each axis of `collapsed`."""
    ends = list(accumulate(collapsed, operator.mul))
    owners = [bisect_left(ends, count) for count in accumulate(shape, operator.mul)]
    return ArrayAttr(
        ArrayAttr(IntegerAttr(axis, i64) for axis, owner in enumerate(owners) if owner == group)
        for group in range(len(collapsed))
    )


_parse_empty, _print_empty = declarative(
    EmptyOp, "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)"
)
PARSERS = {EmptyOp.name: _parse_empty}
PRINTERS = {EmptyOp.name: _print_empty}

TENSOR = Dialect("tensor", [*Tensor.operations, GenerateOp, PackOp, UnpackOp])
