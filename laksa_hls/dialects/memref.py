"""Upstream's syntax for `memref.copy`, `memref.cast` and `memref.global`."""

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.dialects.memref import CastOp, CopyOp, GlobalOp
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer

from laksa_hls.dialects.literals import parse_elements, print_elements
from laksa_hls.dialects.syntax import (
    ParseFunction,
    PrintFunction,
    parse_attribute_of,
    parse_conversion_types,
    print_conversion_types,
)


def _parse_copy(parser: Parser) -> CopyOp:
    start = parser.pos
    names = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    attributes = parser.parse_optional_attr_dict()
    operands = parser.resolve_operands(names, parse_conversion_types(parser), start)
    return CopyOp.create(operands=operands, attributes=attributes)


def _parse_cast(parser: Parser) -> CastOp:
    name = parser.parse_unresolved_operand()
    attributes = parser.parse_optional_attr_dict()
    source, target = parse_conversion_types(parser)
    operand = parser.resolve_operand(name, source)
    return CastOp.create(operands=[operand], result_types=[target], attributes=attributes)


def _print_copy_or_cast(op: CopyOp | CastOp, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_operand)
    printer.print_op_attributes(op.attributes)
    source, target = *op.operand_types, *op.result_types
    print_conversion_types(printer, source, target)


def _parse_global(parser: Parser) -> GlobalOp:
    properties: dict[str, Attribute] = {}
    properties["sym_visibility"] = StringAttr(parser.parse_optional_str_literal() or "public")
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    type = properties["type"] = parse_attribute_of(parser, MemRefType, "a memref type")
    parser.parse_punctuation("=", ": a global that is defined elsewhere is not supported")
    if parser.parse_optional_keyword("uninitialized"):
        properties["initial_value"] = UnitAttr()
    else:
        contents = TensorType(type.element_type, type.get_shape())
        properties["initial_value"] = parse_elements(parser, contents)
    attributes = parser.parse_optional_attr_dict()
    if "alignment" in attributes:
        properties["alignment"] = attributes.pop("alignment")
    return GlobalOp.create(properties=properties, attributes=attributes)


def _print_global(op: GlobalOp, printer: Printer) -> None:
    printer.print_string(f' "{op.sym_visibility.data}" ')
    printer.print_string("constant " if op.constant is not None else "")
    printer.print_symbol_name(op.sym_name)
    printer.print_string(" : ")
    printer.print_attribute(op.type)
    printer.print_string(" = ")
    if isinstance(op.initial_value, DenseIntOrFPElementsAttr):
        print_elements(printer, op.initial_value)
    else:
        printer.print_string("uninitialized")
    alignment = {} if op.alignment is None else {"alignment": op.alignment}
    printer.print_op_attributes(op.attributes | alignment)


PARSERS: dict[str, ParseFunction] = {
    CastOp.name: _parse_cast,
    CopyOp.name: _parse_copy,
    GlobalOp.name: _parse_global,
}
PRINTERS: dict[str, PrintFunction] = {
    CastOp.name: _print_copy_or_cast,
    CopyOp.name: _print_copy_or_cast,
    GlobalOp.name: _print_global,
}
