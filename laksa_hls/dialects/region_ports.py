"""The kernel's ports, as an attribute of its region: a dictionary for each."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError
from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    f64,
    i64,
)
from xdsl.ir import Attribute

from laksa_hls.dialects.dfg import RegionOp
from laksa_hls.dialects.locations import error_at
from laksa_hls.ports import Port

PORTS = "laksa.ports"

_PORT_LIST = TypeAdapter(list[Port])


def declare_ports(region: RegionOp, ports: Sequence[Port]) -> None:
    region.attributes[PORTS] = as_attribute([port.model_dump(exclude_none=True) for port in ports])


def marks_port(port: Port, token_lanes: int) -> Port:
    """The one that follows a packet, or an output whose size is set at run time."""
    return Port(
        name=f"{port.name}_marks",
        direction=port.direction,
        shape=(-(-port.elements // token_lanes),),
        type=f"i{token_lanes + 1 if port.packet else 2}",
        marks_of=port.name,
    )


def declared_ports(region: RegionOp) -> list[Port]:
    given = region.attributes[PORTS]
    try:
        if isinstance(given, StringAttr):  # as earlier releases printed it
            return _PORT_LIST.validate_json(given.data)
        return _PORT_LIST.validate_python(plain_value(given))
    except ValidationError as error:
        raise error_at(region, f"{PORTS} is not a list of ports") from error


def as_attribute(value: Any) -> Attribute:
    if isinstance(value, dict):
        return DictionaryAttr({name: as_attribute(item) for name, item in value.items()})
    if isinstance(value, list | tuple):
        return ArrayAttr(map(as_attribute, value))
    if isinstance(value, str):
        return StringAttr(value)
    if isinstance(value, bool):
        return BoolAttr.from_bool(value)
    return FloatAttr(value, f64) if isinstance(value, float) else IntegerAttr(value, i64)


def plain_value(attribute: Attribute) -> object:
    if isinstance(attribute, DictionaryAttr):
        return {name: plain_value(item) for name, item in attribute.data.items()}
    if isinstance(attribute, ArrayAttr):
        return tuple(map(plain_value, attribute.data))
    if attribute == BoolAttr.from_bool(True):
        return True
    if isinstance(attribute, IntegerAttr | FloatAttr):
        return attribute.value.data
    return attribute.data if isinstance(attribute, StringAttr) else attribute
