"""The upstream operations that a process's body may hold, sorted by what they do."""

from xdsl.dialects import affine, arith, memref, scf, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import SSAValue
from xdsl.traits import SymbolTable

from laksa_hls.dialects.builtin import Integers, dense_array
from laksa_hls.dialects.locations import error_at

Loop = affine.ForOp | scf.ForOp
Branch = affine.IfOp | scf.IfOp
Yield = affine.YieldOp | scf.YieldOp
Allocation = memref.AllocOp | memref.AllocaOp
Load = affine.LoadOp | memref.LoadOp | tensor.ExtractOp
Store = affine.StoreOp | memref.StoreOp
View = (
    memref.CastOp
    | memref.CollapseShapeOp
    | memref.ExpandShapeOp
    | tensor.CastOp
    | tensor.CollapseShapeOp
    | tensor.ExpandShapeOp
)
"""Gives another shape to the same elements, in the same order."""

Supported = (
    Loop
    | Branch
    | Yield
    | Allocation
    | Load
    | Store
    | View
    | arith.ConstantOp
    | affine.ApplyOp
    | affine.MinOp
    | memref.CopyOp
    | memref.DeallocOp
    | memref.GetGlobalOp
    | memref.SubviewOp
    | tensor.EmptyOp
    | tensor.FromElementsOp
    | tensor.InsertOp
    | tensor.SplatOp
)
"""Everything but arithmetic and the dfg dialect's own operations."""


def accessed(op: Load | Store | tensor.InsertOp) -> SSAValue:
    """The memref or tensor of which `op` reads or changes one element."""
    return op.operands[0 if isinstance(op, Load) else 1]


def initial_values(loop: Loop) -> tuple[SSAValue, ...]:
    return tuple(loop.inits if isinstance(loop, affine.ForOp) else loop.iter_args)


def global_contents(op: memref.GetGlobalOp) -> Integers:
    table = SymbolTable.lookup_symbol(op, op.name_)
    if not isinstance(table, memref.GlobalOp) or table.type != op.memref.type:
        raise error_at(op, f"there is no memref.global {op.name_} of type {op.memref.type}")
    if table.constant is None or not isinstance(table.initial_value, DenseIntOrFPElementsAttr):
        raise error_at(op, f"{op.name_} must be constant: a process cannot keep state in a global")
    return dense_array(table.initial_value)
