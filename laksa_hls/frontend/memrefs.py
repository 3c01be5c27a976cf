"""The checks and the ports of a function on memrefs."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from xdsl.dialects import affine, memref
from xdsl.dialects.builtin import MemRefType, TensorType, UnrankedMemRefType
from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Attribute, SSAValue

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.dfg_bodies import AnyLoop, Branch
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.traversal import children
from laksa_hls.frontend.process_bodies import check_body, check_value_type
from laksa_hls.frontend.types import check_element_type
from laksa_hls.names import Namer
from laksa_hls.ports import Port

Direction = Literal["in", "out"]
BY_VALUE = "laksa.by_value"
"""Marks a function that was on tensors: every argument is an input, and its own to overwrite."""


def is_on_memrefs(function: FuncOp) -> bool:
    """Whether it is written as loops, and not as operations on tensors."""
    ops = children(function)
    types = [*function.function_type.inputs, *(type for op in ops for type in op.result_types)]
    has_memrefs = any(isinstance(type, MemRefType | UnrankedMemRefType) for type in types)
    return has_memrefs or any(isinstance(op, AnyLoop | Branch) for op in ops)


def check_memref_function(function: FuncOp) -> None:
    name, signature = function.sym_name.data, function.function_type
    for type in (*signature.inputs, *signature.outputs):
        if isinstance(type, TensorType):
            message = f"@{name} has loops or memrefs, so it cannot take or return {type}"
            raise error_at(function, message, hint="use a memref")
        check_value_type(function, type)
        check_element_type(function, type)
    check_body(function.body, "a function on memrefs")
    directions = {port.direction for port in memref_ports(function)}
    if "in" not in directions:
        raise error_at(function, f"@{name} loads from no argument, and a kernel needs an input")
    if "out" not in directions:
        raise error_at(function, f"@{name} stores to no argument, and a kernel needs an output")


def memref_ports(function: FuncOp) -> list[Port]:
    """The arguments that it loads from, then those that it stores to, then its results."""
    roles, namer = argument_roles(function), Namer()
    sides: dict[Direction, list[tuple[str, Attribute]]] = {"in": [], "out": []}
    for argument, role in zip(function.args, roles, strict=True):
        name = given_name(argument)
        for direction, is_port in zip(sides, role, strict=True):
            if is_port:
                spelled = f"{name}_{direction}" if name and all(role) else name
                sides[direction].append((spelled, argument.type))
    sides["out"] += [("", type) for type in function.function_type.outputs]
    return [
        port_of(namer.claim(name or f"{direction}{position}"), direction, type)
        for direction, listed in sides.items()
        for position, (name, type) in enumerate(listed)
    ]


def given_name(argument: SSAValue) -> str:
    """Empty if it has none. mlir-opt calls every argument `arg0`, `arg1`, ..."""
    return re.sub(r"^arg\d+$", "", argument.name_hint or "")


def port_of(name: str, direction: Direction, type: Attribute, **more: Any) -> Port:
    element = str(element_type_of(type)).replace("index", "i64")
    return Port(name=name, direction=direction, shape=shape_of(type), type=element, **more)


def argument_roles(function: FuncOp) -> list[tuple[bool, bool]]:
    """Whether each argument is loaded, and whether it is stored. Named linalg ops must be gone."""
    roles = []
    for argument in function.args:
        is_memref = isinstance(argument.type, MemRefType) and BY_VALUE not in function.attributes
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
