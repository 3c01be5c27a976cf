"""Narrows the `f64` that a function on tensors computes with between `f32` values.

PyTorch sums a variance in doubles, so torch-mlir prints them in every normalization.
"""

from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FloatAttr, ModuleOp, TensorType, f32, f64
from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from laksa_hls.dialects.arith import admit_shaped_operands
from laksa_hls.dialects.builtin import element_type_of, is_float, shape_of
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.linalg import NamedOp, values_read
from laksa_hls.dialects.locations import location_of
from laksa_hls.dialects.traversal import defined_values
from laksa_hls.errors import warn

_DIALECTS = ("arith", "math", "linalg", "tensor", "cf")
# Doubles that stand for integers are there to be exact.
_NEED_EVERY_BIT = {f"arith.{name}" for name in ("sitofp", "uitofp", "fptosi", "fptoui", "bitcast")}


def narrow_doubles(module: ModuleOp) -> None:
    for function in [op for op in module.walk() if isinstance(op, FuncOp)]:
        ops = _computing_doubles(function)
        if ops and _may_narrow(function, ops):
            warn_of_narrowing(ops[0])
            for op in ops:
                _narrow(op)


def warn_of_narrowing(op: Operation) -> None:
    warn("this widens data to f64, and the kernel goes on in f32 instead", location_of(op))


def _is_double(type: Attribute) -> bool:
    return is_float(type) and element_type_of(type) == f64


def _computing_doubles(function: FuncOp) -> list[Operation]:
    """The operations of its block in which a double depends on the arguments."""
    if len(function.body.blocks) != 1:
        return []
    varying, found = set[SSAValue](function.args), []
    for op in function.body.block.ops:
        if varying.isdisjoint(value for inner in op.walk() for value in inner.operands):
            continue
        if not varying.isdisjoint(values_read(op)):
            varying.update(op.results)
        if isinstance(op, GenericOp | NamedOp) and op.regions:
            arguments = op.regions[0].block.args
            pairs = zip(op.inputs, arguments, strict=False)
            varying.update(argument for operand, argument in pairs if operand in varying)
            varying.update(arguments[len(op.inputs) :])
        values = set[SSAValue]()
        for inner in op.walk():
            if inner is not op and not varying.isdisjoint(inner.operands):
                varying.update(inner.results)
            values.update((*inner.operands, *inner.results))
        if any(_is_double(value.type) for value in values & varying):
            found.append(op)
    return found


def _may_narrow(function: FuncOp, ops: list[Operation]) -> bool:
    inner = [nested for op in ops for nested in op.walk()]
    on_doubles = [op for op in inner if any(map(_is_double, (*op.operand_types, *op.result_types)))]
    return (
        not any(map(_is_double, function.body.block.arg_types))
        and all(op.dialect_name() in _DIALECTS for op in inner)
        and not any(isinstance(op, arith.ConstantOp) and shape_of(op.result.type) for op in inner)
        and _NEED_EVERY_BIT.isdisjoint(op.name for op in on_doubles)
        and all(
            isinstance(t, TensorType) or not shape_of(t) for op in ops for t in op.operand_types
        )
    )


def _narrowed(type: Attribute) -> Attribute:
    return TensorType(f32, shape_of(type)) if isinstance(type, TensorType) else f32


def _narrow(op: Operation) -> None:
    """The doubles that it reads are constants, since those before it are narrowed already."""
    for inner in list(op.walk()):
        for value in [value for value in defined_values(inner) if _is_double(value.type)]:
            Rewriter.replace_value_with_new_type(value, _narrowed(value.type))
        for position, operand in enumerate(inner.operands):
            if _is_double(operand.type):
                rounding = arith.TruncFOp.create(
                    operands=[operand], result_types=[_narrowed(operand.type)]
                )
                inner.operands[position] = Emitter(op).result(admit_shaped_operands(rounding))
        if isinstance(inner, arith.ConstantOp) and isinstance(inner.value, FloatAttr):
            inner.value = FloatAttr(inner.value.value.data, cast(AnyFloat, inner.result.type))
        elif inner.name in ("arith.extf", "arith.truncf") and (
            inner.operand_types == inner.result_types
        ):
            Rewriter.replace_op(inner, [], inner.operands)
