"""What the RTL templates format. Each item names the macro that prints it."""

from dataclasses import dataclass, field
from typing import ClassVar

CLOCK = {"clk_i": "ap_clk", "rst_ni": "ap_rst_n"}


def vector(bits: int) -> str:
    return "logic" if bits == 1 else f"logic [{bits - 1}:0]"


@dataclass
class Signal:
    macro: ClassVar = "signal"
    type: str
    name: str
    lanes: int = 1
    """More than one makes it an unpacked array."""
    clocked: bool = False
    value: str = ""
    is_product: bool = False
    """Vivado would make a narrow one of LUTs, where the plan counts a DSP."""


@dataclass
class Constant:
    macro: ClassVar = "constant"
    type: str
    name: str
    value: str


@dataclass
class Drive:
    """`target = value`, for each of `length` lanes."""

    macro: ClassVar = "drive"
    target: str
    value: str
    length: int = 1
    label: str = ""
    clocked: bool = False
    enable: str = ""


@dataclass
class Registers:
    """Single lanes and scalars that share an enable."""

    macro: ClassVar = "registers"
    enable: str
    assignments: list[tuple[str, str]] = field(default_factory=list)
    resets: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class Counter:
    macro: ClassVar = "counter"
    name: str
    enable: str
    clear: str
    next: str


@dataclass
class Instance:
    macro: ClassVar = "instance"
    module: str
    name: str
    parameters: dict[str, int | str]
    connections: dict[str, str]
    length: int = 1
    label: str = ""
    stays_apart: bool = False
    """From the logic around it, in synthesis."""
    is_brief: bool = False
    """One of thousands, which gets no line for each connection."""


Item = Signal | Constant | Drive | Registers | Counter | Instance


@dataclass
class Section:
    title: str
    items: list[Item] = field(default_factory=list)


@dataclass
class Pin:
    direction: str
    type: str
    name: str


@dataclass
class Module:
    name: str
    comments: list[str]
    pins: list[Pin]
    sections: list[Section]
    unused: list[str]
    """Signals with bits that nothing reads."""
    is_large: bool = False
