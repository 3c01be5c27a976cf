"""Imports a function on memrefs."""

from collections.abc import Iterator

from xdsl.dialects import affine, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import SSAValue


def argument_roles(function: FuncOp) -> list[tuple[bool, bool]]:
    """Whether each argument is loaded, and whether it is stored. Named linalg ops must be gone."""
    roles = []
    for argument in function.args:
        is_memref = isinstance(argument.type, MemRefType)
        uses = set(_uses(argument)) if is_memref else {"load"}
        roles.append(("load" in uses, "store" in uses))
    return roles


def _uses(buffer: SSAValue) -> Iterator[str]:
    for use in buffer.uses:
        op = use.operation
        if isinstance(op, affine.LoadOp | memref.LoadOp):
            yield "load"
        elif isinstance(op, affine.StoreOp | memref.StoreOp):
            yield "store"
        elif isinstance(op, memref.CopyOp):
            yield "store" if use.index else "load"
        elif isinstance(op, GenericOp):
            yield from ["load"] * bool(op.body.block.args[use.index].first_use)
            yield from ["store"] * (use.index >= len(op.inputs))
        else:
            for view in op.results:
                yield from _uses(view) if isinstance(view.type, MemRefType) else ()
