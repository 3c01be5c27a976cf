"""The default way to keep an operation from running in an iteration that does not exist."""

from xdsl.dialects import affine, arith, memref, scf, tensor
from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    Signedness,
    TensorType,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineConstantExpr

from laksa_hls.dialects.affine import MaxOp
from laksa_hls.dialects.builtin import shape_of
from laksa_hls.dialects.dfg_bodies import View
from laksa_hls.dialects.locations import located
from laksa_hls.transforms.pipelining.loops import known_number

_DIVISIONS = frozenset(
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
)
_HARMLESS = (
    View
    | UnrealizedConversionCastOp
    | memref.GetGlobalOp
    | memref.SubviewOp
    | tensor.FromElementsOp
    | tensor.SplatOp
)


def is_speculatable(op: Operation) -> bool:
    """Whether `op` has no effect and cannot trap, whatever its operands are."""
    if op.name in _DIVISIONS:
        # The least signed number overflows when it is divided by -1.
        return known_number(op.operands[1]) not in (None, 0, -1)
    if isinstance(op, affine.ApplyOp | affine.MinOp | MaxOp):
        return all(
            part.kind in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
            or isinstance(part.rhs, AffineConstantExpr)
            for result in op.map.data.results
            for part in result.dfs()
            if isinstance(part, AffineBinaryOpExpr)
        )
    return op.dialect_name() in ("arith", "math") or isinstance(op, _HARMLESS)


def guard(op: Operation, condition: SSAValue) -> Operation:
    """Puts `op` in an `scf.if` unless it is harmless. Returns what now gives its results."""
    if is_speculatable(op) or (
        isinstance(op, memref.AllocaOp | tensor.EmptyOp) and not op.operands
    ):
        return op
    fillers = [_filler(type) for type in op.result_types]
    otherwise = Region(Block([*fillers, scf.YieldOp(*fillers)])) if fillers else Region()
    branch = scf.IfOp(condition, op.result_types, Region(Block()), otherwise)
    block = op.parent_block()
    assert block is not None
    block.insert_op_before(branch, op)
    block.detach_op(op)
    branch.true_region.block.add_ops([op, scf.YieldOp(*op.results)])
    for outer, inner in zip(branch.results, op.results, strict=True):
        outer.name_hint = inner.name_hint
    return located(branch, op)


def _filler(type: Attribute) -> Operation:
    """Makes any value of `type`. Only iterations that do not exist will see it."""
    if isinstance(type, IndexType) or (
        isinstance(type, IntegerType) and type.signedness.data == Signedness.SIGNLESS
    ):
        return arith.ConstantOp(IntegerAttr(0, type))
    if isinstance(type, AnyFloat):
        return arith.ConstantOp(FloatAttr(0.0, type))
    if min(shape_of(type), default=0) >= 0:
        if isinstance(type, TensorType):
            return tensor.EmptyOp((), type)
        if isinstance(type, MemRefType) and isinstance(type.layout, NoneAttr):
            return memref.AllocaOp.build(operands=[(), ()], result_types=[type])
    return UnrealizedConversionCastOp.create(result_types=[type])
