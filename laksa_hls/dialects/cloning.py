"""Copies a module exactly."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue


def clone_module(module: ModuleOp) -> ModuleOp:
    """xDSL's own copy would call `%x_1` `%x`, and so rename a port."""
    copies: dict[SSAValue, SSAValue] = {}
    clone = module.clone(copies)
    for value, copy in copies.items():
        if value.name_hint != copy.name_hint:
            copy.name_hint = value.name_hint and f"{value.name_hint}_0"
    return clone
