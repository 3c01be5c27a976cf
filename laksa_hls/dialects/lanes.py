"""The types of the `laksa` dialect, and how its attributes hold NumPy arrays."""

from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
import numpy.typing as npt
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerType,
    Signedness,
    TensorType,
)
from xdsl.ir import Data, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

Integers = npt.NDArray[Any]
"""Exact integers: int64 where they fit, otherwise Python's own in an array of objects."""


class Lanes(NamedTuple):
    """`width` integers side by side, each of `bits` bits."""

    width: int
    bits: int
    signed: bool

    @staticmethod
    def holding(low: int, high: int, width: int = 1) -> "Lanes":
        """The narrowest lanes for values from `low` to `high`."""
        if low >= 0:
            return Lanes(width, max(1, high.bit_length()), signed=False)
        return Lanes(width, max(~low, high, 0).bit_length() + 1, signed=True)

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return (1 << self.bits - self.signed) - 1

    @property
    def total_bits(self) -> int:
        return self.width * self.bits

    @property
    def element(self) -> IntegerType:
        return IntegerType(self.bits, Signedness.SIGNED if self.signed else Signedness.UNSIGNED)

    def holds(self, low: int, high: int) -> bool:
        return self.low <= low and high <= self.high


@irdl_attr_definition
class LanesType(Data[Lanes], TypeAttribute):
    """`!laksa.lanes<8 x si19>`. A single value has one lane."""

    name = "laksa.lanes"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Lanes:
        with parser.in_angle_brackets():
            width = parser.parse_integer(allow_boolean=False, allow_negative=False)
            parser.parse_keyword("x")
            element = parser.parse_type()
            if not isinstance(element, IntegerType) or min(width, element.bitwidth) < 1:
                parser.raise_error("expected at least one lane of integers, such as `8 x si19`")
        return Lanes(width, element.bitwidth, element.signedness.data == Signedness.SIGNED)

    def print_parameter(self, printer: Printer) -> None:
        width, bits, signed = self.data
        printer.print_string(f"<{width} x {'s' if signed else 'u'}i{bits}>")


@irdl_attr_definition
class StateType(ParametrizedAttribute, TypeAttribute):
    """A handle on a register or a memory."""

    name = "laksa.state"


def lanes_of(value: SSAValue) -> Lanes:
    return cast(LanesType, value.type).data


def pack_array(values: Integers, lanes: Lanes) -> DenseIntOrFPElementsAttr:
    """Stores values of at most 64 bits in the fewest whole bytes that `lanes` needs."""
    dtype = _storage(lanes)
    return _dense(values.astype(dtype).tobytes(), values.shape, 8 * dtype.itemsize, lanes.signed)


@lru_cache(maxsize=1024)
def _dense(
    data: bytes, shape: tuple[int, ...], bits: int, signed: bool
) -> DenseIntOrFPElementsAttr:
    return DenseIntOrFPElementsAttr(_tensor_type(shape, bits, signed), BytesAttr(data))


@lru_cache(maxsize=1024)
def _tensor_type(shape: tuple[int, ...], bits: int, signed: bool) -> TensorType[IntegerType]:
    """xDSL verifies each attribute that it makes, which is most of the time to build a loop."""
    return TensorType(Lanes(1, bits, signed).element, shape)


def unpack_array(attribute: DenseIntOrFPElementsAttr) -> Integers:
    element = cast(IntegerType, attribute.get_element_type())
    lanes = Lanes(1, element.bitwidth, element.signedness.data != Signedness.UNSIGNED)
    values = np.frombuffer(attribute.data.data, _storage(lanes)).reshape(attribute.get_shape())
    return values.astype(np.int64 if lanes.high < 1 << 63 else object)


def _storage(lanes: Lanes) -> np.dtype[Any]:
    size = next(size for size in (1, 2, 4, 8) if lanes.bits <= 8 * size)
    return np.dtype(f"<{'i' if lanes.signed else 'u'}{size}")
