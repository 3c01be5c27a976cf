"""Makes static the sizes that follow from constants, and so removes `tensor.cast` and `dim`."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    FunctionType,
    IndexType,
    IntegerAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.constants import SCALARS
from laksa_hls.dialects.linalg import origin_of
from laksa_hls.dialects.locations import error_at, located
from laksa_hls.dialects.slices import Window
from laksa_hls.frontend.types import check_type

_SliceOp: TypeAlias = tensor.ExtractSliceOp | tensor.InsertSliceOp


def resolve_shapes(function: FuncOp) -> None:
    """Afterwards every value has a supported, static type that agrees with how it is made."""
    for argument in function.args:
        check_type(function, argument.type)
    for op in list(function.body.walk()):
        if isinstance(op, tensor.DimOp):
            _replace_dim(op)
            continue
        for result, shape in zip(op.results, _result_shapes(op), strict=False):
            _refine(op, result, shape)
        for result in op.results:
            check_type(op, result.type)
        if isinstance(op, tensor.CastOp):
            if op.source.type != op.dest.type:
                raise error_at(op, f"cannot cast {op.source.type} to {op.dest.type}")
            Rewriter.replace_op(op, [], [op.source])
    terminator = function.get_return_op()
    assert terminator is not None
    function.function_type = FunctionType.from_lists(
        function.body.block.arg_types, terminator.operand_types
    )


def _replace_dim(op: tensor.DimOp) -> None:
    shape, axis = shape_of(op.source.type), _size(op, op.index)
    if axis not in range(len(shape)):
        raise error_at(op, f"{op.source.type} has no dimension {axis}")
    Rewriter.replace_op(op, located(arith.ConstantOp(IntegerAttr(shape[axis], IndexType())), op))


def _refine(op: Operation, result: SSAValue, shape: Sequence[int]) -> None:
    if isinstance(result.type, TensorType):
        declared = result.type.get_shape()
        if declared == tuple(shape):
            return
        if not _agree(declared, shape):
            raise error_at(
                op, f"'{origin_of(op)}' gives the shape {list(shape)}, not {result.type}"
            )
    encoding = result.type.encoding if isinstance(result.type, TensorType) else None
    element = element_type_of(result.type)
    static = TensorType(element, shape, encoding) if encoding else TensorType(element, shape)
    Rewriter.replace_value_with_new_type(result, static)


def _agree(declared: Sequence[int], actual: Sequence[int]) -> bool:
    return len(declared) == len(actual) and all(
        size in (DYNAMIC_INDEX, known) for size, known in zip(declared, actual, strict=True)
    )


def _result_shapes(op: Operation) -> list[Sequence[int]]:
    """Also moves the operands that are sizes or offsets into attributes."""
    match op:
        case GenericOp():
            return [shape_of(output.type) for output in op.outputs if op.results]
        case tensor.CastOp():
            return [shape_of(op.source.type)]
        case tensor.EmptyOp():
            shape = _merge(op, shape_of(op.tensor.type), op.dynamic_sizes)
            op.operands = ()
            return [shape]
        case tensor.PadOp():
            return [_padded_shape(op)]
        case tensor.ExtractSliceOp():
            return [_sliced_shape(op, op.source, op.result)]
        case tensor.InsertSliceOp():
            if tuple(_sliced_shape(op, op.dest, op.source)) != shape_of(op.source.type):
                raise error_at(op, f"the sizes of the slice differ from {op.source.type}")
            return [shape_of(op.dest.type)]
        case tensor.ConcatOp():
            return [_joined_shape(op)]
        case tensor.CollapseShapeOp():
            return [_collapsed_shape(op, shape_of(op.src.type))]
        case tensor.ExpandShapeOp():
            shape = _expanded_shape(op)
            if tuple(_collapsed_shape(op, shape)) != shape_of(op.src.type):
                raise error_at(op, f"cannot expand {op.src.type} to the shape {shape}")
            op.static_output_shape = DenseArrayBase.from_list(i64, shape)
            op.operands = (op.src,)
            return [shape]
    if op.dialect_name() in ("arith", "math") and op.operands and shape_of(op.operands[-1].type):
        return [shape_of(op.operands[-1].type)] * len(op.results)
    return []


def _size(op: Operation, value: SSAValue) -> int:
    number = SCALARS.value(value)
    if number is None:
        raise error_at(
            op, f"'{op.name}' has a dynamic size or offset, and hardware needs a constant"
        )
    return number


def _merge(op: Operation, static: Sequence[int], dynamic: Sequence[SSAValue]) -> list[int]:
    if static.count(DYNAMIC_INDEX) != len(dynamic):
        raise error_at(op, f"'{op.name}' needs one operand for each dynamic size")
    given = iter(dynamic)
    return [_size(op, next(given)) if size == DYNAMIC_INDEX else size for size in static]


def _make_static(op: tensor.PadOp | _SliceOp, *names: str) -> list[list[int]]:
    lists = [
        _merge(op, getattr(op, f"static_{name}").get_values(), getattr(op, name)) for name in names
    ]
    tensors = (op.source, op.dest) if isinstance(op, tensor.InsertSliceOp) else (op.source,)
    if any(len(values) != len(shape_of(tensors[-1].type)) for values in lists):
        raise error_at(op, f"'{op.name}' needs one entry for each dimension of {tensors[-1].type}")
    if element_type_of(op.source.type) != element_type_of(op.result.type):
        raise error_at(op, f"'{op.name}' cannot change the element type")
    op.operands = tensors
    segments = [1] * len(tensors) + [0] * len(names)
    op.properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, segments)
    for name, values in zip(names, lists, strict=True):
        op.properties[f"static_{name}"] = DenseArrayBase.from_list(i64, values)
    return lists


def _padded_shape(op: tensor.PadOp) -> list[int]:
    low, high = _make_static(op, "low", "high")
    if any(amount < 0 for amount in low + high):
        raise error_at(op, "negative padding is not supported", hint="use tensor.extract_slice")
    return [sum(parts) for parts in zip(low, shape_of(op.source.type), high, strict=True)]


def _sliced_shape(op: _SliceOp, whole: SSAValue, part: SSAValue) -> Sequence[int]:
    offsets, sizes, strides = _make_static(op, "offsets", "sizes", "strides")
    for axis, extent in enumerate(shape_of(whole.type)):
        first, last = offsets[axis], offsets[axis] + (sizes[axis] - 1) * strides[axis]
        if sizes[axis] < 1:
            raise error_at(op, f"the slice has no elements in dimension {axis}")
        if first not in range(extent) or last not in range(extent):
            raise error_at(
                op,
                f"the slice is out of bounds: it runs from {first} to {last} "
                f"in dimension {axis} of {whole.type}",
            )
    return [sizes[axis] for axis in Window.of(op).kept(shape_of(part.type))]


def _joined_shape(op: tensor.ConcatOp) -> list[int]:
    axis, shapes = op.dim.value.data, [shape_of(part.type) for part in op.inputs]
    if len({shape[:axis] + shape[axis + 1 :] for shape in shapes}) > 1:
        raise error_at(op, f"the parts may differ only in dimension {axis}")
    return [*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :]]


def _expanded_shape(op: tensor.ExpandShapeOp) -> list[int]:
    shape = list(op.static_output_shape.get_values())
    if op.dynamic_output_shape:
        return _merge(op, shape, op.dynamic_output_shape)
    for group, extent in zip(op.reassociation, shape_of(op.src.type), strict=False):
        axes = [axis.value.data for axis in group if axis.value.data < len(shape)]
        known = math.prod(shape[axis] for axis in axes if shape[axis] != DYNAMIC_INDEX)
        for axis in [axis for axis in axes if shape[axis] == DYNAMIC_INDEX][:1]:
            shape[axis] = extent // max(known, 1)
    return _merge(op, shape, ())


def _collapsed_shape(
    op: tensor.CollapseShapeOp | tensor.ExpandShapeOp, expanded: Sequence[int]
) -> list[int]:
    groups = [[axis.value.data for axis in group] for group in op.reassociation]
    listed = [axis for group in groups for axis in group]
    if listed != list(range(len(expanded))) and (groups or math.prod(expanded) != 1):
        raise error_at(op, f"{groups} must list the {len(expanded)} dimensions in order")
    if element_type_of(op.src.type) != element_type_of(op.result.type):
        raise error_at(op, f"'{op.name}' cannot change the element type")
    return [math.prod(expanded[axis] for axis in group) for group in groups]
