"""One node with the values that reach it. It notes which attributes have been heeded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from laksa_hls.errors import InputError
from laksa_hls.fixed_point import Fixed
from laksa_hls.frontend.onnx.model import Node
from laksa_hls.frontend.onnx.values import FLOAT, Value
from laksa_hls.frontend.refusals import checked_axis, require
from laksa_hls.quantizers import Array

Operand = Value | Array
"""An array is known at import."""
MISFITS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)
"""NumPy raises these where a node's shapes and attributes contradict each other."""


@dataclass(frozen=True)
class Layer:
    node: Node
    values: Mapping[str, Operand]
    opset: int
    is_quantized_later: bool = False
    weight_type: Fixed | None = None
    """To which the user has had its weights rounded."""
    result_type: Fixed | None = None
    """To which the user will have its result converted."""
    heeded: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.node.kind

    def attribute(self, name: str, default: Any = ...) -> Any:
        self.heeded.add(name)
        require(default is not ... or name in self.node.attributes, f"it lacks `{name}`")
        return self.node.attributes.get(name, default)

    def choice(self, name: str, *supported: Any) -> Any:
        """The first is the default."""
        given = self.attribute(name, supported[0])
        require(given in supported, f"its attribute `{name}` is {given}, which is not supported")
        return given

    def axis(self, rank: int, default: Any = ...) -> int:
        return checked_axis(self.attribute("axis", default), rank)

    def require_all_heeded(self) -> None:
        names = ", ".join(f"`{name}`" for name in self.node.attributes if name not in self.heeded)
        require(not names, f"the attribute {names} is not supported")

    def has(self, position: int) -> bool:
        return any(self.node.inputs[position : position + 1])

    def operand(self, position: int = 0) -> Operand:
        require(self.has(position), f"it lacks input {position}")
        name = self.node.inputs[position]
        require(name in self.values, f"it reads `{name}`, to which nothing has given a value")
        return self.values[name]

    @property
    def operands(self) -> list[Operand]:
        return [self.operand(position) for position in range(len(self.node.inputs))]

    def value(self, position: int = 0) -> Value:
        if not isinstance(operand := self.operand(position), Value):
            raise InputError(f"`{self.node.inputs[position]}` is constant, unlike a later input")
        return operand

    def real(self, position: int = 0) -> Value:
        """On integers, ONNX wraps and truncates."""
        x = self.value(position)
        require(x.dtype == FLOAT, f"it is supported on float32, not on {x.dtype}")
        return x

    def constant(self, position: int, default: Any = ...) -> Array:
        if default is not ... and not self.has(position):
            return np.asarray(default)
        if isinstance(operand := self.operand(position), Value):
            raise InputError(f"`{self.node.inputs[position]}` must be constant")
        return operand

    def listed(self, name: str, position: int, default: Any = ...) -> Any:
        """Numbers that are an attribute in early opsets, and an input in later ones."""
        if self.has(position):
            return self.constant(position).ravel().tolist()
        return self.attribute(name, default)

    def axes(self, position: int, rank: int, default: Sequence[int]) -> list[int]:
        return [checked_axis(axis, rank) for axis in self.listed("axes", position, ()) or default]
