"""What a function may say about its ports, as attributes of its arguments and results."""

from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from xdsl.dialects.builtin import DictionaryAttr, i1
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from laksa_hls.dialects.builtin import bit_width, element_type_of, is_unsigned, shape_of
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.region_ports import as_attribute, plain_value
from laksa_hls.fixed_point import Fixed
from laksa_hls.ports import Factors


class PortAttributes(NamedTuple):
    name: str | None = None
    scale: Factors | None = None
    zero_point: Factors | None = None
    layout: tuple[int, ...] | None = None
    fixed: str | None = None
    parameter: bool | None = None

    def dictionary(self) -> DictionaryAttr:
        given = {key: value for key, value in zip(_KEYS, self, strict=True) if value is not None}
        return DictionaryAttr({key: as_attribute(value) for key, value in given.items()})


_KEYS = [f"laksa.{field}" for field in PortAttributes._fields]
_CHECKER = TypeAdapter(PortAttributes)


def port_attributes(function: FuncOp) -> list[PortAttributes]:
    """For each argument, and then for each result."""
    signature = function.function_type
    sides = (function.arg_attrs, signature.inputs), (function.res_attrs, signature.outputs)
    return [
        _read(function, dictionary, type)
        for given, types in sides
        for dictionary, type in zip(given or [DictionaryAttr({})] * len(types), types, strict=False)
    ]


def _read(function: FuncOp, dictionary: DictionaryAttr, type: Attribute) -> PortAttributes:
    given = (dictionary.data.get(key) for key in _KEYS)
    values = tuple(None if attribute is None else plain_value(attribute) for attribute in given)
    try:
        port = _CHECKER.validate_python(values, strict=True)
    except ValidationError:
        raise error_at(
            function,
            "laksa.name and laksa.fixed must be strings, laksa.scale and laksa.zero_point numbers "
            "or lists of them, laksa.layout a list of axes, and laksa.parameter true",
        ) from None
    for numbers in (port.scale, port.zero_point):
        if isinstance(numbers, tuple) and (len(numbers),) != shape_of(type)[-1:]:
            raise error_at(function, "a list of scales or zero points must suit the last axis")
    if port.layout is not None and sorted(port.layout) != [*range(len(shape_of(type)))]:
        raise error_at(function, "laksa.layout must name each axis once")
    try:
        if port.fixed is not None:
            fixed, element = Fixed.parse(port.fixed), element_type_of(type)
            is_signed = not (is_unsigned(element) or element == i1)
            if (fixed.bits, fixed.signed, fixed.step) != (bit_width(type), is_signed, port.scale):
                raise ValueError("it must suit the element type, and laksa.scale be its step")
    except ValueError as error:
        raise error_at(function, f"laksa.fixed: {error}") from None
    return port
