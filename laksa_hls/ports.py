"""A kernel's ports: what one frame holds, and how its elements sit in AXI-Stream beats."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, model_validator

from laksa_hls.fixed_point import Fixed

Factors = int | float | tuple[int | float, ...]
"""One number for a whole port, or one for each position on its last axis."""


class Size(BaseModel):
    """An extent that is set at run time: `(parameter + offset) // step`, within its bounds."""

    model_config = ConfigDict(frozen=True)

    axis: int
    parameter: str
    offset: int = 0
    step: int = 1
    least: int = 1
    """The port's shape has the most."""


class Port(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    direction: Literal["in", "out"]
    shape: tuple[int, ...]
    type: str
    """The element type as MLIR spells it: `i8`, `ui8`, `si37`, `f32`."""
    lanes: int = 1
    packed: bool | None = None
    """True if an element takes exactly its bits in a beat."""
    scale: Factors | None = None
    zero_point: Factors | None = None
    """Of a quantized port, whose element stands for `scale * (element - zero_point)`."""
    layout: tuple[int, ...] | None = None
    """The model's axes in the port's order, where that is not the model's own."""
    fixed: str | None = None
    """The fixed-point type whose bits an element is, such as `fixed(8,3,RND,SAT)`."""
    packet: bool | None = None
    """True if its length depends on data. `shape` is then the largest."""
    sizes: tuple[Size, ...] | None = None
    """Of its axes whose extents are set at run time."""
    parameter: bool | None = None
    """True if it is no stream, but registers, which give each frame one token."""
    marks_of: str | None = None
    """If it is no stream, but has a number for each token of the port before it, of this name.

    For a packet, the low bits say which lanes hold an element, and the next that the packet ends.
    For an output with `sizes`, bit 0 says that a row ends, and bit 1 that the frame does.
    """

    @model_validator(mode="after")
    def _check_fixed(self) -> "Port":
        if (type := self.fixed_type) and (type.bits, type.signed) != (self.bits, self.signed):
            raise ValueError(f"an element of {self.type} is no {type}")
        return self

    @property
    def fixed_type(self) -> Fixed | None:
        return Fixed.parse(self.fixed) if self.fixed else None

    @property
    def is_stream(self) -> bool:
        """Whether the kernel has an AXI-Stream for it."""
        return not (self.parameter or self.marks_of)

    @property
    def varies(self) -> bool:
        """Whether its frames differ in their number of tokens."""
        return bool(self.packet or self.sizes or self.marks_of)

    @property
    def bits(self) -> int:
        return int(self.type.lstrip("suif"))

    @property
    def is_float(self) -> bool:
        return self.type.startswith("f")

    @property
    def signed(self) -> bool:
        """Whether an element is sign-extended to fill its slot."""
        return self.type != "i1" and not self.type.startswith("u")

    @property
    def native_bits(self) -> int:
        """Of the narrowest C or NumPy type that holds an element."""
        return max(8, 1 << (self.bits - 1).bit_length())

    @property
    def slot_bits(self) -> int:
        """The room that one element takes in a beat."""
        return self.bits if self.packed else self.native_bits

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def beats(self) -> int:
        return self.elements // self.lanes

    @property
    def payload_bits(self) -> int:
        return self.lanes * self.slot_bits

    @property
    def padding_bits(self) -> int:
        """Above the last slot, since TDATA is whole bytes."""
        return -self.payload_bits % 8

    @property
    def data_bits(self) -> int:
        return self.payload_bits + self.padding_bits

    def packed_if(self, packed: bool) -> "Port":
        return self.model_copy(update={"packed": True}) if packed else self
